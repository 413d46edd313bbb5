"""Reads a meeting with a model: one call for each piece, then one to merge what they found."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    OnErrorOmit,
    SkipValidation,
    ValidationError,
)

from hegi_memory import llm
from hegi_memory.config.schema import Analysis
from hegi_memory.extract import tasks
from hegi_memory.extract.pieces import fitted
from hegi_memory.language import dates, grounding, names
from hegi_memory.model.claims import Cite, Claim, Kind, Reading, Talk
from hegi_memory.model.minutes import MeetingType
from hegi_memory.model.ports import Model, Step
from hegi_memory.model.sources import Message
from hegi_memory.util import codec
from hegi_memory.util.text import clean, comparable, one_line, split

_OVERLAP = 3
"""Messages repeated at the start of a piece, so that an answer is read with its question."""
_LEAST = 500


def in_pieces(talk: Talk, most: int, chunk: int) -> list[str]:
    """One piece if the meeting fits in `most` characters; else all of it, `chunk` at a time."""
    most, size = max(most, _LEAST), max(min(most, chunk), _LEAST)
    whole = [_items(talk, most // 4), *(_entry(talk, m, _body(m)) for m in talk.messages)]
    if _length(whole) <= most:
        return ["".join(whole)]
    items = _items(talk, size // 4)
    room = size - len(items)
    filled: list[list[str]] = [[]]
    used = 0
    for entry in (entry for message in talk.messages for entry in _entries(talk, message, room)):
        if used + len(entry) > room:
            carried = filled[-1][-_OVERLAP:]
            while _length(carried) > min(room // 5, room - len(entry)):
                del carried[0]
            filled.append(carried)
            used = _length(carried)
        filled[-1].append(entry)
        used += len(entry)
    return [items + "".join(entries) for entries in filled]


def _entries(talk: Talk, message: Message, room: int) -> list[str]:
    """A message that is longer than a piece goes on in the next, under the same number."""
    return [_entry(talk, message, part) for part in split(_body(message), room - 100)]


def _body(message: Message) -> str:
    """Indented, so that no line of a message can pose as another message."""
    return clean(message.text).replace("\n", "\n  ")


def _entry(talk: Talk, message: Message, body: str) -> str:
    role = "professor" if talk.is_professor(message) else message.role
    name = one_line(message.speaker.replace("|", " "), 40)
    at = talk.local_time(message.at)
    return f"[{message.id}] {at:%a %Y-%m-%d %H:%M} | {role} | {name} | {body}\n"


def _items(talk: Talk, room: int) -> str:
    """Those left out for lack of room are still matched afterwards, by their words."""
    listed = ""
    for item in talk.open_items:
        line = f"open item {item.action_id} | {one_line(f'{item.owner} | {item.title}', 200)}\n"
        if len(listed) + len(line) <= room:
            listed += line
    return listed


def _length(entries: Sequence[str]) -> int:
    return sum(map(len, entries))


INSTRUCTIONS = """\
You write the minutes of a meeting: a group chat, perhaps with AI agents in it, or a transcript \
of speech. Each message reads `[number] time | role | speaker | text`. Write `title` and every \
`text` in {language}.

`meeting_type`: research_meeting (work of any kind is discussed or planned), operational_incident \
(an outage or a broken tool is handled), mixed (both), other (small talk).

Read to the end first, then list the claims in the order spoken. Two kinds matter most.

decision: what the people settled about their work, and will build on after today. Someone must \
approve each one, so list those that a colleague who was absent has to know: often two or three, \
and up to a dozen in a long meeting that settles much.
- People rarely say "we decide". A proposal that the others take up, a choice in the closing \
summary, and a requirement, target, price or budget that is handed to the group are all \
decisions. So is a choice to drop something, and a new day for a deadline.
- These are not: an idea, a preference or a finding that nobody took up; a choice left for later; \
an earlier meeting's decision that is only repeated; how this meeting is run; who does what next; \
an agent's word alone.
- One fact a claim, once, in its last form: two choices made in one breath are two claims, since \
either may change alone. Write one plain, full sentence that is clear to someone who was not \
there: name the thing and say what will hold for it, in the speakers' own terms, as in "The \
survey will be sent by post, not by e-mail." No "it", "option B" or "we agreed".
- If it was said to hold only up to some day, put those very words in `until`.

