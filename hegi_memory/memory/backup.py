"""Full backups: `state.db` and the embedded forest, as they were at one ledger entry."""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, select
from sqlalchemy.exc import DatabaseError

from hegi_memory.db import migrate
from hegi_memory.db.database import Database, driver_of
from hegi_memory.db.schema import ledger as ledger_table
from hegi_memory.db.schema import metadata
from hegi_memory.errors import PermanentError, describe
from hegi_memory.home import Home
from hegi_memory.memory import increments, ledger
from hegi_memory.model.phrases import Phrase
from hegi_memory.records import notices
from hegi_memory.runtime import Runtime
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.util.files import private_dir, private_file, sync_dir, write_atomic

FORMAT = 1
BEFORE_RESTORE = "-before-restore"
_UNFINISHED = ".unfinished"
_ROTTED = Phrase(
    "{count} of HEGI's backups had become damaged. A new one was made and checked. "
    "Check the disk that holds {folder}.",
    "HEGI의 백업 {count}개가 손상되어 있었습니다. 새 백업을 만들고 검사했습니다. "
    "{folder} 폴더가 있는 디스크를 점검해 주세요.",
)


@dataclass(frozen=True, slots=True)
class Backup:
    path: Path
    format: int
    created_at: float
    seq: int
    hash: str


def folders(home: Home) -> list[Path]:
    """Oldest first, with the copies that a restore saved."""
    return sorted(path for path in home.backups.glob("full-*") if path.is_dir())


def listed(home: Home) -> list[Backup]:
    """Those that can be restored, oldest first."""
    found = []
    for path in folders(home):
        with suppress(OSError, ValueError, KeyError, TypeError):
            facts = json.loads((path / "manifest.json").read_bytes())
            names = ("format", "created_at", "seq", "hash")
            found.append(Backup(path, *(facts[name] for name in names)))
    return found


def regular(home: Home) -> list[Backup]:
    return [backup for backup in listed(home) if not backup.path.name.endswith(BEFORE_RESTORE)]


def dropped(home: Home, entries: Sequence[ledger.Entry]) -> list[ledger.Entry]:
    """What a restore went back past: it is not among `entries`, but its words are still kept."""
    found: dict[str, ledger.Entry] = {}
    for saved in (made.path for made in listed(home) if made.path.name.endswith(BEFORE_RESTORE)):
        with suppress(DatabaseError), Database(saved / "state.db", readonly=True).read() as conn:
            found |= {entry.key: entry for entry in ledger.entries(conn)}
    known = {entry.key for entry in entries}
    return [entry for key, entry in found.items() if key not in known]


def damaged(home: Home) -> dict[Path, str]:
    """The regular backups that could not be restored, oldest first, each with the reason."""
    heads = {backup.path: (backup.seq, backup.hash) for backup in regular(home)}
    found = {
        path: _harm(path, heads[path]) if path in heads else "its manifest cannot be read"
        for path in folders(home)
        if not path.name.endswith(BEFORE_RESTORE)
    }
    return {path: why for path, why in found.items() if why}


def _harm(folder: Path, head: tuple[int, str]) -> str:
    """Bytes that were checked as they were saved need only be the same. A purge changes them."""
    with suppress(OSError):
        if json.loads((folder / "manifest.json").read_bytes()).get("seal") == _seal(folder, head):
            return ""
    return damage(folder / "state.db", head)


def _seal(folder: Path, head: tuple[int, str]) -> str:
    with (folder / "state.db").open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha256(repr(head).encode())).hexdigest()


def missing_from_ledger(rt: Runtime) -> str:
    return missing_from(rt.home, rt.db)


def missing_from(home: Home, db: Database | None) -> str:
    """A chain cannot show that its end was cut off, or that it began anew. Its backups can."""
    ends = [(backup.seq, backup.hash) for backup in regular(home)[-1:] if backup.seq]
    ends += increments.names(home)
    links: dict[int, str] = {}
    if db:
        with db.read() as conn:
            chain = select(ledger_table.c.seq, ledger_table.c.hash)
            chain = chain.where(ledger_table.c.seq >= min(ends, default=(0,))[0])
            links = {row.seq: row.hash for row in conn.execute(chain)}
    lost = [seq for seq, link in ends if not links.get(seq, "").startswith(link)]
    if not lost:
        return ""
    return (
        f"the backups hold ledger entry {max(lost)}, and {home.state} does not. Run "
        f"`hegi restore`; to start afresh instead, move {home.backups} away"
    )


def take(rt: Runtime) -> Path:
    """Only the worker may call it, so that nothing is committed meanwhile."""
    folder = Folder(rt.home, rt.config) if rt.forest.name == "embedded" else None
    # Backing up a loss would, in a week, push the last good copy out.
    if harm := damage(rt.home.state):
        raise PermanentError(
            f"no backup was made: {rt.home.state} is damaged ({harm}). Stop the gateway, and "
            "run `hegi restore`"
        )
    if gap := missing_from_ledger(rt):
        raise PermanentError(f"no backup was made: {gap}")
    if folder:
        folder.check()
    with rt.db.read() as conn:
        head = ledger.head(conn)
    made = save(rt.home, folder.root if folder else None, head, rt.clock())
    if rotten := damaged(rt.home):
        if made in rotten:
            raise PermanentError(f"the new backup {made} is damaged ({rotten[made]})")
        with rt.db.write() as conn:
            told = {"count": len(rotten), "folder": rt.home.backups}
            notices.alert(rt, conn, f"damaged:{max(rotten).name}", _ROTTED, **told)
        for path in rotten:
            shutil.rmtree(path)
    prune(rt.home, rt.config.retention.backups)
    return made


