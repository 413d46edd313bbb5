"""What derives from one memory, by ids and provenance, and what only mentions it."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, func, select

from hegi_memory.db import schema
from hegi_memory.db.schema import messages, reports
from hegi_memory.errors import HegiError
from hegi_memory.memory import backup, ledger, listing
from hegi_memory.memory.ledger import Entry
from hegi_memory.memory.listing import Found
from hegi_memory.memory.purge.eraser import MARK, Eraser, words_of
from hegi_memory.model import audience
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.memory import NO_STORE, Change, StoreRef
from hegi_memory.model.proposals import Proposal
from hegi_memory.model.sources import Evidence
from hegi_memory.records import filing, meetings, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import digest, one_line

WRITES = ("add", "replace", "merge")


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
        (ref, name): Found(ref, listing.gone(name, text), live=False)
        for (ref, name), (text, _) in listing.last_texts(entries).items()
        if ref.name != NO_STORE
    }
    for ref in listing.stores(rt):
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
    for row in conn.execute(select(schema.lessons)).all():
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
            seen_by = audience.of_chat(meeting.chat_id if meeting else "")
            yield from _minute_lines(report, body, seen_by)
    for row in conn.execute(select(schema.actions)).all():
        said, place = Evidence("", "", row.description), rt.conversations.place(row.chat_id)
        yield Record("task", row.action_id, (row.title,), (said,), place.audience)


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


def _minute_lines(report: str, minutes: dict[str, Any], seen_by: str) -> Iterator[Record]:
    cited = {c["id"]: (c["source"], c["message_id"]) for c in minutes["cited_messages"]}
    background = {
        "text": minutes["background"],
        "source_message_ids": minutes["background_message_ids"],
    }
    listed = (item for items in minutes.values() if isinstance(items, list) for item in items)
    points = (item for item in listed if isinstance(item, dict) and "source_message_ids" in item)
    for line in ({"text": minutes["title"]}, background, *points):
        text = line.get("title", line.get("text"))
        quote = line.get("quote", line.get("description"))
        places = [cited[n] for n in line.get("source_message_ids", ()) if n in cited]
        said = tuple(Evidence(source, name, quote or "") for source, name in places or [("", "")])
        name = line.get("action_id") or f"line-{digest(minutes['meeting_id'] + text)[:10]}"
        if text and words_of(text):  # one that was purged before must not keep its quote alive
            kind = "task" if "action_id" in line else "line"
            yield Record(kind, name, (text,), said, seen_by, report)


SHORTEST_LINE, _LONG_LINE = 24, 1000
# "Agreed" is evidence too, and a page has other reasons to say it.
_SHORTEST_QUOTE = 12
_REWORDINGS = ("edit", "upkeep", "staged", "adopt")
_TOKEN = re.compile(r"[\w:./@+-]*", re.ASCII)
# The fields that hold what was said. Elsewhere a bare word is an id, a state or a path.
_PROSE = frozenset({"text", "title", "quote", "before", "after", "description", "notes"})


@dataclass
class Trace:
    store: StoreRef
    places: set[tuple[StoreRef, str]]
    """The memory, and those that it is a rewording or a move of."""
    texts: set[str] = field(default_factory=set)
    evidence: set[Evidence] = field(default_factory=set)
    own: set[str] = field(default_factory=set)
    """Its own proposals and sightings, or the records that were chosen."""
    keys: set[str] = field(default_factory=set)
    """Those, and the proposals that show it as a target or a neighbour."""
    reports: set[str] = field(default_factory=set)
    meetings: set[str] = field(default_factory=set)
    spans: list[tuple[float, float]] = field(default_factory=list)
    """When those meetings were that are its evidence as a whole."""
    paths: set[str] = field(default_factory=set)
    """Where it has been, as its store names a file."""
    archived: set[str] = field(default_factory=set)
    contents: set[str] = field(default_factory=set)
    """What those files held."""
    shared: set[str] = field(default_factory=set)
    """What other records quote from its messages."""
    others: list[Record] = field(default_factory=list)
    """They mention it, or came from the same messages, and stay."""

    @cached_property
    def eraser(self) -> Eraser:
        kept = {text for other in self.others for text in _words_in(other)}
        return Eraser(self.texts, kept | _lines(kept) | set(map(filing.safe, kept)))

    @property
    def said(self) -> set[tuple[str, str]]:
        return _messages(self.evidence)

    def covers(self, store: StoreRef, memory_id: str) -> bool:
        """A skill's supporting files, and its place in the archive, go with it."""
        store = self.store if store == StoreRef(NO_STORE, self.store.profile) else store
        name = memory_id.removeprefix(".archive/")
        return (store, name) in self.places or (store, name.partition("/")[0]) in self.places

    def is_in(self, entry: dict[str, Any], body: str) -> bool:
        """Whether a ledger entry's text must go. It is hashed, so it goes whole or not at all."""
        record, store = json.loads(body), StoreRef(entry["store"], entry["profile"])
        named = (*record["draft"]["change"]["targets"], *record["commit"]["edits"])
        return any(self.covers(store, i) for i in (entry["memory_id"], *(n["id"] for n in named)))

    def leads_to(self, text: str) -> bool:
        return any(key in text for key in (*self.keys, *self.reports))

    def erase(self, value: str, name: str = "text", is_own: bool = False) -> str:
        """For a value that the trace leads to. JSON stays JSON."""
        try:
            parsed = json.loads(value) if value[:1] in ("{", "[", '"') else None
        except (ValueError, RecursionError):
            parsed = None
        erased = self._within(value if parsed is None else parsed, name, is_own)
        if parsed is None:
            return str(erased)
        indent = 2 if value[1:2] == "\n" else None
        return value if erased == parsed else json.dumps(erased, ensure_ascii=False, indent=indent)

    def _within(self, value: Any, name: str, is_own: bool) -> Any:
        if is_own and name == "widened":
            return None
        if isinstance(value, list):
            return [self._within(item, name, is_own) for item in value]
        if isinstance(value, dict):
            if "action_id" in value and str(value["action_id"]) not in self.own:
                return value
            is_own = str(value["id"]) in self.own if "id" in value else is_own
            if any(self.covers(store, str(value.get("id"))) for store, _ in self.places):
                value = value | {key: MARK for key in _PROSE if value.get(key)}
            return {key: self._within(item, key, is_own) for key, item in value.items()}
        if not isinstance(value, str) or (name not in _PROSE and _TOKEN.fullmatch(value)):
            return value
        return MARK if is_own and value and name in ("quote", "title") else self.eraser.erase(value)