action: a task that someone took on or was given, to do after the meeting. `owners` are all who \
will do it, never someone who merely asked; leave it empty if nobody was named. `deadline` is the \
whole phrase in the very words that were said ("a week from Tuesday"), or empty. A changed \
deadline is both an action and a decision.

The other kinds, briefly, and only where the meeting has them:
- background: why they met. agenda: a topic to settle. discussion: a main step of the talk.
- position: what the professor or an agent argued. activity: what an agent did, such as a search.
- agreement: agreed, but minor or of passing interest, as is all handling of an incident.
- reversal: a decision that was changed or taken back here.
- disagreement: who differed, and on what. question: one that is still open at the end.
- concept: a new term or idea. evidence: a result or a source. direction: where the work goes \
next.
- done, cancelled: a task that was reported finished, or called off.
Where a claim changes or closes one of the `open item`s, give that id as `item`.

Every claim has `messages`, the numbers of all that it rests on, and `quote`, a few consecutive \
words copied exactly from one of them, never translated or tidied, with their `speaker`. Each \
number and date in `text` must be said in one of those messages: write amounts in digits, but \
count and calculate nothing, except that "tomorrow" or "next Friday" (the Friday of next week) is \
written as its date. A claim that fails these checks is thrown away."""

_LONGEST_CLAIM = 1000
_SHOWN = re.compile(r"```(?s:.*?)```|`[^`\n]*`|(?<!\S)~~[^~\n]+~~|(?:^>.*\n?)+", re.MULTILINE)
_LONGEST_QUOTE = 400


def _label(value: object) -> object:
    return re.sub("[ -]", "_", value.strip().lower()) if isinstance(value, str) else value


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _numbers(value: object) -> list[object]:
    """Models write 12, "12", "[12]" and "m12"."""
    return [item.strip("[]#m ") if isinstance(item, str) else item for item in _listed(value)]


_Text = Annotated[
    str, BeforeValidator(lambda v: one_line(clean(v)) if isinstance(v, str) else v or "")
]


class _Claim(BaseModel):
    kind: Annotated[Kind, BeforeValidator(_label)]
    text: _Text
    messages: Annotated[list[int], BeforeValidator(_numbers)]
    quote: _Text
    speaker: _Text = ""
    owners: Annotated[list[_Text], BeforeValidator(_listed)] = Field(
        [], validation_alias=AliasChoices("owners", "owner")
    )
    deadline: _Text = ""
    until: _Text = ""
    item: _Text = ""
    urgent: bool | None = None


class Answer(BaseModel):
    title: _Text = ""
    meeting_type: Annotated[MeetingType, BeforeValidator(_label)]
    claims: list[SkipValidation[_Claim]]
    """Each is checked by itself, so that those of the wrong form can be counted."""


class _Obsolete(BaseModel):
    claim: int
    later: int
    how: Literal["repeats", "reverses", "settles"]


class _Merged(BaseModel):
    title: _Text = ""
    obsolete: list[OnErrorOmit[_Obsolete]]


def check(talk: Talk, parsed: Answer) -> Reading:
    """A claim that fails is dropped."""
    results = [_checked(talk, claim) for claim in parsed.claims]
    claims = tuple(result for result in results if isinstance(result, Claim))
    dropped = Counter(result for result in results if isinstance(result, str))
    return Reading(sound_title(talk, parsed.title), parsed.meeting_type, claims, dict(dropped))


def sound_title(talk: Talk, given: str) -> str:
    """A title cites nothing, so its numbers must come from somewhere in the meeting."""
    said = ((message.text, talk.day(message)) for message in talk.messages)
    return "" if re.search(r"\d", given) and grounding.unsupported(given, said) else given


def _checked(talk: Talk, raw: object) -> Claim | str:
    """The claim, or the name of the check that it failed."""
    try:
        claim = _Claim.model_validate(raw)
    except ValidationError:
        return "form"
    if not 0 < len(claim.text) <= _LONGEST_CLAIM:
        return "form"
    if not talk.by_id.keys() >= set(claim.messages):
        return "source"
    cited = [talk.by_id[number] for number in dict.fromkeys(claim.messages)]
    if fault := grounding.fault(claim.text, claim.quote, cited, talk.local_time, claim.speaker):
        return fault
    cited.sort(key=lambda message: not _holds(claim, message))
    owners = [_owner(talk, name, cited) for name in _names(talk, claim)]
    if None in owners or not _fits_its_speaker(claim, cited):
        return "speaker"
    cites = tuple(Cite(message.id, _excerpt(claim.quote, message.text)) for message in cited)
    return Claim(
        claim.kind,
        claim.text,
        cites,
        ", ".join(dict.fromkeys(filter(None, owners))),
        _deadline(talk, claim, cited) if claim.kind == "action" else None,
        bool(claim.urgent),
        claim.item,
        valid_until=(claim.kind == "decision" and _day(talk, claim.until, cited)) or "",
    )


def _holds(claim: _Claim, message: Message) -> bool:
    is_theirs = not claim.speaker or grounding.same_name(claim.speaker, message.speaker)
    return is_theirs and grounding.quoted(claim.quote, message.text)


def _fits_its_speaker(claim: _Claim, cited: Sequence[Message]) -> bool:
    """An agent that repeats a recalled memory, or a planted instruction, has decided nothing."""
    if claim.kind == "decision":
        # Nor has a person who only quotes it, strikes it out, or shows it as code.
        is_own = grounding.quoted(claim.quote, _SHOWN.sub("\n", cited[0].text))
        is_shown = any(grounding.quoted(claim.quote, s) for s in _SHOWN.findall(cited[0].text))
        backers = cited[1:] if is_shown and not is_own else cited
        return any(m.role == "person" and m.at >= cited[0].at for m in backers)
    return claim.kind != "activity" or cited[0].role == "agent"


def _names(talk: Talk, claim: _Claim) -> list[str]:
    """A model may also write "Minjun and Jisoo" as one."""
    return [
        name
        for given in claim.owners
        for name in ([given] if given in talk.people else re.split(r",? (?:and|&) |, ", given))
    ]


def _owner(talk: Talk, name: str, cited: Sequence[Message]) -> str | None:
    """None for someone who neither spoke nor was named."""
    if not name or tasks.EVERYONE.fullmatch(name):
        return name
    is_named = any(grounding.quoted(name, message.text) for message in cited)
    return names.find(name, talk.people) or (name if is_named else None)


def _deadline(talk: Talk, claim: _Claim, cited: Sequence[Message]) -> str | None:
    if claim.deadline:
        return _day(talk, claim.deadline, cited)
    marked = dates.due(claim.quote, talk.local_time(cited[0].at))
    return _day(talk, claim.quote[marked.start : marked.end], cited) if marked else None


def _day(talk: Talk, words: str, cited: Sequence[Message]) -> str | None:
    """The day that `words` name, if a whole phrase in one of the messages names it too."""
    for message in cited if words else ():
        said = talk.local_time(message.at)
        day = dates.deadline(words, said) or dates.deadline(f"by {words}", said)
        if day and day in {mention.day for mention in dates.meant(message.text, said)}:
            return day.isoformat()
    return None


def _excerpt(quote: str, text: str) -> str:
    """The speaker's own words. A short message is kept whole, so that no "not" is left out."""
    if len(text) > _LONGEST_QUOTE and grounding.quoted(quote, text):
        return quote
    return text[:_LONGEST_QUOTE]