def save(
    home: Home, forest: Path | None, head: tuple[int, str] | None, now: float, suffix: str = ""
) -> Path:
    """With no `head`, the state is not a readable database, and is kept as the bytes it is."""
    work = home.backups / _UNFINISHED
    shutil.rmtree(work, ignore_errors=True)
    private_dir(work)
    try:
        if forest and forest.is_dir():
            earlier = folders(home)
            copy_tree(forest, work / "forest", earlier[-1] / "forest" if earlier else None)
        if head is None:
            for file in home.data.glob(f"{home.state.name}*"):
                shutil.copy2(file, work)
        else:
            copy_database(home.state, work / "state.db")
            if harm := damage(work / "state.db", head):
                raise PermanentError(f"no backup was made: its copy came out damaged ({harm})")
            facts = {"format": FORMAT, "created_at": now, "seq": head[0], "hash": head[1]}
            write_atomic(work / "manifest.json", json.dumps(facts | {"seal": _seal(work, head)}))
        made = work.rename(_unused_name(home, now, suffix))
    except BaseException:
        shutil.rmtree(work, ignore_errors=True)
        raise
    sync_dir(home.backups)
    return made


def prune(home: Home, keep: int) -> None:
    for is_saved in (True, False):
        alike = [path for path in folders(home) if path.name.endswith(BEFORE_RESTORE) == is_saved]
        for path in alike[:-keep]:
            shutil.rmtree(path)
    for oldest in regular(home)[:1]:
        increments.drop_through(home, oldest.seq)


def copy_database(source: Path, target: Path) -> None:
    """Through SQLite: opening a live database as a file would drop this process's locks on it."""
    is_new = not target.exists()
    with (
        closing(sqlite3.connect(source)) as old,
        closing(sqlite3.connect(private_file(target))) as new,
    ):
        old.backup(new)
        if is_new:
            new.execute("PRAGMA journal_mode = DELETE")


def copy_tree(source: Path, target: Path, earlier: Path | None = None) -> None:
    """The forest's own files. One that is unchanged since `earlier` is shared with that copy."""
    for folder, names, files in os.walk(source):
        names[:] = [name for name in names if name != ".git"]
        inside = Path(folder).relative_to(source)
        private_dir(target / inside)
        for name in files:
            file, copy = Path(folder, name), target / inside / name
            if file.is_symlink() or not file.is_file():
                continue
            if not (earlier and _linked(file, earlier / inside / name, copy)):
                shutil.copy2(file, copy)
                copy.chmod(copy.stat().st_mode | 0o200)  # a restore works on its copy


def _linked(file: Path, earlier: Path, copy: Path) -> bool:
    with suppress(OSError):
        # Not by size and time: a file that rotted there would pass into every later backup.
        if file.read_bytes() == earlier.read_bytes():
            os.link(earlier, copy)
            return True
    return False


def _unused_name(home: Home, now: float, suffix: str) -> Path:
    """Numbered, so that the order holds when the clock does not."""
    numbers = [name for path in folders(home) if (name := path.name.split("-")[1]).isdigit()]
    day = datetime.fromtimestamp(now, UTC).strftime("%Y%m%dT%H%MZ")
    return home.backups / f"full-{max(map(int, numbers), default=0) + 1:05}-{day}{suffix}"


_WIPED = "\0" * 16
# Even a reader writes, beside the file. That it cannot says nothing about the file itself.
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_SHM", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_TRUNCATE")


def damage(path: Path, head: tuple[int, str] | None = None, *, dry: bool = False) -> str:
    """The first thing that is wrong with it, or nothing. Its ledger must end at `head`."""
    try:
        with Database(path, readonly=True, dry=dry).read() as conn:
            if conn.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
                return "it fails SQLite's integrity check"
            tables = migrate.table_names(conn) & metadata.tables.keys()
            if migrate.state_of(conn) == "newer" or not (head or "ledger" in tables):
                return ""
            faults = [f"a row of `{name}` is garbled" for name in tables if _is_garbled(conn, name)]
            if faults := faults or ledger.verify(conn):
                return min(faults)
            return "its ledger is cut short" if head and ledger.head(conn) != head else ""
    except (DatabaseError, sqlite3.Error) as error:
        code = getattr(getattr(error, "orig", error), "sqlite_errorname", "")
        if "locked" in str(error) or code.startswith(_NO_ROOM):
            raise
        return describe(error)
    except UnicodeDecodeError:  # SQLite's own message quotes the damaged schema
        return "its schema is garbled"


def _is_garbled(conn: Connection, table: str) -> bool:
    """SQLite checks how pages hang together, but not what the last page of a long value holds."""
    db = driver_of(conn)
    is_json = [column[2] == "JSON" for column in db.execute(f"PRAGMA table_info({table})")]
    try:
        for row in db.execute(f"SELECT * FROM {table}"):
            for value, must_parse in zip(row, is_json, strict=True):
                if isinstance(value, str):
                    if _WIPED in value:
                        return True
                    if must_parse:
                        json.loads(value)
    except (ValueError, sqlite3.OperationalError):  # no JSON, or no UTF-8
        return True
    return False
