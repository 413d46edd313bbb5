"""Keeps a copy of the archived minutes under `archive.nas_root`, whenever that is there."""

import errno
import os
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.errors import HegiError, TransientError, describe
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.model.orders import Order
from hegi_memory.records import problems
from hegi_memory.report import archive
from hegi_memory.runtime import Runtime
from hegi_memory.util import mounts
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.deadline import Deadline
from hegi_memory.util.files import stamp
from hegi_memory.util.text import digest

_NAME = "nas"
_PATIENCE_SECONDS = 20
# After this long the worker sees to other things, and comes back for the rest.
_TURN_SECONDS = 2
# Where Linux and macOS keep their mount points.
_FOR_DRIVES = ("/mnt", "/media", "/Volumes")


class _Copy(Order, kind=_NAME):
    """Copy what the NAS lacks."""


def request(rt: Runtime, conn: Connection, for_request: str | None = None) -> None:
    """Copy soon, without waiting for the next poll."""
    if _root(rt):
        queue.enqueue(conn, _Copy(), rt.clock(), for_request)


def catch_up(rt: Runtime) -> bool:
    """Copy what the NAS lacks. True means that there is more."""
    root, local = _root(rt), archive.folder(rt)
    waiting = _minutes(local) if root else []
    if root is None or not waiting:
        return False
    with rt.db.read() as conn:
        known = marks.get(conn, _NAME, {})
    try:
        reached = _deadline(root).call(partial(_copy_all, local, waiting, root, known))
    except OSError as error:
        cause = error.strerror or describe(error)
        raise TransientError(
            f"minutes wait to be copied to {root} (`archive.nas_root`): {cause}"
        ) from None
    if reached != known:
        with rt.db.write() as conn:
            marks.put(conn, _NAME, reached)
    return bool(reached["copied"] != len(waiting))


def _root(rt: Runtime) -> Path | None:
    return rt.config.archive.nas_root if rt.config.archive.sync_when_available else None


@cache
def _deadline(root: Path) -> Deadline:
    """A share whose server has gone blocks every call, even a `stat`."""
    return Deadline(f"{root} (`archive.nas_root`)", _PATIENCE_SECONDS)


def _minutes(local: Path) -> list[Path]:
    found = (path.relative_to(local) for end in ("md", "json") for path in local.rglob(f"*.{end}"))
    return sorted(path for path in found if path.parts[0] != archive.PRIVATE)


def _require_mounted(root: Path, local: Path, known: dict[str, Any]) -> dict[str, Any]:
    """A mount point stays a folder when its share is away. Returns what to know it by next time."""
    status, real = root.stat(), root.resolve()
    known = known if known.get("root", str(root)) == str(root) else {}
    if point := mounts.absent(real, *map(Path, known.get("mounts", ()))):
        advice = "Mount it, or name another folder"
        raise OSError(errno.ENODEV, f"nothing is mounted at {point}. {advice}")
    point, folder = mounts.point_of(real), [status.st_dev, status.st_ino]
    is_apart = point not in (Path("/"), mounts.point_of(local.resolve()))
    is_suspect = known.get("copied") or any(map(real.is_relative_to, _FOR_DRIVES))
    if is_suspect and not (is_apart or known.get("folder") == folder or any(root.iterdir())):
        advice = "Mount it; if it is meant as a plain folder, put any file in it"
        raise OSError(errno.ENODEV, f"it is empty, like a share that is not mounted. {advice}")
    return {"root": str(root), "mounts": [str(point)] * is_apart, "folder": folder}


def _copy_all(local: Path, names: list[Path], root: Path, known: dict[str, Any]) -> dict[str, Any]:
    """Starts over when the archive has changed, or another volume is mounted at `root`."""
    place = _require_mounted(root, local, known)
    listing = [(str(name), stamp(local / name)) for name in names]
    state = digest(repr((str(root), *place["folder"], listing)))
    copied = known["copied"] if known.get("state") == state else 0
    if copied and not (root / names[copied - 1]).exists():
        copied = 0
    until = time.monotonic() + _TURN_SECONDS
    for name in names[copied:]:
        if _is_behind(root / name, local / name):
            _require_mounted(root, local, {**place, "copied": True})
            _copy(local / name, root, name)
        copied += 1
        if time.monotonic() > until:
            break
    return {**place, "state": state, "copied": copied}


def _is_behind(copy: Path, source: Path) -> bool:
    """A copy that someone edited later is theirs. Only a purge makes the original newer."""
    try:
        theirs, ours = copy.stat(), source.stat()
    except FileNotFoundError:
        return source.exists()
    if theirs.st_size == ours.st_size and theirs.st_mtime >= ours.st_mtime:
        return False
    kept, wanted = copy.read_bytes(), source.read_bytes()
    return kept != wanted and (theirs.st_mtime < ours.st_mtime or wanted.startswith(kept))


def _copy(source: Path, root: Path, name: Path) -> None:
    # One level at a time: if `root` goes meanwhile, this fails instead of making it anew.
    for parent in reversed(name.parents[:-1]):
        (root / parent).mkdir(exist_ok=True)
    # Not `write_atomic`: shares refuse its chmod, and the lab is meant to read these.
    unfinished = (root / name).with_name(f".{name.name}.part")
    crashpoint("nas.copy.before")
    with unfinished.open("wb") as file:
        file.write(source.read_bytes())
        file.flush()
        os.fsync(file.fileno())
    crashpoint("nas.copy.after")
    unfinished.replace(root / name)


def _job(rt: Runtime, run: Run[_Copy]) -> None:
    """A NAS that is away is no dead letter: the duty goes on trying."""
    try:
        catch_up(rt)
    except HegiError as error:
        problems.report(rt, _NAME, describe(error))


SERVICE = Service[Runtime](workflows=[Workflow(_Copy, _job)], duties=[Duty(_NAME, catch_up)])