def of(rt: Runtime, removal: Change) -> Trace:
    """From the ledger and the proposals, so before those are erased."""
    with rt.db.read() as conn:
        entries, filed = ledger.entries(conn), proposals.find(conn)
    target, chosen = removal.targets[0], removal.fields.get("records", "").split()
    store = StoreRef(removal.fields.get("store", removal.store.name), removal.store.profile)
    texts = set(target.text.split("\n")) if chosen else {target.text}
    trace = Trace(store, {(store, target.id)}, texts, own=set(chosen))
    known, history = of_memories(rt, entries, filed), [*entries, *backup.dropped(rt.home, entries)]
    live = {(one.found.store, one.id) for one in known if one.found and one.found.live}
    for entry in reversed(history):
        _follow(trace, entry, history, live)
    rest = []
    for record in known:
        if record.found and trace.covers(record.found.store, record.id):
            trace.evidence |= set(record.evidence)
        else:
            rest.append(record)
    for proposal in filed:
        _link(trace, proposal)
    offers = {p.candidate.identity for p in filed if p.id in trace.own} - {""}
    with rt.db.read() as conn:
        trace.texts |= set(_wordings(rt, conn, trace.own))
        loose = [*of_messages(conn, (), chosen), *of_state(rt, conn, filed)]
        for record in sorted(loose, key=lambda record: record.id not in chosen):
            is_offer = record.link in offers and record.kind == "lesson"
            if record.id in trace.own or is_offer or _is_copy(trace, record):
                _take(trace, record)
            elif record.kind != "message":
                rest.append(record)
        _whole_meetings(trace, conn)
        _sort_out(trace, conn, rest)
        _pages(trace, conn)
    return trace


