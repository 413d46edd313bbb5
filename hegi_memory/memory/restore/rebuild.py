"""Builds the restored state in a scratch home, and only then puts it in place."""

import filecmp
import json
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, func, select

from hegi_memory.config import Config
from hegi_memory.db import marks, migrate
from hegi_memory.db.database import Database
from hegi_memory.db.schema import meetings, memories, reports
from hegi_memory.errors import HegiError, InputError
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.jobs import heartbeat
from hegi_memory.memory import backup, increments, ledger
from hegi_memory.memory.backup import Backup
from hegi_memory.memory.restore import history, settle
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.stores.forest.reader import Reader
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
    damaged: list[str] = field(default_factory=list)
    """Backups that were passed over."""


def restore(home: Home, config: Config, name: str | None, *, apply: bool) -> Restored:
    """With `apply`, the caller holds `daemon.lock`. Killed half-way, it can be run again."""
    damaged, dry = backup.damaged(home), heartbeat.is_absent(home)
    base, now = _choose(home, name, damaged), time.time()
    newer = [path for path in damaged if not name and (base is None or path > base.path)]
    result = Restored(backup=base.path.name if base else "", damaged=[path.name for path in newer])
    with tempfile.TemporaryDirectory(prefix="hegi-") as folder:
        scratch = Home(Path(folder).resolve())
        with _current(home, dry) as current, _unpacked(base, scratch) as conn:
            head = ledger.head(current) if current else None
            # Damage is mostly to one page, and leaves the ledger in such a file readable.
            copies = [*history.read(home.state, dry=dry), *increments.load(home)]
            copies += (copy for path in reversed(newer) for copy in history.read(path / "state.db"))
            later = history.since(conn, copies)
            forest = Folder(scratch, Config())
            lost = later if name else history.replay(conn, forest, later)
            # What the backups show to have been committed, whether or not it can still be read.
            ends = [made.seq for made in backup.regular(home) if made.path in newer]
            last = max([0, *ends, *(seq for seq, _ in increments.names(home))])
            if base is None and newer and ledger.head(conn)[0] < max(last, 1):
                raise HegiError(
                    f"every backup in {home.backups} is damaged, and no copy of the ledger is "
                    "whole. Put a sound backup there; the forest's files are untouched"
                )
            result.replayed = len(later) - len(lost)
            result.removals_kept = kept = history.keep_removals(conn, forest, lost, now)
            # A purge has reached the backup too, so it is not lost.
            gone = (one for one in lost if one.text or one.entry["op"] != "remove")
            result.lost = [one.describe() for one in gone if one.entry["memory_id"] not in kept]
            readable = {copy["entry"]["seq"] for copy in copies}
            unread = sorted(set(range(ledger.head(conn)[0] + 1, last + 1)) - readable)
            result.lost += [f"ledger entry {seq}, whose backup is damaged" for seq in unread]
            if current:
                settle.carry_over(conn, current)
            carried_out = {entry.entry["proposal_id"] for entry in later}
            result.in_doubt = settle.stop_jobs(conn, carried_out, now)
            result.superseded = settle.settle_proposals(conn, kept, now)
            marks.put(conn, "reported_until", _last_report(home, config, conn, now))
            marks.put(conn, "reported_spans", _reported_spans(home, config, conn))
            result.memories = conn.scalar(select(func.count()).where(memories.c.live)) or 0
            restored_head = ledger.head(conn)
            increments.note_saved(conn, restored_head[0])
        live = Folder(home, config) if config.memory.store == "embedded" else None
        # Only going back takes away what came later. A commit that cannot be chained stays there.
        edited = _edited(entry for entry in later if name or entry not in lost)
        ours = history.put_right(scratch, live, lost) if live else set()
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
            # Those of a history that was just left. Any others serve the older backups.
            if (lost or unread or name) and increments.folder(home).exists():
                increments.folder(home).rename(saved / "changes")
            if root:  # a turn searches the index as it finds it
                reader = Reader(Setup(home, config), history.FOREST.name, root)
                with closing(reader), suppress(HegiError):
                    reader.sync()
    return result


def _choose(home: Home, name: str | None, damaged: Collection[Path]) -> Backup | None:
    if name is None:
        if not (backup.regular(home) or damaged or increments.names(home)):
            raise HegiError(f"there is no backup in {home.backups}")
        return next((b for b in reversed(backup.regular(home)) if b.path not in damaged), None)
    known = {found.path.name: found for found in backup.listed(home)}
    if (base := known.get(Path(name).name)) is None:
        raise InputError(f"there is no backup {name}; there are: {', '.join(known) or 'none'}")
    if harm := backup.damage(base.path / "state.db", (base.seq, base.hash)):
        raise HegiError(f"{base.path} is damaged ({harm}); name another, or leave out --backup")
    return base


@contextmanager
def _current(home: Home, dry: bool) -> Iterator[Connection | None]:
    """The state as it is, or None if it is gone or damaged."""
    is_sound = home.state.exists() and not backup.damage(home.state, dry=dry)
    if is_sound and migrate.require_usable(home.state, dry=dry) == "current":
        with Database(home.state, readonly=True, dry=dry).read() as conn:
            yield conn
    else:
        yield None


@contextmanager
def _unpacked(base: Backup | None, scratch: Home) -> Iterator[Connection]:
    """A transaction on an upgraded copy of the backup."""
    private_dir(scratch.data)
    if base:
        if base.format > backup.FORMAT or migrate.inspect(base.path / "state.db") == "newer":
            raise HegiError(f"{base.path} is from a newer release; upgrade hegi-memory")
        shutil.copyfile(base.path / "state.db", scratch.state)  # not a read-only mode too
        if (base.path / "forest").is_dir():
            backup.copy_tree(base.path / "forest", scratch.forest)
    with closing(Database(scratch.state)) as db, db.write() as conn:
        migrate.upgrade(conn)
        yield conn


def _last_report(home: Home, config: Config, conn: Connection, now: float) -> float:
    """The archive outlives a lost database, and tells up to when meetings were reported."""
    archived = (path.stat().st_mtime for path in config.archive_folder(home).rglob("*.*"))
    filed = conn.scalars(select(reports.c.created_at).filter_by(kind="meeting"))
    return max((at for at in (*filed, *archived) if at <= now), default=0)


def _reported_spans(home: Home, config: Config, conn: Connection) -> list[list[float]]:
    """The archived meetings that the backup lacks, by their messages' times and not our clock."""
    known, spans = set(conn.scalars(select(meetings.c.id).filter_by(state="reported"))), []
    for path in config.archive_folder(home).glob("*/*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            held = json.loads(path.read_bytes())
            if held["meeting_id"] not in known or held["revision"] > 1:
                ends = (held["started_at"], held["ended_at"])
                spans.append([datetime.fromisoformat(at).timestamp() for at in ends])
    return spans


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
