"""Where drives are mounted, and where they should be."""

import os
import re
from contextlib import suppress
from pathlib import Path

MOUNTED, DECLARED = Path("/proc/self/mounts"), Path("/etc/fstab")


def kinds(table: Path) -> dict[Path, str]:
    """The file system at each mount point of either table. Empty where there is no such table."""
    rows = []
    with suppress(OSError):
        rows = [line.split() for line in table.read_text("utf-8", "replace").splitlines()]
    return {
        Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), row[1])): row[2]
        for row in rows
        if len(row) > 2 and not row[0].startswith("#")
    }


def point_of(path: Path) -> Path:
    """Where the drive that holds this resolved path is mounted. Only the table shows a bind."""
    listed = kinds(MOUNTED)
    return next((p for p in (path, *path.parents) if p in listed or os.path.ismount(p)), path)


def absent(path: Path, *seen: Path) -> Path | None:
    """The mount point at or above `path`, declared or once `seen`, that has nothing mounted."""
    path = path.resolve()
    expected = {*kinds(DECLARED), *seen}
    return next((p for p in (path, *path.parents) if p in expected and point_of(p) != p), None)
