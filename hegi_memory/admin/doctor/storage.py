"""Checks of files, databases and the drive that they are on."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hegi_memory.admin.doctor.check import Check, Patient
from hegi_memory.errors import InputError
from hegi_memory.hermes import conversations, host, programs
from hegi_memory.jobs import heartbeat
from hegi_memory.util import mounts

_WSL = ("9p", "drvfs", "v9fs")
_NETWORK = ("nfs", "cifs", "smb", "afs", "ceph", "glusterfs", "lustre", "sshfs", "davfs", "rclone")


def sqlite(patient: Patient) -> Iterator[Check]:
    named = f"SQLite {sqlite3.sqlite_version}"
    try:
        with closing(sqlite3.connect(":memory:")) as conn:
            conn.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
            conn.execute("SELECT json('1')")
    except sqlite3.Error as error:
        yield Check("sqlite", "fail", f"{named}: {error}", "Use a Python with FTS5 and JSON.")
        return
    if sqlite3.sqlite_version_info < (3, 35):
        yield Check("sqlite", "fail", f"{named} is too old", "Use a Python with 3.35 or newer.")
    elif sqlite3.sqlite_version_info < (3, 51, 3):
        detail = f"{named} has a rare fault when several processes write one WAL database"
        fix = "HEGI has one writer, but Hermes may not. Prefer a Python with SQLite 3.51.3."
        yield Check("sqlite", "warn", detail, fix)
    else:
        yield Check("sqlite", "ok", named)


def drive(patient: Patient) -> Iterator[Check]:
    data = patient.home.data.resolve()
    kind = _file_system(data)
    fix = "Move the home to a local disk; under WSL, to the Linux file system."
    if kind in _WSL or kind.removeprefix("fuse.").startswith(_NETWORK):
        where = "a WSL-mounted" if kind in _WSL else "a network"
        yield Check("drive", "warn", f"{data} is on {where} drive ({kind}): locks may fail", fix)
    else:
        yield Check("drive", "ok", kind or "this system does not tell its kind")


def _file_system(path: Path) -> str:
    if path.drive.startswith("\\\\"):
        return "smb"
    mounted = mounts.mounted()
    return next((mounted[folder] for folder in (path, *path.parents) if folder in mounted), "")


def modes(patient: Patient) -> Iterator[Check]:
    home = patient.home
    private = [home.data, home.config, home.state, home.inbox, home.log, home.root / ".env"]
    exposed = [path for path in private if path.exists() and path.stat().st_mode & 0o077]
    if sys.platform == "win32":
        yield Check("modes", "ok", "not checked on Windows")
    elif exposed:
        detail = f"other users have access to {', '.join(map(str, exposed))}"
        yield Check("modes", "warn", detail, programs.written(["chmod", "go=", *exposed]))
    else:
        yield Check("modes", "ok", "only the owner has access")


def paths(patient: Patient) -> Iterator[Check]:
    archive = patient.config.archive
    found = []
    for folder in (patient.home.data, patient.config.archive_folder(patient.home)):
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            fix = f"Make {nearest} a folder that this user can write to."
            found.append(Check("paths", "fail", f"{folder} cannot be written", fix))
    nas = archive.nas_root if archive.sync_when_available else None
    if nas and (not nas.is_dir() or mounts.absent(nas)):
        fix = "Mount it. The copies catch up when it is back."
        found.append(Check("paths", "warn", f"{nas} is not there", fix))
    yield from found or [Check("paths", "ok", f"{patient.home.data} and the archive are writable")]


def schema(patient: Patient) -> Iterator[Check]:
    from hegi_memory.db import migrate
    from hegi_memory.db.database import Database
    from hegi_memory.memory import backup

    path, dry = patient.home.state, heartbeat.is_absent(patient.home)
    fix = "Stop the gateway, then see what `hegi restore --dry-run` offers."
    if path.exists() and (harm := backup.damage(path, dry=dry)):
        yield Check("schema", "fail", f"{path} is damaged: {harm}", fix)
        return
    state = migrate.inspect(path, dry=dry)
    db = Database(path, readonly=True, dry=dry) if state == "current" else None
    if state == "older":
        yield Check("schema", "fail", f"{path} is from an earlier release", "hegi migrate --apply")
    elif state == "newer":
        yield Check("schema", "fail", f"{path} is from a newer release", "Upgrade hegi-memory.")
    elif gap := backup.missing_from(patient.home, db):
        yield Check("schema", "fail", gap, fix)
    elif state == "empty" and path.exists() and any(patient.home.archive.rglob("*.*")):
        yield Check("schema", "fail", f"{path} is empty, though the archive has reports", fix)
    else:
        yield Check("schema", "ok", "current" if state == "current" else "no state yet")


def health(patient: Patient) -> Iterator[Check]:
    """Whatever `status` calls a problem."""
    from hegi_memory.admin import status

    found = status.gather(patient.home)
    # The checks of the worker, the schema and the configuration say those better.
    theirs = (str(patient.home.state), str(patient.home.config))
    listed = [
        p for p in found["problems"] if p != found["worker"]["detail"] and not p.startswith(theirs)
    ]
    checks = [
        Check("health", "fail", line, "Mend that; `hegi status` follows it.") for line in listed
    ]
    if count := found["dead_letters"]:
        checks.append(Check("health", "fail", f"jobs that gave up: {count}", "hegi dead-letters"))
    yield from checks or [Check("health", "ok", "no problem and no dead letter")]


def backups(patient: Patient) -> Iterator[Check]:
    from hegi_memory.memory import backup

    fix = "Check the disk, and run `hegi backup`. If the state is damaged too, restore first."
    damaged = backup.damaged(patient.home).items()
    found = [Check("backups", "fail", f"{path} is damaged: {why}", fix) for path, why in damaged]
    yield from found or [Check("backups", "ok", "none is damaged")]


def sources(patient: Patient) -> Iterator[Check]:
    shared = host.shared_gateway(patient.home)
    for path in patient.sources:
        if shared and not path.exists() and path == patient.home.hermes_state:
            yield _source(shared.hermes_state)
        elif not path.exists() and path == patient.home.hermes_state:
            yield Check("sources", "warn", f"{path} is not there yet", "Talk to the agent once.")
        elif path.suffix.lower() == ".json" and path.is_file():
            yield Check("sources", "ok", f"{path}: a Telegram export")
        else:
            yield _source(path)


def _source(path: Path) -> Check:
    try:
        with conversations.open_state(path, dry=True):
            return Check("sources", "ok", str(path))
    except InputError as error:
        return Check("sources", "fail", str(error), "Mend it, or its `db_path` under `agents`.")
