"""Procedures: steps that the operator spelt out, and commands that the agent ran in a row."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hegi_memory.extract import shell, topics
from hegi_memory.language import sentences
from hegi_memory.language.patterns import either, pieces, vocabulary
from hegi_memory.language.secrets import redact
from hegi_memory.model.lessons import Call, Event, Lesson, Utterance
from hegi_memory.model.sources import Evidence
from hegi_memory.util.text import digest, one_line

_FEWEST_STEPS, _MOST_STEPS = 3, 12
_NUMBER = re.compile(r"(?:^|(?<=[\s:]))\(?\d{1,2}[.)]\s+")
_SECOND_STEP = pieces(r"2[.)]\s | [Tt]hen | [Aa]fter that | 다음 | 나서 | [Зз]атем | [Пп]отом")
_NEXT = either(r"""
    \b(?:and (?:only )?then|then|after that|(?:and )?finally)\b | \b(?:затем|потом|в конце)\b
    | (?:그 ?다음에?|그리고 나서|그러고 나서|마지막으로|마지막에)(?=\s)
""")
_THEN = re.compile(rf"[,;.]?\s*{_NEXT},?\s*", re.IGNORECASE)
_FIRST = re.compile(
    r"[,:.]?\s*(?:\b(?:you )?(?:always )?(?:first|сначала)\b|먼저),?\s*|:\s+", re.IGNORECASE
)
_LASTS = pieces(
    r"""
    \bwhen(?:ever)? (?!you(?:'re| are) done) | \b(?:every|each|next) time | \balways | \bfrom now on
    | \b(?:procedure|process|steps|checklist|routine|workflow) | \bhow (?:we|to) | ^(?:no\W+)?to \w+
    | \bthe (?:right|correct) (?:way|order) | когда | всегда | порядок
    | 때는 | 할 때 | 항상 | 앞으로 | 절차 | 순서
    """,
    re.IGNORECASE,
)
_NOT_NOW = re.compile(
    r"\b(?:today|this time|this once|for now|says|said|сегодня)\b|오늘|이번|\?", re.I
)
_ORDERED = re.compile(r"\b(?:before|after|first|then|order|сначала|перед)\b|전에|먼저|순서", re.I)
_NOT_IN_A_NAME = vocabulary("""
    a an the to of for in on and is are it this that you i we me my our your please can could when
    whenever every each time always from now next no here s how do these follow steps step
    procedure process right correct way order like so wrong again
""")


class Procedure(NamedTuple):
    title: str
    steps: tuple[str, ...]


def spelt_out(message: str) -> Procedure | None:
    """Steps in order, said to hold for a kind of task and not only for this one."""
    if len(message) < 40 or not _SECOND_STEP.search(message):
        return None
    text = sentences.own_words(message)
    title, *steps = _NUMBER.split(text)
    if len(steps) < _FEWEST_STEPS and (first := _FIRST.search(text)):
        title, steps = text[: first.start()], _THEN.split(text[first.end() :])
        steps[0] = re.sub(r"(?i)^(?:first|сначала|먼저),? ", "", steps[0])
    steps = [one_line(step).strip(" ,;.") for step in steps if step.strip(" ,;.\n")]
    if not _FEWEST_STEPS <= len(steps) <= _MOST_STEPS or _NOT_NOW.search(title):
        return None
    title = one_line(title).rstrip(" :,.")
    return Procedure(title, tuple(steps)) if _LASTS.search(title) else None


def as_lesson(procedure: Procedure, evidence: Sequence[Evidence], occasion: str = "") -> Lesson:
    """With no `occasion` the operator gave these steps, and one sighting is enough."""
    body = "\n".join(f"{n}. {redact(step)}" for n, step in enumerate(procedure.steps, 1))
    at, title = evidence[-1].at or 0, one_line(redact(procedure.title), 200)
    details = {"title": title, "name": name_for(procedure), "told": "" if occasion else "yes"}
    ran = [shell.shape(step.strip("`")) for step in procedure.steps if step.startswith("`")]
    key = digest("\n".join(ran) if len(ran) == len(procedure.steps) else body)
    return Lesson("procedure", key, occasion or str(at), body, at, tuple(evidence), details=details)


def name_for(procedure: Procedure) -> str:
    """A name that Hermes allows: from the task's Latin words, or else from the steps' ."""
    for text in (procedure.title, " ".join(procedure.steps)):
        found = re.findall("[a-z]{2,20}", redact(text).lower())
        if words := [word for word in dict.fromkeys(found) if word not in _NOT_IN_A_NAME]:
            return "-".join(words[:3])
    return f"procedure-{digest(procedure.title)[:6]}"


def performed(events: Sequence[Event], source: str, corrections: set[int]) -> Iterator[Lesson]:
    """What the agent ran for each request. `corrections` are the rows in which it was put right."""
    turns: list[tuple[Utterance, list[Call]]] = []
    for event in events:
        if isinstance(event, Call):
            if turns and event.exit_code == 0:
                turns[-1][1].append(event)
        elif event.by != "agent":
            turns.append((event, []))
    for place, (request, passed) in enumerate(turns):
        if request.by != "operator" or len(passed) < _FEWEST_STEPS:
            continue
        calls = [call for call in passed if shell.doings(shell.command_of(call))]
        if not _is_a_procedure(calls):
            continue
        steps = tuple(f"`{one_line(shell.command_of(call), 400)}`" for call in calls)
        evidence = [
            Evidence(
                source, str(request.row), one_line(request.text, 300), request.speaker, request.at
            )
        ]
        evidence += [
            Evidence(source, str(call.row), step, call.tool, call.at)
            for call, step in zip(calls, steps, strict=True)
        ]
        is_corrected = place > 0 and request.row in corrections and _ORDERED.search(request.text)
        asked = (
            turns[place - 1][0]
            if is_corrected and turns[place - 1][0].by == "operator"
            else request
        )
        title = next(iter(sentences.sentences(sentences.own_words(asked.text))), "").rstrip(".?!")
        if title and not (spelt_out(request.text) or topics.is_private(title)):
            yield as_lesson(Procedure(title, steps), evidence, "" if is_corrected else calls[-1].id)


def _is_a_procedure(calls: Sequence[Call]) -> bool:
    """Any agent knows how to add, commit and push."""
    shapes = {shell.shape(shell.command_of(call)) for call in calls}
    is_own = any(not shape.startswith("git ") for shape in shapes)
    return is_own and len(shapes) >= _FEWEST_STEPS and len(calls) <= _MOST_STEPS
