"""A copy of a file from before each write, where self-ershov-memory keeps its own."""

import time
from pathlib import Path

from hegi_memory.util.files import private_dir, write_atomic


def folder_of(profile: Path) -> Path:
    return profile / "memories" / "snapshots"


def take(profile: Path, path: Path) -> None:
    folder = private_dir(folder_of(profile))
    stem = f"{_name(path)}.{time.strftime('%Y%m%d_%H%M%S')}"
    copy, count = folder / f"{stem}.bak", 1
    while copy.exists():
        count += 1
        copy = folder / f"{stem}_{count:03}.bak"
    write_atomic(copy, path.read_bytes())


def newest_first(profile: Path, path: Path) -> list[Path]:
    return sorted(folder_of(profile).glob(f"{_name(path)}.*.bak"), reverse=True)


def _name(path: Path) -> str:
    return f"{path.parent.name}.{path.name}" if path.name == "SKILL.md" else path.name
