"""Reads a meeting with a model: one call for each piece, then one to merge what they found."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hegi_memory.config.schema import Analysis
from hegi_memory.errors import TransientError
from hegi_memory.extract import answers, transcript
from hegi_memory.model.claims import Claim, Conversation, Reading
from hegi_memory.model.minutes import MeetingType
from hegi_memory.model.ports import Model, Step
from hegi_memory.util import codec
from hegi_memory.util.text import clean, comparable, one_line

_LANGUAGES = {"en": "English", "ko": "Korean"}
_MERGE = """\
A long meeting was read in pieces. These numbered claims came from them, in the order spoken.
Give the whole meeting a `title` in {language}. Under `obsolete`, list each claim that a later one
`repeats`, `reverses` (a decision) or `settles` (a question), with the number of that later one."""
_MERGE_SCHEMA = {
    "type": "object",
    "required": ["title", "obsolete"],
    "properties": {
        "title": {"type": "string"},
        "obsolete": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["claim", "later", "how"],
                "properties": {
                    "claim": {"type": "integer"},
                    "later": {"type": "integer"},
                    "how": {"type": "string", "enum": ["repeats", "reverses", "settles"]},
                },
            },
        },
    },
}
_MERGED_KINDS = ("agenda", "decision", "agreement", "reversal", "question")


def read(talk: Conversation, model: Model, settings: Analysis, step: Step) -> Reading:
    pieces = transcript.pieces(talk, settings.max_input_chars, settings.chunk_chars)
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


def _read(talk: Conversation, model: Model, piece: str) -> object:
    instructions = answers.INSTRUCTIONS.format(language=_LANGUAGES[talk.language])
    reading = answers.check(talk, model.ask(instructions, piece, answers.SCHEMA))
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


def _merge(talk: Conversation, model: Model, listing: str) -> dict[str, Any]:
    """The model only points at claims here, so nothing unchecked can come in."""
    answer = model.ask(_MERGE.format(language=_LANGUAGES[talk.language]), listing, _MERGE_SCHEMA)
    try:
        obsolete = [(int(o["claim"]), int(o["later"]), str(o["how"])) for o in answer["obsolete"]]
    except (LookupError, TypeError, ValueError, OverflowError):
        raise TransientError("the model's answer is not a merge: no usable `obsolete`") from None
    title = answers.title(talk, one_line(clean(str(answer.get("title") or ""))))
    return {"title": title, "obsolete": obsolete}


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
