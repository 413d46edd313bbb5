"""Cues: other words by which a memory is found. A turn can ask no model, so one is asked early."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel, OnErrorOmit
from sqlalchemy import Connection, insert, select

from hegi_memory import llm
from hegi_memory.db.schema import cues
from hegi_memory.errors import HegiError, TransientError, describe
from hegi_memory.language.secrets import redact
from hegi_memory.model.memory import Change
from hegi_memory.model.ports import Model
from hegi_memory.model.proposals import Proposal
from hegi_memory.runtime import Runtime
from hegi_memory.search.rows import wording
from hegi_memory.util.text import clean

BATCH = 60
_LONGEST_ENTRY, _LONGEST = 1500, 500

INSTRUCTIONS = """\
Write search cues for each numbered entry of a long-term memory. A keyword search must find the \
entry from a later question or message that shares few words with it. Cues are only indexed, and \
nobody reads them. Take each entry by itself. Give single words and short phrases, parted by commas.

`same`: 15 to 25 words in the entry's own language, the likeliest first, that it does not \
use itself:
- what it gives a value for, in the words of the questions that it answers
- the category of each thing that it names (zsh: shell; Lyon: city, France; cello: \
instrument, music)
- everyday synonyms and other forms of its key words (bought: buy, purchase)
- for a rule or a choice: when it would matter, what someone about to break it would say, and \
the best-known alternatives (no card numbers in logs: debug, print, payment, Sentry)
Leave out words that would fit most entries.

`other`: 10 to 16 words in Korean if the entry is in English, and otherwise in English. First \
every name and key word of the entry, as a native speaker would write them, then the best of the \
cues."""
_PIN = """

`always`: true only for a standing rule whose breach would do real harm, and which an assistant \
must know in every conversation, whatever the topic. Few entries are."""


class _Cued(BaseModel):
    entry: int
    same: str
    other: str


class _Answer(BaseModel):
    cues: list[OnErrorOmit[_Cued]]


class _Proposed(_Cued):
    always: bool = False


class _ForReport(BaseModel):
    cues: list[OnErrorOmit[_Proposed]]


class Cues(NamedTuple):
    words: str = ""
    pin: bool = False
    """The model suggests it. Only a person pins."""


def write(model: Model, texts: Sequence[str], *, proposed: bool = False) -> list[Cues]:
    """One call. The cues of each text, which are empty where the model gave none."""
    entries = ({"entry": at, "text": text[:_LONGEST_ENTRY]} for at, text in enumerate(texts, 1))
    data = "\n".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
    answer: Sequence[_Cued] = (
        llm.ask(model, INSTRUCTIONS + _PIN, data, _ForReport).cues
        if proposed
        else llm.ask(model, INSTRUCTIONS, data, _Answer).cues
    )
    given = {
        item.entry: Cues(
            redact(clean(f"{item.same[:_LONGEST]}\n{item.other[:_LONGEST]}")),
            isinstance(item, _Proposed) and item.always,
        )
        for item in answer
    }
    return [given.get(at, Cues()) for at in range(1, len(texts) + 1)]


def of(conn: Connection, text: str) -> Cues | None:
    """None if no model was asked yet."""
    row = conn.execute(select(cues.c.words, cues.c.pin).filter_by(wording=wording(text))).first()
    return Cues(*row) if row else None


def suggests_pin(conn: Connection, change: Change) -> bool:
    """A profile's own files are in every session already."""
    can_be = change.op == "add" and not (change.store.profile or "pinned" in change.fields)
    return can_be and (of(conn, change.text) or Cues()).pin


def provide(
    rt: Runtime, engine: str, texts: Mapping[str, str], *, proposed: bool = False
) -> dict[str, str]:
    """The cues of each text, by at most one call. `texts` has the id that each is erased with."""
    with rt.db.read() as conn:
        known = {text: found for text in texts if (found := of(conn, text))}
    due = [text for text in texts if text not in known][:BATCH]
    if due and (model := rt.model(engine)):
        new = dict(zip(due, write(model, due, proposed=proposed), strict=True))
        if not any(found.words for found in new.values()):
            raise TransientError("the model wrote no cues")
        made = [{"wording": wording(t), "owner": texts[t], **c._asdict()} for t, c in new.items()]
        with rt.db.write() as conn:
            conn.execute(insert(cues).prefix_with("OR IGNORE"), made)
        known |= new
    return {text: found.words for text, found in known.items()}


def for_report(rt: Runtime, engine: str, listed: Sequence[Proposal]) -> None:
    """The gate searches by them, and the commit indexes them. A failure stops nothing."""
    texts = {
        proposal.change.text: proposal.id
        for proposal in listed
        if proposal.change.op in ("add", "replace") and not proposal.change.store.profile
    }
    try:
        provide(rt, engine, texts, proposed=True)
    except HegiError as error:
        rt.log.warning("no cues were written", error=describe(error))