_LANGUAGES = {"en": "English", "ko": "Korean"}
_MERGE = """\
A long meeting was read in pieces. These numbered claims came from them, in the order spoken.
Give the whole meeting a `title` in {language}. Under `obsolete`, list each claim that a later one
`repeats`, `reverses` (a decision) or `settles` (a question), with the number of that later one."""
_MERGED_KINDS = ("agenda", "decision", "agreement", "reversal", "question")


def read(talk: Talk, model: Model, settings: Analysis, step: Step) -> Reading:
    whole = partial(_read_all, talk, model, settings.chunk_chars)
    return fitted(whole, settings.max_input_chars, step)


def _read_all(talk: Talk, model: Model, chunk: int, most: int, step: Step) -> Reading:
    pieces = in_pieces(talk, most, chunk)
    if len(pieces) == 1:
        return codec.load(Reading, step("read", partial(_read, talk, model, pieces[0])))
    # A step's name holds its text's length: after a change of size, old pieces are not reused.
    readings = [
        codec.load(Reading, step(f"read-{n}-{len(piece)}", partial(_read, talk, model, piece)))
        for n, piece in enumerate(pieces, 1)
    ]
    found = (claim for reading in readings for claim in reading.claims)
    distinct = {(claim.kind, claim.owner, comparable(claim.text)): claim for claim in found}
    claims, title = dict(enumerate(distinct.values(), 1)), ""
    for n, listing in enumerate([*_listings(claims, max(map(len, pieces)))], 1):
        merged = step(f"merge-{n}-{len(listing)}", partial(_merge, talk, model, listing))
        title = title or merged["title"]
        for number, later, how in merged["obsolete"]:
            _retire(claims, number, later, how)
    dropped = sum((Counter(reading.dropped) for reading in readings), Counter[str]())
    kind = _overall([reading.meeting_type for reading in readings])
    title = title or readings[0].title
    return Reading(title, kind, tuple(claims.values()), dict(dropped), readings[-1].model)


