"""Asks a model what the operator's words and the tool rows teach, and checks what it answers."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, SkipValidation, ValidationError, model_validator

from hegi_memory import llm
from hegi_memory.extract import procedures, repairs, shell
from hegi_memory.language import grounding, sentences, terms
from hegi_memory.language.secrets import redact
from hegi_memory.model.lessons import About, Call, Learnt, Lesson, Sitting, Sittings, Utterance
from hegi_memory.model.ports import Model, Step
from hegi_memory.util.text import clean, comparable, digest, one_line

_TOLD = """\
Each line of the data is one message from the `operator` of an AI agent, with the end of what the \
`agent` had just said, and the `folder` that it worked in. Each `session` is a conversation of its \
own: read it alone, and never join it with another.

List what the agent should still know in later conversations, on other tasks: standing \
instructions, preferences, corrections of how it works or of what it believed, and lasting facts \
about the operator, the people around them, their tools and their work. A person must approve each \
entry and the agent rereads it every day, so fewer and better is the aim. Most messages hold none.
Leave out: orders and design choices for the task at hand, however firm or often repeated; \
questions; news, and the state of things today; guesses; pasted output, to-do lists and other \
people's words; what only the agent said; and what any capable agent does anyway.

- Where the operator later corrects or withdraws something, give only the last form, if any.
- Fragments about one subject are one entry. Unrelated points are separate entries.
- `text` is one or two short sentences in the operator's language that are clear to someone who \
never saw the session. Name the subject, from the agent's words if need be: never "it" or "the \
other one". Keep the operator's terms, commands and values exactly, and add no reason or detail.
- Say where it holds. What is true of one repository, machine, client or kind of task names it \
(the `folder`, for "here" or "this repo"), so opposite rules for two places are two entries. A \
personal preference holds everywhere and names none.
- Write a day such as "tomorrow" as YYYY-MM-DD where it means one day, counting from `day`.
- `messages`: the id of every message that it rests on. `quote`: a few of the operator's own \
words, copied exactly from one of them. An entry with a quote, number, date, command or address \
that those lines lack is thrown away.
- `kind`: `rule` for an instruction or preference, `fact` for a fact. `remark` is for a passing \
complaint about the manner of one answer, which counts only if it keeps coming back: word it in \
the plainest way, such as "Keep answers short."
- `about`: `person` for the operator's tastes and identity, `work` for projects and tools, \
`private` for anyone's health, money, family or standing, and for what is told in confidence.
- `topic`: one or two words.
- `weight`: 3 if forgetting it would do damage, or the operator had to insist; 2 if it will often \
matter; 1 if seldom.
- `until`: the last day on which it holds, as YYYY-MM-DD, only if the operator names one.
- `steps`: only for three or more steps that are given for a kind of task. `text` then names the \
task in a few words."""

_SHOWN = """\
Each line of the data is an excerpt of an AI agent's session. In a `fix`, a command failed and a \
later one passed. In a `routine`, the agent ran several commands for one request. Exit codes chose \
them, and most teach nothing. List only those that will save the agent time on another day.

A `fix` counts if the rows show what overcame the failure, and the same trouble can come back: a \
missing tool, a needed flag or setting, a quirk of this machine or service, a kind of bug. Leave \
it out if the failure passed by itself, was a slip of typing, or was a normal step of writing new \
code; if what ran in between has nothing to do with it; or if the later command passed by doing \
less, or by skipping a check. `text` is one sentence with the symptom and what works. Never say \
that a tool does not work. `cause` is one sentence, if the rows show it.
A `routine` counts if it is a recognisable task that will come again and that needs this project's \
own commands. `text` names the task in a few words, and `steps` has a short line for each step.

Write in the language of the `request`, or else in English. Put commands in backticks, exactly as \
they were run, but only the few words that matter: no whole pipeline, and no key or token. An \
entry with a number, command or address that its excerpt lacks is thrown away. `private` is true \
if it tells of anyone's health, money, family or standing."""

_AGENT_CHARS, _OPERATOR_CHARS, _ROW_CHARS, _COMMAND_CHARS = 600, 3000, 400, 120
_LITERAL = re.compile(r"`([^`]+)`|(https?://[^\s`)]*[a-z0-9/]|[\w.+-]+@[\w-]+\.[\w.]*\w)", re.A)


class _Told(BaseModel):
    messages: list[int] = Field(min_length=1)
    quote: str
    text: str = Field(min_length=3, max_length=400)
    kind: Literal["rule", "fact", "remark"] = "rule"
    about: About = "work"
    topic: str | None = ""
    weight: int = 2
    until: str | None = ""
    steps: list[str] | None = []

    @model_validator(mode="before")
    @classmethod
    def _one_message(cls, raw: Any) -> Any:
        """Small models write `"message": 12`."""
        given = raw.get("messages", raw.get("message")) if isinstance(raw, dict) else None
        return {**raw, "messages": [given]} if isinstance(given, int | str) else raw