def _wordings(rt: Runtime, conn: Connection, own: set[str]) -> Iterator[str]:
    """What these proposals said before the approver's wording, and wordings that were stopped."""
    for body in conn.scalars(
        select(schema.approvals.c.body).where(schema.approvals.c.proposal_id.in_(own))
    ):
        yield from (c["text"] for c in body["changes"][-1:] if c["op"] in ("add", "replace"))
    for path in rt.config.archive_folder(rt.home).rglob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            listed = json.loads(path.read_bytes())["proposals"]
            yield from (one["text"] for one in listed if one["id"] in own)


def _follow(
    trace: Trace, entry: Entry, entries: Sequence[Entry], live: set[tuple[StoreRef, str]]
) -> None:
    """Take in one entry, newest first. An earlier wording that is `live` again must stay."""
    is_about = trace.covers(entry.store, entry.memory_id)
    if not entry.record:  # an earlier purge has taken it, but not its proposal
        trace.own |= {entry.proposal_id} if is_about and entry.op in WRITES else set()
        return
    change, why = entry.record.draft.change, entry.record.draft.provenance
    if is_about and change.op == "replace" and why.kind in _REWORDINGS:
        trace.places |= {(entry.store, target.id) for target in change.targets} - live
    trace.texts |= {t.text for t in change.targets if trace.covers(entry.store, t.id)}
    for edit in entry.record.commit.edits:
        if trace.covers(entry.store, edit.id):
            (trace.paths if edit.live else trace.archived).add(edit.path)
            trace.contents |= {edit.before or "", edit.after or ""}
            trace.keys.add(entry.proposal_id)
            trace.reports.add(why.report)
    if not (is_about and change.op in WRITES):
        return
    trace.texts.add(change.text)
    if "moved_from" not in change.fields:
        trace.own.add(entry.proposal_id)
        trace.evidence.add(Evidence("", "", "" if entry.store.profile else change.title))
    moved = []
    for other in entries if "moved_from" in change.fields else ():
        if other.record and (other.proposal_id, other.op) == (entry.proposal_id, "remove"):
            moved += [(other.store, old) for old in other.record.draft.change.targets]
    # Upkeep adds a note to the copy of a stale entry, and one approval can move several.
    moved = [(store, old) for store, old in moved if change.text.startswith(old.text)]
    for store, old in sorted(moved, key=lambda pair: len(pair[1].text))[-1:]:
        trace.places |= {(store, old.id)} - live
        trace.texts.add(old.text)


def _link(trace: Trace, proposal: Proposal) -> None:
    widened = proposal.candidate.widened
    changes = filter(None, (*proposal.candidate.changes, widened))
    named = [(c.store, target) for c in changes for target in c.targets]
    if found := proposal.finding:
        named += [(proposal.change.store, m) for m in (*found.neighbours, *found.nearest)]
    shown = {memory.text for store, memory in named if trace.covers(store, memory.id)}
    trace.texts |= shown
    # A note quotes the entry that stays beside a contradicted one, and gives no id.
    is_here = any(proposal.change.store == store for store, _ in trace.places)
    notes = "\n".join([*proposal.candidate.notes, ""])
    if shown or (is_here and any(f": {one_line(text)}\n" in notes for text in trace.texts)):
        trace.keys.add(proposal.id)
    if proposal.id in trace.own:
        trace.evidence |= set(proposal.candidate.evidence)
        trace.texts.add(proposal.change.text)
        if widened:  # a new skill is named after its words
            trace.texts |= {widened.text, "" if widened.targets else widened.title} - {""}


def _take(trace: Trace, record: Record) -> None:
    # Someone else's repeat of it in the minutes does not make their message its evidence.
    if record.kind != "line" or record.id in trace.own or trace.said & _messages(record.evidence):
        trace.evidence |= set(record.evidence)
    trace.own.add(record.id)
    trace.texts |= set(record.texts if record.kind == "message" else record.texts[:1])
    if record.link and record.kind in ("line", "task", "message"):
        (trace.meetings if record.kind == "message" else trace.reports).add(record.link)


def _is_copy(trace: Trace, record: Record) -> bool:
    """The same claim from the same message, or as a repeat of it. A task is a thing of its own."""
    if record.kind in ("task", "message") or all(not item.quote for item in trace.evidence):
        return False
    is_shown = record.id in trace.keys or record.link in trace.reports
    is_linked = is_shown or bool(trace.said & _messages(record.evidence))
    return is_linked and Eraser(trace.texts).is_copy(record.texts[0])