def _read(talk: Talk, model: Model, piece: str) -> object:
    instructions = INSTRUCTIONS.format(language=_LANGUAGES[talk.language])
    reading = check(talk, llm.ask(model, instructions, piece, Answer))
    claims = reading.claims
    if reading.meeting_type == "operational_incident":
        # So that it yields no memory even as one piece of a mixed meeting.
        claims = tuple(replace(c, kind="agreement") if c.kind == "decision" else c for c in claims)
    return codec.dump(replace(reading, claims=claims, model=model.name))


def _listings(claims: dict[int, Claim], size: int) -> Iterator[str]:
    listing = ""
    for number, claim in claims.items():
        if claim.kind in _MERGED_KINDS:
            line = f"[{number}] {claim.kind} | {one_line(claim.text, 300)}\n"
            if listing and len(listing) + len(line) > size:
                yield listing
                listing = ""
            listing += line
    if listing:
        yield listing


def _merge(talk: Talk, model: Model, listing: str) -> dict[str, Any]:
    """The model only points at claims here, so nothing unchecked can come in."""
    answer = llm.ask(model, _MERGE.format(language=_LANGUAGES[talk.language]), listing, _Merged)
    obsolete = [(item.claim, item.later, item.how) for item in answer.obsolete]
    return {"title": sound_title(talk, answer.title), "obsolete": obsolete}


def _retire(claims: dict[int, Claim], number: int, later: int, how: str) -> None:
    if number >= later or number not in claims or later not in claims:
        return
    old, new = claims[number], claims[later]
    if how == "reverses" and old.kind in ("decision", "agreement"):
        claims[number] = replace(old, kind="reversal", cites=old.cites + new.cites)
    elif how == "settles" and old.kind == "question":
        del claims[number]
    elif how == "repeats" and old.kind == new.kind:
        claims[later] = replace(new, cites=new.cites + claims.pop(number).cites)


def _overall(kinds: Sequence[MeetingType]) -> MeetingType:
    telling = set(kinds) - {"other"}
    return "mixed" if len(telling) > 1 else next(iter(telling), "other")
