"""An exclusive lock on a file, which the system releases when its holder dies."""

import os
import sys
import time
from pathlib import Path
from typing import Self

from hegi_memory.errors import TransientError
from hegi_memory.util.files import private_dir

if sys.platform == "win32":
    import msvcrt

    def _try_lock(handle: int) -> None:
        msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _try_lock(handle: int) -> None:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)


class FileLock:
    """The same kind of lock as Hermes and HEGI take, so that it keeps them out too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._handle: int | None = None

    def acquire(self, timeout: float = 0) -> bool:
        private_dir(self.path.parent)
        handle = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + timeout
        while True:
            try:
                _try_lock(handle)
            except OSError:
                if time.monotonic() >= deadline:
                    os.close(handle)
                    return False
                time.sleep(0.02)
            else:
                self._handle = handle
                return True

    def fileno(self) -> int:
        """A child process that inherits this keeps the lock until it ends."""
        assert self._handle is not None
        return self._handle

    def release(self) -> None:
        if self._handle is not None:
            os.close(self._handle)
            self._handle = None

    def __enter__(self) -> Self:
        if not self.acquire(timeout=10):
            raise TransientError(f"another process holds {self.path}")
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
