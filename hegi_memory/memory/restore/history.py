"""What happened after a backup was made, as far as that can still be read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import DatabaseError

from hegi_memory.db.database import Database
from hegi_memory.db.tables.ledger import ledger as ledger_table
from hegi_memory.db.tables.ledger import ledger_texts, memories
from hegi_memory.memory import ledger
from hegi_memory.memory.ledger import Record
from hegi_memory.model.memory import Change, Commit, Draft, Edit, Memory, Provenance, StoreRef
from hegi_memory.stores.forest.folder import Folder
from hegi_memory.util.text import digest, one_line

FOREST = StoreRef("embedded")


@dataclass(frozen=True)
class Later:
    """One ledger entry that the backup lacks: its two rows."""

    entry: dict[str, Any]
    text: dict[str, Any] | None

    @property
    def record(self) -> Record | None:
        return ledger.record_in(self.text["body"]) if self.text else None

    @property
    def edits(self) -> Sequence[Edit]:
        """Those in the embedded forest, the only store that a restore touches."""
        record = self.record
        return record.commit.edits if record and self.entry["store"] == FOREST.name else ()

    def describe(self) -> str:
        record, entry = self.record, self.entry
        text = f": {one_line(record.draft.change.text, 200)}" if record else ""
        return f"{entry['op']} of {entry['memory_id']} in {entry['store']}{text.rstrip(': ')}"


def read(path: Path, *, dry: bool = False) -> list[dict[str, Any]]:
    """A database's ledger in the form of `records.increments`, as far as damage has spared it."""
    found = []
    db = Database(path, readonly=True, dry=dry)
    with suppress(DatabaseError, UnicodeDecodeError), db.read() as conn:
        for entry in conn.execute(select(ledger_table).order_by("seq")):
            with suppress(DatabaseError, TypeError):
                row = conn.execute(select(ledger_texts).filter_by(seq=entry.seq)).first()
                text = row._asdict() if row else None
                if ledger.is_sound(entry._asdict(), text):
                    found.append({"entry": entry._asdict(), "text": text})
    return found


def since(conn: Connection, copies: Sequence[dict[str, Any]]) -> list[Later]:
    """The entries among `copies` that this ledger lacks, oldest first, each once."""
    known = set(conn.scalars(select(ledger_table.c.hash)))
    found: dict[str, Later] = {}
    for copy in copies:
        if copy["entry"]["hash"] not in known:
            found.setdefault(copy["entry"]["hash"], Later(copy["entry"], copy["text"]))
    return sorted(found.values(), key=lambda later: (later.entry["seq"], later.entry["at"]))


def replay(conn: Connection, forest: Folder | None, entries: Sequence[Later]) -> list[Later]:
    """Append the entries that continue the chain, and return the others."""
    rest = []
    for later in entries:
        if later.entry["previous"] != ledger.head(conn)[1]:
            rest.append(later)
            continue
        conn.execute(insert(ledger_table), later.entry)
        if later.text and (record := later.record):
            conn.execute(insert(ledger_texts).prefix_with("OR REPLACE"), later.text)
            ledger.project(conn, later.entry["seq"], record)
        elif later.entry["op"] == "remove":  # purged
            _erase(conn, forest, later.entry["memory_id"])
        if forest and (edits := later.edits):
            forest.apply(edits)
    return rest


def keep_removals(conn: Connection, forest: Folder, lost: Sequence[Later], now: float) -> list[str]:
    """Take out again what was undone or forgotten since, under the approval that did it."""
    removals: dict[str, Later | None] = {}
    for later in lost:
        entry = later.entry
        if entry["op"] in ("remove", "revert") and entry["store"] == FOREST.name:
            if later.text is None:
                removals[entry["memory_id"]] = later
            for edit in later.edits:
                is_back = edit.live and edit.after is not None
                removals[edit.id] = None if is_back else later
    kept = []
    for memory_id, later_or_none in removals.items():
        row = ledger.standing(conn, FOREST, memory_id)
        if later_or_none and row is not None and row.live:
            _remove(conn, forest, Memory(memory_id, "", row.hash, row.path), later_or_none, now)
            kept.append(memory_id)
    return kept


def _remove(conn: Connection, forest: Folder, memory: Memory, later: Later, now: float) -> None:
    entry = later.entry
    approval = (entry["approved_by"], entry["approved_at"], entry["approval_message"])
    why = Provenance(entry["proposal_id"], "", "edit", *approval)
    key = f"{entry['key']}-kept-{digest(memory.id)[:8]}"
    # The text stays out of the entry, since the removal may have been a purge.
    edit = Edit(memory.id, memory.path, None, None)
    draft = Draft(key, Change(FOREST, "remove", targets=(memory,)), why)
    forest.apply([edit])
    ledger.append(conn, draft, Commit(key, memory.id, memory.path, (edit,)), now)


def _erase(conn: Connection, forest: Folder | None, memory_id: str) -> None:
    row = ledger.standing(conn, FOREST, memory_id)
    if row is not None:
        if forest:
            forest.file(row.path).unlink(missing_ok=True)
        changed = update(memories).filter_by(store=FOREST.name, id=memory_id)
        conn.execute(changed.values(live=False, hash=""))
