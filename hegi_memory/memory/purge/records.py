"""Everything that has words of its own, in one form, so that a purge can tell whose they are."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from hegi_memory.db.tables.actions import actions
from hegi_memory.db.tables.buffer import messages
from hegi_memory.db.tables.lessons import lessons
from hegi_memory.db.tables.proposals import reports
from hegi_memory.errors import HegiError
from hegi_memory.hermes import profiles
from hegi_memory.memory import timeline
from hegi_memory.memory.ledger import Entry
from hegi_memory.memory.purge import history
from hegi_memory.model import audience
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.model.messages import Evidence
from hegi_memory.model.proposals import Proposal
from hegi_memory.records import meetings
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import digest

WRITES = ("add", "replace", "merge")


@dataclass(frozen=True, slots=True)
class Found:
    store: StoreRef
    memory: Memory
    live: bool = True


@dataclass(frozen=True, slots=True)
class Record:
    kind: str
    id: str
    texts: tuple[str, ...]
    """What it says comes first."""
    evidence: tuple[Evidence, ...] = ()
    audience: str = audience.TERMINAL
    link: str = ""
    """A line's or a task's report, a message's meeting, or the offer that a sighting made."""
    found: Found | None = None


def of_memories(rt: Runtime, entries: Sequence[Entry], filed: Sequence[Proposal]) -> list[Record]:
    """Live or archived."""
    known = {
        (ref, name): Found(ref, history.target(name, text), live=False)
        for (ref, name), (text, _) in timeline.last_texts(entries).items()
        if ref.name != history.NAME
    }
    homes = profiles.under(profiles.root_of(rt.home.root))
    stores = (*timeline.MEMORY_STORES, "skills")
    for ref in (rt.forest, *(StoreRef(name, rt.address(p.home)) for p in homes for name in stores)):
        # One profile's broken file must not keep the text alive everywhere else.
        with suppress(HegiError, OSError):
            known |= {(ref, memory.id): Found(ref, memory) for memory in rt.store(ref).entries()}
    by_id = {proposal.id: proposal.candidate.evidence for proposal in filed}
    cited: dict[tuple[StoreRef, str], tuple[Evidence, ...]] = dict.fromkeys(known, ())
    for entry in entries:
        if entry.op in WRITES and (place := (entry.store, entry.memory_id)) in cited:
            why = entry.record.draft.provenance if entry.record else None
            cited[place] += why.evidence if why else by_id.get(entry.proposal_id, ())
    return [
        Record("memory", name, (one.memory.text, one.memory.title), cited[ref, name], found=one)
        for (ref, name), one in known.items()
    ]


def of_state(rt: Runtime, conn: Connection, filed: Sequence[Proposal]) -> Iterator[Record]:
    """What never became a memory: proposals, sightings, tasks and the lines of minutes."""
    for p in filed:
        if p.change.text and p.state not in ("committed", "undone"):
            texts, made = (p.change.text, p.change.title), p.candidate
            yield Record("proposal", p.id, texts, made.evidence, p.change.audience)
    for row in conn.execute(select(lessons)).all():
        seen = codec.load(Lesson, row.lesson)
        yield Record("lesson", row.id, (seen.text,), seen.evidence, seen.audience, row.offer or "")
    minutes: dict[str, Any] = {row.id: row.body["minutes"] for row in conn.execute(select(reports))}
    for path in rt.config.archive_folder(rt.home).glob("[0-9]*/*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):  # a restore can lose its row
            archived = json.loads(path.read_bytes())
            minutes.setdefault(archived["report_id"], archived)
    for report, body in minutes.items():
        with suppress(ValueError, KeyError, TypeError):  # no minutes, or edited by hand
            meeting = meetings.get(conn, body["meeting_id"])
            yield from _lines(report, body, audience.of_chat(meeting.chat_id if meeting else ""))
    for row in conn.execute(select(actions)).all():
        said = Evidence("", "", row.description)
        yield Record("task", row.action_id, (row.title,), (said,), audience.of_chat(row.chat_id))


def of_messages(conn: Connection, words: Collection[str], ids: Collection[str]) -> Iterator[Record]:
    """Those with one of these words, or ids. SQLite sifts them: the buffer can hold millions."""
    word = func.json_each(json.dumps(list(words))).table_valued("value")
    has_word = select(word).where((messages.c.text + messages.c.quoted).contains(word.c.value))
    listed = select(func.json_each(json.dumps(list(ids))).table_valued("value"))
    is_named = messages.c.source_id.in_(listed) | func.printf("m%d", messages.c.id).in_(listed)
    for row in conn.execute(select(messages).where(has_word.exists() | is_named)).all():
        said, where = Evidence(row.source, row.source_id, ""), audience.of_chat(row.chat_id)
        yield Record(
            "message", f"m{row.id}", (row.text, row.quoted), (said,), where, row.meeting_id or ""
        )


def _lines(report: str, minutes: dict[str, Any], seen_by: str) -> Iterator[Record]:
    cited = {c["id"]: (c["source"], c["message_id"]) for c in minutes["cited_messages"]}
    background = {
        "text": minutes["background"],
        "source_message_ids": minutes["background_message_ids"],
    }
    listed = (item for items in minutes.values() if isinstance(items, list) for item in items)
    points = (item for item in listed if isinstance(item, dict) and "source_message_ids" in item)
    for line in ({"text": minutes["title"]}, background, *points):
        text, quote = (
            line.get("title", line.get("text")),
            line.get("quote", line.get("description")),
        )
        places = [cited[n] for n in line.get("source_message_ids", ()) if n in cited]
        said = tuple(Evidence(source, name, quote or "") for source, name in places or [("", "")])
        name = line.get("action_id") or f"line-{digest(minutes['meeting_id'] + text)[:10]}"
        if text:
            yield Record(
                "task" if "action_id" in line else "line", name, (text,), said, seen_by, report
            )
