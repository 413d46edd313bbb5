"""The append-only, hash-chained record of every change."""

import json
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from hegi_memory.db.schema import ledger, ledger_texts, memories
from hegi_memory.language import dates
from hegi_memory.memory import catalogue
from hegi_memory.model.audience import EVERYONE, unrecorded
from hegi_memory.model.memory import Change, Commit, Draft, StoreRef
from hegi_memory.util import codec
from hegi_memory.util.text import digest

_WITH_TEXTS = (
    select(ledger, ledger_texts.c.salt, ledger_texts.c.body)
    .outerjoin(ledger_texts)
    .order_by(ledger.c.seq)
)


@dataclass(frozen=True, slots=True)
class Record:
    """The text behind an entry: the change, who approved it and why, and what the store did."""

    draft: Draft
    commit: Commit


@dataclass(frozen=True, slots=True)
class Entry:
    seq: int
    key: str
    at: float
    op: str
    store: StoreRef
    memory_id: str
    proposal_id: str
    approved_by: str
    approved_at: float
    approval_message: str
    record: Record | None
    """None once it has been purged."""


def append(conn: Connection, draft: Draft, commit: Commit, now: float) -> int:
    """Record a commit, and bring `memories` up to date with it."""
    count, previous = head(conn)
    salt = secrets.token_hex(16)
    body = json.dumps(codec.dump(Record(draft, commit)), ensure_ascii=False, sort_keys=True)
    change, why = draft.change, draft.provenance
    seq = count + 1
    row = {
        "seq": seq,
        "key": draft.key,
        "at": float(now),
        "op": change.op,
        "store": change.store.name,
        "profile": change.store.profile,
        "memory_id": commit.memory_id,
        "proposal_id": why.proposal,
        "approved_by": why.approved_by,
        "approved_at": float(why.approved_at),
        "approval_message": why.approval_message,
        "before_hash": digest(salt + json.dumps([edit.before for edit in commit.edits])),
        "after_hash": digest(salt + json.dumps([edit.after for edit in commit.edits])),
        "text_hash": digest(salt + body),
        "previous": previous,
    }
    conn.execute(insert(ledger), {**row, "hash": _link(row)})
    conn.execute(insert(ledger_texts), {"seq": seq, "salt": salt, "body": body})
    project(conn, seq, Record(draft, commit))
    return seq


def project(conn: Connection, seq: int, record: Record) -> None:
    """Apply one entry to `memories`."""
    change, standing = record.draft.change, catalogue.of(conn).standing
    declared = {target.id: target.audience for target in change.targets if change.op == "adopt"}
    # A store changes only what still has the words that were shown, though its bytes may differ.
    shown = {(target.id, target.hash) for target in change.targets}
    shown |= {(e.id, _hash(e.after)) for e in (change.reverts.edits if change.reverts else ())}
    for edit in record.commit.edits:
        known = standing(change.store, edit.id)
        was_approved = known is not None and (
            known.hash == _hash(edit.before) or (edit.id, known.hash) in shown
        )
        writes_text = change.op in ("add", "replace") and edit.id == record.commit.memory_id
        live = edit.live and edit.after is not None
        place = {"store": change.store.name, "profile": change.store.profile, "id": edit.id}
        state: dict[str, object] = {"path": edit.path, "hash": _hash(edit.after), "live": live}
        is_replaced = change.op == "replace" and not live
        state["successor"] = record.commit.memory_id if is_replaced else ""
        if writes_text or (change.op == "adopt" and not known):
            seen_by = unrecorded(declared.get(edit.id, ""), change.audience)
            state |= {**place, **_columns(change), "audience": seen_by, "seq": seq}
            source = StoreRef(change.fields.get("moved_from", ""), change.fields.get("profile", ""))
            if was := standing(source, change.fields.get("was", "")):
                state["said_on"] = change.date or was.said_on
            conn.execute(insert(memories).prefix_with("OR REPLACE"), state)
            continue
        if change.op == "adopt":
            state["seq"] = seq
        elif known is None or (live and not was_approved):
            continue  # a merge, a link or an undo must not approve what someone else wrote
        else:
            if known.audience == EVERYONE and not live and change.op != "revert":
                state["audience"] = change.audience  # moved out of sight, so its history is too
            if not was_approved:
                state["hash"] = catalogue.UNAPPROVED
            if "pin" in change.fields and edit.id == record.commit.memory_id:
                state["pinned"] = (change.fields["pin"] == "pin") != (change.op == "revert")
        conn.execute(update(memories).filter_by(**place).values(state))


def _columns(change: Change) -> dict[str, object]:
    fields = change.fields
    held: dict[str, object] = {"owner": fields.get("profile", ""), "said_on": change.date}
    held |= {name: fields.get(name, "") for name in ("cron_job", "valid_until")}
    # Own wording and edits pass no extractor. "Monday through Friday" is no end, but a date is.
    with suppress(ValueError):
        said = date.fromisoformat(change.date)
        end = dates.until("" if change.store.profile else change.text, said)
        named = dates.find(change.text, said) if end and end >= said else ()
        if any(m.day == end and m.kind in ("full", "yearless") for m in named):
            held["valid_until"] = str(end)
    held |= {name: name in fields for name in ("pinned", "shared")}
    return held | {"moved": "moved_from" in fields}


def head(conn: Connection) -> tuple[int, str]:
    """The number and hash of the last entry."""
    last = conn.execute(select(ledger.c.seq, ledger.c.hash).order_by(ledger.c.seq.desc()).limit(1))
    seq, link = last.first() or (0, "")
    return seq, link


def entries(conn: Connection, **equal: object) -> list[Entry]:
    """The entries whose columns have these values, oldest first."""
    query = _WITH_TEXTS.where(*(ledger.c[name] == value for name, value in equal.items()))
    return [_entry(row) for row in conn.execute(query)]


def record_in(body: str) -> Record:
    return codec.load(Record, json.loads(body))


def verify(conn: Connection) -> list[str]:
    """What is wrong with the chain, in order."""
    found: list[str] = []
    previous, expected = "", 1
    for row in conn.execute(_WITH_TEXTS):
        if row.seq != expected or row.previous != previous:
            found.append(f"ledger entry {row.seq} does not follow the entry before it")
        if row.hash != _link(row._asdict()):
            found.append(f"ledger entry {row.seq} was altered")
        if row.body is not None and row.text_hash != digest(row.salt + row.body):
            found.append(f"the text of ledger entry {row.seq} was altered")
        previous, expected = row.hash, row.seq + 1
    return found


def is_sound(entry: dict[str, Any], text: dict[str, Any] | None) -> bool:
    """Whether a copy of an entry's two rows is as it was written."""
    is_same = text is None or entry["text_hash"] == digest(text["salt"] + text["body"])
    return bool(is_same and entry["hash"] == _link(entry))


# Listed, not read from the table: a column added later must not change old hashes.
_CHAINED = (
    *("seq", "key", "at", "op", "store", "profile", "memory_id", "proposal_id", "approved_by"),
    *("approved_at", "approval_message", "before_hash", "after_hash", "text_hash", "previous"),
)


def _hash(content: str | None) -> str:
    return "" if content is None else digest(content)


def _link(row: dict[str, Any]) -> str:
    return digest(json.dumps([row[name] for name in _CHAINED]))


def _entry(row: Row[Any]) -> Entry:
    built = {"store": StoreRef(row.store, row.profile), "record": row.body and record_in(row.body)}
    values: dict[str, Any] = row._asdict() | built
    return Entry(**{name: values[name] for name in Entry.__dataclass_fields__})