def _whole_meetings(trace: Trace, conn: Connection) -> None:
    """What HEGI proposed cites a meeting, so its evidence is wherever that meeting said it."""
    cited, own = (name for source, name in trace.said if source == "HEGI"), Eraser(trace.texts)
    for meeting in filter(None, [meetings.get(conn, name) for name in cited]):
        trace.spans.append((meeting.started_at, meeting.ended_at))
        said = (m for m in meetings.messages_of(conn, meeting.id) if own.holds(m.text))
        trace.evidence |= {Evidence(m.source, m.source_id, "") for m in said}


def _sort_out(trace: Trace, conn: Connection, rest: list[Record]) -> None:
    """A quote goes too, unless another record rests on it."""
    said, quotes = trace.said, {e.quote for e in trace.evidence if len(e.quote) >= _SHORTEST_QUOTE}
    quoting = Eraser(quotes)
    beside = [record for record in rest if said & _messages(record.evidence)]
    echoes = [r for r in beside if r.kind == "line" and quoting.is_copy(r.texts[0])]
    trace.shared = {text for r in beside if r not in echoes for text in _words_in(r)}
    trace.texts |= {q for q in quotes if not any(map(Eraser([q]).holds, trace.shared))}
    trace.texts |= set(map(filing.safe, trace.texts))  # as reports showed it, with secrets masked
    own = Eraser(trace.texts)
    rest = [r for r in rest if not (r in echoes and own.is_copy(r.texts[0]))]
    trace.others = [r for r in rest if r in beside or any(map(own.holds, _words_in(r)))]
    # A card shows a changed document as a diff, so its lines go singly, if they are only its own.
    theirs = "\n".join(record.texts[0] for record in rest)
    trace.texts |= {line for line in _lines(trace.texts) if line not in theirs}
    cutting = Eraser(trace.texts, trace.shared)
    for record in of_messages(conn, own.anchors, [name for _, name in said]):
        if said & _messages(record.evidence):
            left = cutting.erase(record.texts[0])
            if len(words_of(left)) > 1:  # more than "Decision:"
                trace.others.append(Record("message", record.id, (left,), (), record.audience))
        elif any(map(own.holds, record.texts)):
            trace.others.append(record)


def _pages(trace: Trace, conn: Connection) -> None:
    # Only an id that was made up is safe to look for: a skill's is a word, a message's a count.
    named = {name for store, name in trace.places if store.name not in ("skills", "error-bank")}
    trace.keys |= {name for name in named | trace.own if not re.fullmatch(r"m\d+", name)}
    shown = select(schema.report_items.c.report_id).where(
        schema.report_items.c.proposal_id.in_(trace.keys)
    )
    trace.reports = {*trace.reports, *conn.scalars(shown)} - {""}
    minuted = select(reports.c.subject).filter_by(kind="meeting")
    held = set(conn.scalars(minuted.where(reports.c.id.in_(trace.reports)))) - {""}
    trace.reports |= set(conn.scalars(select(reports.c.id).where(reports.c.subject.in_(held))))
    trace.meetings |= held
    # A line that is too long for one message was sent in pieces.
    long = [line for line in _lines(trace.texts) if len(line) > _LONG_LINE]
    sent = select(schema.deliveries.c.text).where(schema.deliveries.c.report_id.in_(trace.reports))
    for line in "\n".join(conn.scalars(sent) if long else ()).split("\n"):
        piece = re.sub(r"^\W*(?:\d+\. )?| \([\d-]+\)$", "", line)
        if any(piece in one if piece[SHORTEST_LINE:] else one.endswith(piece) for one in long):
            trace.texts |= {piece} - {""}


def _messages(evidence: Iterable[Evidence]) -> set[tuple[str, str]]:
    """Every edit in the terminal has one id, and is no message."""
    return {(e.source, e.message_id) for e in evidence if e.message_id not in ("", "edit")}


def _words_in(record: Record) -> Iterator[str]:
    return filter(None, (*record.texts, *(item.quote for item in record.evidence)))


def _lines(texts: set[str]) -> set[str]:
    lines = {line.strip() for text in texts for line in text.split("\n")}
    return {line for line in lines if len(line) >= SHORTEST_LINE}
