"""The backup taken before a migration or a rollback: a folder that can prove it is whole."""

import hashlib
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from hegi_memory.errors import HegiError
from hegi_memory.hermes import programs
from hegi_memory.home import Home
from hegi_memory.memory import bytecopy
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.files import private_dir, sync_dir, write_atomic

FORMAT = 1
CONFIG, STATE, HERMES_CONFIG, PLUGIN_FOLDER = "config.yaml", "state.db", "hermes.yaml", "plugin"
_MANIFEST, _SEAL = "manifest.json", "manifest.sha256"
# Marks a backup that was whole when a purge began to edit it, until it is sealed again.
_UNSEALED = "unsealed"
SEALING = (_MANIFEST, _SEAL, _UNSEALED)


@contextmanager
def snapshot(home: Home) -> Iterator[Home]:
    """A throwaway home that holds `state.db` and `inbox.db`, where the real one has them."""
    with tempfile.TemporaryDirectory(prefix="hegi-copy-") as folder:
        copy = Home(Path(folder))
        paths = (private_dir(copy.data), home.state, home.inbox)
        command = (sys.executable, "-I", "-S", bytecopy.__file__, *paths)
        programs.require("copying the databases", command)
        yield copy


def new_folder(home: Home, purpose: str) -> Path:
    """Where the next backup would go. Nothing is created."""
    name = f"{purpose}-{time.strftime('%Y%m%d-%H%M%S')}"
    folders = (home.backups / (f"{name}-{n}" if n > 1 else name) for n in count(1))
    return next(folder for folder in folders if not folder.exists())


def create(home: Home, folder: Path, plugin: Path | None = None, **facts: object) -> None:
    """The folder gets its name only once it is complete."""
    from hegi_memory.memory.backup import copy_database  # the diagnostic must load no runtime

    partial = folder.with_name(".partial-migration")
    shutil.rmtree(partial, ignore_errors=True)
    private_dir(partial)
    for name, source in ((CONFIG, home.config), (HERMES_CONFIG, home.root / "config.yaml")):
        if source.exists():
            write_atomic(partial / name, source.read_bytes())
    if home.state.exists():
        with snapshot(home) as copy:
            copy_database(copy.state, partial / STATE)
    if plugin:
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(plugin, partial / PLUGIN_FOLDER, symlinks=True, ignore=caches)
    _seal(partial, {"format": FORMAT, "home": str(home.root), **facts})
    crashpoint("migrate.backup.before")
    partial.rename(folder)
    sync_dir(folder.parent)


@contextmanager
def resealing(home: Home) -> Iterator[None]:
    """For a purge, which edits backups: those that were whole before it are whole after it.

    If it is killed, the next attempt seals them.
    """
    for seal in home.backups.glob(f"*/{_SEAL}"):
        with suppress(HegiError):
            verify(seal.parent)
            write_atomic(seal.with_name(_UNSEALED), "")
    try:
        yield
    finally:
        for mark in list(home.backups.glob(f"*/{_UNSEALED}")):
            crashpoint("purge.seal.before")
            _seal(mark.parent, json.loads(mark.with_name(_MANIFEST).read_bytes()))
            mark.unlink()


def _seal(folder: Path, facts: dict[str, Any]) -> None:
    write_atomic(folder / _MANIFEST, json.dumps({**facts, "files": _sealed(folder)}, indent=2))
    write_atomic(folder / _SEAL, _sha256(folder / _MANIFEST))


def _sealed(folder: Path) -> dict[str, str]:
    return {name: sha for name, sha in hashes(folder).items() if name not in SEALING}


def verify(folder: Path) -> dict[str, Any]:
    """The manifest of a backup in which no byte has changed."""
    refusal = f"{folder} is not a whole backup, so nothing was changed"
    if (folder / _UNSEALED).exists():
        raise HegiError(f"{refusal}: a purge is editing it; `hegi run-once` finishes that")
    try:
        if (folder / _SEAL).read_bytes() != _sha256(folder / _MANIFEST).encode():
            raise HegiError(f"{refusal}: {_MANIFEST} does not match {_SEAL}")
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise HegiError(
                f"{folder} has format {manifest['format']}; this release reads {FORMAT}"
            )
        listed, present = manifest["files"], _sealed(folder)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise HegiError(f"{refusal}: {error}") from None
    faults = [f"{name} is missing" for name in listed if name not in present]
    faults += [f"{name} was added" for name in present if name not in listed]
    faults += [
        f"{name} was altered" for name, sha in listed.items() if present.get(name, sha) != sha
    ]
    if faults:
        raise HegiError(f"{refusal}: {'; '.join(faults[:10])}")
    return manifest


def hashes(folder: Path) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): _sha256(path)
        for path in sorted(folder.rglob("*"))
        if (path.is_symlink() or path.is_file()) and path.parent.name != "__pycache__"
    }


def _sha256(path: Path) -> str:
    if path.is_symlink():
        return hashlib.sha256(b"link to " + bytes(path.readlink())).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