class _Shown(BaseModel):
    id: int
    text: str = Field(min_length=3, max_length=300)
    cause: str | None = ""
    steps: list[str] | None = []
    private: bool = False


class _ToldAnswer(BaseModel):
    lessons: list[SkipValidation[_Told]]


class _ShownAnswer(BaseModel):
    lessons: list[SkipValidation[_Shown]]


class _Exchange(NamedTuple):
    part: Sitting
    said: Utterance
    before: Utterance | None
    """What the agent had just said."""


class _Nominee(NamedTuple):
    part: Sitting
    rows: repairs.Repair | procedures.Routine
    excerpt: dict[str, Any]


def read(episode: Sittings, model: Model, chars: int, step: Step) -> Learnt:
    def claims(instructions: str, kind: Any, sessions: Iterable[list[str]]) -> Iterator[object]:
        for data in _in_chunks(sessions, chars):
            ask = partial(_ask, model, instructions, data, kind)
            yield from step(f"ask {digest(data)[:12]}", ask)

    talks = [_exchanges(part) for part in episode.parts]
    by_row = {one.said.row: one for talk in talks for one in talk}
    lines = ([_line(episode, n, one) for one in talk] for n, talk in enumerate(talks, 1))
    results = [_told(episode, by_row, claim) for claim in claims(_TOLD, _ToldAnswer, lines)]
    nominees = dict(enumerate((one for part in episode.parts for one in _nominees(part)), 1))
    lines = ([_json({"id": n, **one.excerpt})] for n, one in nominees.items())
    for claim in claims(_SHOWN, _ShownAnswer, lines):
        results += _shown(episode, nominees, claim)
    dropped = Counter(result for result in results if isinstance(result, str))
    return Learnt([result for result in results if isinstance(result, Lesson)], dropped)


def _ask(model: Model, instructions: str, data: str, kind: type[_ToldAnswer]) -> list[Any]:
    return llm.ask(model, instructions, data, kind).lessons


def _in_chunks(sessions: Iterable[list[str]], chars: int) -> Iterator[str]:
    """A session that fits in one call is not split, so that a correction meets what it corrects."""
    data = ""
    for lines in sessions:
        whole = "".join(lines)
        for piece in [whole] if len(whole) <= chars else lines:
            if data and len(data) + len(piece) > chars:
                yield data.rstrip()
                data = ""
            data += piece
    if data:
        yield data.rstrip()


def _json(item: Mapping[str, object]) -> str:
    return json.dumps({k: v for k, v in item.items() if v}, ensure_ascii=False) + "\n"


def _ends(text: str, chars: int) -> str:
    """Secrets go first: cut in two, or escaped as JSON, one would not be recognised."""
    text = redact(clean(text)).strip()
    return text if len(text) <= chars else f"{text[: chars // 2]} […] {text[-chars // 2 :]}"


def _exchanges(part: Sitting) -> list[_Exchange]:
    said = [event for event in part.events if isinstance(event, Utterance)]
    before = {this.row: last for last, this in pairwise(said) if last.by == "agent"}
    own = (one for one in part.told if sentences.own_words(one.text).strip())
    return [_Exchange(part, one, before.get(one.row)) for one in own]


def _context(one: _Exchange) -> str:
    return redact(clean(one.before.text))[-_AGENT_CHARS:] if one.before else ""


def _line(episode: Sittings, session: int, one: _Exchange) -> str:
    day = f"{episode.local_time(one.said.at):%Y-%m-%d %a}"
    place = {"id": one.said.row, "session": session, "day": day, "folder": one.part.folder}
    words = {"agent": _context(one), "operator": _ends(one.said.text, _OPERATOR_CHARS)}
    return _json(place | words)


