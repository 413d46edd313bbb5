"""Where drives are mounted, and where they should be."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

DECLARED = Path("/etc/fstab")


def mounted() -> dict[Path, str]:
    """The file system at each mount point."""
    return {Path(part.mountpoint): part.fstype for part in psutil.disk_partitions(all=True)}


def _declared() -> list[Path]:
    with suppress(OSError):
        points = re.findall(
            r"^[ \t]*[^#\s]+[ \t]+(\S+)", DECLARED.read_text("utf-8", "replace"), re.M
        )
        return [Path(point.replace("\\040", " ")) for point in points]
    return []


def point_of(path: Path) -> Path:
    """Where the drive that holds this resolved path is mounted. Only the table shows a bind."""
    listed = mounted()
    return next((p for p in (path, *path.parents) if p in listed or os.path.ismount(p)), path)


def absent(path: Path, *seen: Path) -> Path | None:
    """The mount point at or above `path`, declared or once `seen`, that has nothing mounted."""
    path = path.resolve()
    expected = {*_declared(), *seen}
    return next((p for p in (path, *path.parents) if p in expected and point_of(p) != p), None)
