"""Builds the restored state in a scratch home, and only then puts it in place."""

import filecmp
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DatabaseError

from hegi_memory.config import Config
from hegi_memory.db import marks, migrate
from hegi_memory.db.database import Database
from hegi_memory.db.tables.ledger import memories
from hegi_memory.db.tables.proposals import reports
from hegi_memory.errors import HegiError, InputError
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat
from hegi_memory.ops import backup
from hegi_memory.ops.backup import Backup
from hegi_memory.ops.restore import history, settle
from hegi_memory.records import increments, ledger
from hegi_memory.stores.forest.folder import Folder
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.files import private_dir, write_atomic


@dataclass
class Restored:
    backup: str = ""
    """Empty if there was no full backup, only those of single commits."""
    memories: int = 0
    replayed: int = 0
    lost: list[str] = field(default_factory=list)
    overwritten: list[str] = field(default_factory=list)
    """Files of the forest that go back to what was approved."""
    removals_kept: list[str] = field(default_factory=list)
    in_doubt: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)
    saved: str = ""
    """Where the state before the restore is."""


def restore(home: Home, config: Config, name: str | None, *, apply: bool) -> Restored:
    """With `apply`, the caller holds `daemon.lock`. Killed half-way, it can be run again."""
    base, now = _choose(home, name), time.time()
    result = Restored(backup=base.path.name if base else "")
    with tempfile.TemporaryDirectory(prefix="hegi-") as folder:
        scratch = Home(Path(folder).resolve())
        with _current(home) as current, _unpacked(base, scratch) as conn:
            head = ledger.head(current) if current else None
            copies = [*(history.read(current) if current else ()), *increments.load(home)]
            later = history.since(conn, copies)
            forest = Folder(scratch, Config())
            lost = later if name else history.replay(conn, forest, later)
            result.replayed = len(later) - len(lost)
            result.removals_kept = history.keep_removals(conn, forest, lost, now)
            result.lost = [
                entry.describe()
                for entry in lost
                if entry.entry["memory_id"] not in result.removals_kept
            ]
            if current:
                settle.carry_over(conn, current)
            carried_out = {entry.entry["proposal_id"] for entry in later}
            result.in_doubt = settle.stop_jobs(conn, carried_out, now)
            result.superseded = settle.settle_proposals(conn, result.removals_kept, now)
            marks.put(conn, "reported_until", _last_report(home, config, conn))
            result.memories = conn.scalar(select(func.count()).where(memories.c.live)) or 0
            restored_head = ledger.head(conn)
            increments.note_saved(conn, restored_head[0])
            ours = set(conn.scalars(select(memories.c.path).filter_by(store="embedded")))
        live = Folder(home, config) if config.memory.store == "embedded" else None
        # Only going back takes away what came later. A commit that cannot be chained stays there.
        edited = _edited(entry for entry in later if name or entry not in lost)
        files = _to_install(scratch.forest, live, ours | edited) if live else []
        result.overwritten = [path for path in files if live and live.file(path).exists()]
        if apply:
            root = live.root if live else None
            if root and not root.parent.is_dir():
                raise HegiError(f"{root.parent}, where the forest should be, is not there")
            saved = backup.save(home, root, head, now, backup.BEFORE_RESTORE)
            result.saved = str(saved)
            if live:
                _install_forest(scratch.forest, live, files, edited)
            crashpoint("restore.forest.after")
            _install_state(scratch.state, home, is_readable=head is not None)
            crashpoint("restore.state.after")
            backup.save(home, root, restored_head, now)
            # They belong to the history that was just left, or are in the new backup.
            with suppress(FileNotFoundError):
                increments.folder(home).rename(saved / "changes")
    return result


def _choose(home: Home, name: str | None) -> Backup | None:
    if name is None:
        if not (backup.regular(home) or increments.names(home)):
            raise HegiError(f"there is no backup in {home.backups}")
        return next(reversed(backup.regular(home)), None)
    known = {found.path.name: found for found in backup.listed(home)}
    if Path(name).name not in known:
        raise InputError(f"there is no backup {name}; there are: {', '.join(known) or 'none'}")
    return known[Path(name).name]


@contextmanager
def _current(home: Home) -> Iterator[Connection | None]:
    """The state as it is, or None if it is gone or damaged."""
    with ExitStack() as stack:
        conn = None
        with suppress(DatabaseError):
            if home.state.exists():
                db = Database(home.state, readonly=True, dry=heartbeat.is_absent(home))
                found = stack.enter_context(db.read())
                if found.exec_driver_sql("PRAGMA quick_check").scalar() == "ok":
                    conn = found
        if conn and migrate.state_of(conn) != "current":
            migrate.require_usable(home.state)
            conn = None
        yield conn


@contextmanager
def _unpacked(base: Backup | None, scratch: Home) -> Iterator[Connection]:
    """A transaction on a checked and upgraded copy of the backup."""
    private_dir(scratch.data)
    if base:
        _require_sound(base)
        shutil.copy(base.path / "state.db", scratch.state)
        if (base.path / "forest").is_dir():
            backup.copy_tree(base.path / "forest", scratch.forest)
    db = Database(scratch.state)
    try:
        with db.write() as conn:
            migrate.upgrade(conn)
            yield conn
    finally:
        db.close()


def _require_sound(base: Backup) -> None:
    try:
        with Database(base.path / "state.db", readonly=True).read() as conn:
            if base.format > backup.FORMAT or migrate.state_of(conn) == "newer":
                raise HegiError(f"{base.path} is from a newer release; upgrade hegi-memory")
            checked = conn.exec_driver_sql("PRAGMA integrity_check").scalars()
            faults = [line for line in checked if line != "ok"] or ledger.verify(conn)
    except (DatabaseError, sqlite3.Error) as error:
        faults = [str(getattr(error, "orig", error))]
    if faults:
        raise HegiError(f"{base.path} is damaged ({faults[0]}); name another with --backup")


def _last_report(home: Home, config: Config, conn: Connection) -> float:
    """The archive outlives a lost database, and tells up to when meetings were reported."""
    archived = config.archive_folder(home).rglob("*.*")
    filed = conn.scalar(select(func.max(reports.c.created_at)).filter_by(kind="meeting"))
    return max([filed or 0, *(path.stat().st_mtime for path in archived)])


def _edited(entries: Iterable[history.Later]) -> set[str]:
    return {edit.path for later in entries for edit in later.edits if edit.before != edit.after}


def _to_install(built: Path, live: Folder, ours: set[str]) -> list[str]:
    """A file that the ledger does not know is someone's own, and comes back only if it is gone."""
    found = []
    for path in sorted(file.relative_to(built).as_posix() for file in built.rglob("*")):
        source, file = built / path, live.file(path)
        if source.is_file() and (
            not file.is_file() or (path in ours and not filecmp.cmp(source, file, shallow=False))
        ):
            found.append(path)
    return found


def _install_forest(built: Path, live: Folder, files: list[str], edited: set[str]) -> None:
    for path in files:
        private_dir(live.file(path).parent)
        write_atomic(live.file(path), (built / path).read_bytes())
    for path in edited:
        if not (built / path).exists():
            live.file(path).unlink(missing_ok=True)
    live.create()


def _install_state(built: Path, home: Home, *, is_readable: bool) -> None:
    if not is_readable:
        for file in home.data.glob(f"{home.state.name}*"):
            file.unlink()
    backup.copy_database(built, home.state)