def _told(episode: Sittings, by_row: Mapping[int, _Exchange], raw: object) -> Lesson | str:
    """The lesson, or the name of the check that it failed."""
    try:
        claim = _Told.model_validate(raw)
    except ValidationError:
        return "form"
    if not by_row.keys() >= set(claim.messages):
        return "source"
    cited = [by_row[row] for row in sorted(set(claim.messages))]
    holder = next((one for one in reversed(cited) if _is_own(claim.quote, one.said.text)), None)
    if holder is None:
        return "quote"
    part, said, before = holder
    day = episode.local_time(said.at).date()
    own = [(one.said.text, episode.local_time(one.said.at).date()) for one in cited]
    # The subject may have been named a few turns earlier.
    earlier = [one for one in by_row.values() if one.part is part and one.said.row <= said.row]
    around = [(f"{_context(e)}\n{e.said.text}\n{part.folder}", day) for e in earlier[-3:]]
    around += [(_context(one), day) for one in cited]
    steps = [_worded(step) for step in claim.steps or ()]
    if _lacks("\n".join([claim.text, *steps]), own + around):
        return "value"
    # A short message is kept whole, so that no "not" is left out.
    evidence = [episode.cite(said, redact(said.text if len(said.text) <= 400 else claim.quote))]
    evidence += [episode.cite(e.said, _ends(e.said.text, 400)) for e in cited if e is not holder]
    text, at = _worded(claim.text), cited[-1].said.at
    borrowed = terms.content(text) - terms.content(" ".join(words for words, _ in own))
    if before and borrowed & terms.content(_context(holder)):  # the approver should see whence
        evidence.append(episode.cite(before, _context(holder)))
    if steps[1:] and claim.about != "private":  # every chat can load a skill
        return episode.place(part, procedures.as_lesson(text.rstrip("."), steps, evidence))
    text = f"{text.rstrip('.')}: {'; '.join(steps)}" if steps else text
    until = claim.until or ""
    is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", until) and not grounding.unsupported(until, own)
    lesson = Lesson(
        "steering" if claim.kind == "remark" else "correction",
        comparable(text),
        str(at),
        text,
        at,
        tuple(evidence),
        claim.about,
        one_line(_worded(claim.topic or ""), 30),
        is_rule=claim.kind != "fact",
        until=until if is_day else "",
        weight=min(max(claim.weight, 1), 3),
    )
    return episode.place(part, lesson)


def _worded(text: str) -> str:
    return one_line(redact(clean(text)))


def _is_own(quote: str, message: str) -> bool:
    """Whether the quote is in the message, and not wholly inside something that it quotes."""
    words = sentences.own_words(message)
    is_cited = any(grounding.quoted(quote, cited) for cited in sentences.quotations(words))
    return grounding.quoted(quote, words) and not is_cited


def _lacks(text: str, evidence: Sequence[grounding.Said]) -> bool:
    """Whether it gives a number, a date, a command or an address that the evidence does not."""
    known = " ".join(" ".join(words for words, _ in evidence).casefold().split())
    literals = (one_line(code or address).casefold() for code, address in _LITERAL.findall(text))
    return any(one not in known for one in literals) or bool(grounding.unsupported(text, evidence))


def _nominees(part: Sitting) -> Iterator[_Nominee]:
    found: list[repairs.Repair | procedures.Routine] = [*repairs.nominate(part.events)]
    found += procedures.performed(part.events)
    said = [event for event in part.events if isinstance(event, Utterance)]
    for rows in (one for one in found if part.is_new(one.calls[-1])):
        first, last = rows.calls[0].row, rows.calls[-1].row
        asked = [e.text for e in said if e.by == "operator" and e.row < first][-1:]
        later = [e for e in said if e.by == "agent" and e.row > first]
        words = [e.text for e in later[: 1 + sum(e.row < last for e in later)]]
        excerpt = {
            "kind": "fix" if isinstance(rows, repairs.Repair) else "routine",
            "folder": part.folder,
            "request": _ends("".join(asked), _ROW_CHARS),
            "rows": [_row(call) for call in rows.calls],
            "agent": _ends("\n".join(words), _AGENT_CHARS),
        }
        yield _Nominee(part, rows, excerpt)


def _row(call: Call) -> str:
    if call.tool != "terminal":
        return repairs.described(call)
    output = f"\n{_ends(call.output, 2 * _ROW_CHARS)}" if repairs.has_failed(call) else ""
    return f"$ {_ends(shell.command_of(call), _ROW_CHARS)}{output}\n[exit {call.exit_code}]"


def _shown(
    episode: Sittings, nominees: Mapping[int, _Nominee], raw: object
) -> Iterator[Lesson | str]:
    try:
        claim = _Shown.model_validate(raw)
        part, rows, excerpt = nominees[claim.id]
    except (ValidationError, KeyError):
        yield "form"
        return
    text, cause = _worded(claim.text), _worded(claim.cause or "")
    steps = [_worded(step) for step in claim.steps or ()]
    whole = "\n".join([text, cause, *steps])
    shown = "\n".join([*excerpt["rows"], excerpt["request"], excerpt["agent"], part.folder])
    is_pasted = any(len(code) > _COMMAND_CHARS for code, _ in _LITERAL.findall(whole))
    if is_pasted or _lacks(whole, [(shown, episode.local_time(rows.calls[0].at).date())]):
        yield "value"
    elif isinstance(rows, repairs.Repair):
        for lesson in repairs.as_lessons(episode, part, rows, text, cause):
            yield episode.place(part, replace(lesson, about="private") if claim.private else lesson)
    elif steps[1:] and not claim.private:
        evidence = [episode.cite(rows.request, excerpt["request"])]
        evidence += [episode.cite(call, repairs.described(call)) for call in rows.calls]
        yield episode.place(part, procedures.as_lesson(text.rstrip("."), steps, evidence, rows))
