"""A backup copies the forest as it finds it. Only the ledger knows what was approved."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from sqlalchemy import select

from hegi_memory.config import Config
from hegi_memory.db.database import Database
from hegi_memory.db.tables.ledger import memories
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.memory import ledger
from hegi_memory.memory.restore.history import FOREST, Later
from hegi_memory.model.memory import Edit, Memory
from hegi_memory.stores.forest import document
from hegi_memory.stores.forest.folder import Folder
from hegi_memory.stores.forest.reader import Reader, content_of
from hegi_memory.util.files import private_dir
from hegi_memory.util.text import digest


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
