"""Private files that are whole or absent, whenever the process dies."""

import os
import sys
import tempfile
from pathlib import Path


def private_dir(path: Path) -> Path:
    """Create `path` and its missing parents, each 0700."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def private_file(path: Path) -> Path:
    """Create an empty 0600 file, without ever opening an existing one.

    Closing any descriptor of a SQLite file drops this process's locks on it.
    """
    if not path.exists():
        private_dir(path.parent)
        handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
        os.close(handle)
        try:
            os.link(temporary, path)
        except FileExistsError:
            pass
        except OSError:  # a file system without hard links
            path.touch(mode=0o600)
        finally:
            os.unlink(temporary)
    return path


def write_atomic(
    path: Path, content: str | bytes, *, mode: int = 0o600, scratch: Path | None = None
) -> None:
    """Replace `path` durably. Its folder must exist; `scratch` must be on the same volume."""
    data = content.encode() if isinstance(content, str) else content
    handle, temporary = tempfile.mkstemp(dir=scratch or path.parent, prefix=".", suffix=".tmp")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.chmod(temporary, mode)
        os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise
    sync_dir(path.parent)


def sync_dir(path: Path) -> None:
    """Make a rename or a deletion in `path` survive a power cut."""
    if sys.platform != "win32":
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def stamp(path: Path) -> tuple[int, int, int] | None:
    """A value that changes when the file does; None if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
