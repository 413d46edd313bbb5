"""Copies SQLite files as bytes: `bytecopy.py FOLDER DATABASE...`.

It runs as a process of its own, because closing a file drops every lock that the closing process
has on it. So it imports only the standard library.
"""

import hashlib
import os
import sys
import time
from contextlib import nullcontext
from pathlib import Path

SIDECARS = ("-wal", "-shm", "-journal")
_ATTEMPTS = 100


def copy_database(source: Path, folder: Path) -> None:
    """Two equal reads in a row show that no writer moved the files in between."""
    files = [source.with_name(source.name + suffix) for suffix in ("", *SIDECARS)]
    # Readers write to `-shm` too, and SQLite rebuilds it from the log anyway.
    steady = [path for path in files if not path.name.endswith("-shm")]
    for _ in range(_ATTEMPTS):
        copied = {path: _read(path, folder / path.name) for path in files}
        if all(copied[path] == _read(path) for path in steady):
            return
        time.sleep(0.02)
    raise OSError(f"{source} was written to during each of {_ATTEMPTS} copies; try again")


def _read(path: Path, copy: Path | None = None) -> bytes | None:
    if copy:
        copy.unlink(missing_ok=True)
    digest = hashlib.sha256()
    try:
        with (
            open(path, "rb", opener=_open_unnoticed) as file,
            open(copy, "wb") if copy else nullcontext() as target,
        ):
            while chunk := file.read(1 << 20):
                digest.update(chunk)
                if target:
                    target.write(chunk)
    except FileNotFoundError:
        return None
    return digest.digest()


def _open_unnoticed(path: str, flags: int) -> int:
    try:
        return os.open(path, flags | getattr(os, "O_NOATIME", 0))
    except PermissionError:  # only a file's owner may ask for that
        return os.open(path, flags)


if __name__ == "__main__":
    try:
        for name in sys.argv[2:]:
            copy_database(Path(name), Path(sys.argv[1]))
    except OSError as error:
        sys.exit(str(error))
