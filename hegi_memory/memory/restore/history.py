"""What happened after a backup was made, as far as that can still be read."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import DatabaseError

from hegi_memory.config import Config
from hegi_memory.db.database import Database
from hegi_memory.db.schema import ledger as ledger_table
from hegi_memory.db.schema import ledger_texts, memories
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.memory import catalogue, ledger
from hegi_memory.memory.ledger import Record
from hegi_memory.model.memory import Change, Commit, Draft, Edit, Memory, Provenance, StoreRef
from hegi_memory.stores.forest import document
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.stores.forest.reader import Reader, content_of
from hegi_memory.util.files import private_dir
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
    """A database's ledger in the form of `memory.increments`, as far as damage has spared it."""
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
    for memory_id, removal in removals.items():
        row = catalogue.of(conn).standing(FOREST, memory_id)
        if removal and row is not None and row.live:
            _remove(conn, forest, Memory(memory_id, "", row.hash, row.path), removal, now)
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
    row = catalogue.of(conn).standing(FOREST, memory_id)
    if row is not None:
        if forest:
            forest.file(row.path).unlink(missing_ok=True)
        changed = update(memories).filter_by(store=FOREST.name, id=memory_id)
        conn.execute(changed.values(live=False, hash=""))


def put_right(scratch: Home, live: Folder, lost: Iterable[Later]) -> set[str]:
    """Give each memory one file in the scratch forest. Returns the paths that are the ledger's.

    A file that still has the approved words keeps its name and its tags.
    """
    with Database(scratch.state, readonly=True).read() as conn:
        rows = conn.execute(select(memories).filter_by(store=FOREST.name)).all()
        records = [entry.record for entry in ledger.entries(conn, store=FOREST.name)]
    edits = [edit for record in records if record for edit in record.commit.edits]
    written: dict[str, dict[str, Edit]] = {}
    for edit in (*edits, *(edit for later in lost for edit in later.edits)):
        if edit.live and edit.after is not None:
            written.setdefault(edit.id, {})[digest(edit.after)] = edit
    built = Folder(scratch, Config())
    saved, present = _memories(scratch, built.root), _memories(scratch, live.root)
    owners = {row.path: row.id for row in sorted(rows, key=lambda row: row.live)}
    ids = {row.id for row in rows}
    for stray in (memory.path for memory in saved.values() if memory.id not in ids):
        if document.declared_id(content_of(built.root, stray)) in ids:  # under a former name
            built.file(stray).unlink()
    for row in rows:
        versions, copy, now = written.get(row.id, {}), saved.get(row.id), present.get(row.id)
        path = (now or copy or row).path if row.live else row.path
        if row.live:
            others = versions.keys() - {row.hash}
            kept = _intact(live, now, row.hash, others) or _intact(built, copy, row.hash, others)
            if kept:
                private_dir(built.file(path).parent)
                built.file(path).write_bytes(kept)
            elif row.hash in versions:
                built.apply([Edit(row.id, path, None, versions[row.hash].after)])
        for place in {edit.path for edit in versions.values()} | {copy.path if copy else path}:
            if place != path and owners.get(place, row.id) == row.id:
                built.file(place).unlink(missing_ok=True)
        owners.setdefault(path, row.id)
    return set(owners)


def _intact(forest: Folder, memory: Memory | None, approved: str, others: set[str]) -> bytes:
    """Its file, unless that is reworded, or is one of the ledger's `others` of it."""
    if memory is None or memory.hash != approved:
        return b""
    is_outdated = digest(content_of(forest.root, memory.path)) in others
    return b"" if is_outdated else forest.file(memory.path).read_bytes()


def _memories(scratch: Home, root: Path) -> dict[str, Memory]:
    """As a worker with the restored ledger would read this forest."""
    with closing(Reader(Setup(scratch, Config()), FOREST.name, root)) as reader:
        return {memory.id: memory for memory in reader.entries()}
