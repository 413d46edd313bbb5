"""The writes that Hermes's own gates hold back, in `pending/`."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hegi_memory.errors import InputError
from hegi_memory.util.textfile import read_text

SUBSYSTEMS = ("memory", "skills")
_MOST_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Staged:
    path: Path
    at: float
    origin: str = ""
    """`foreground` or `background_review`."""
    summary: str = ""
    payload: dict[str, Any] = field(default_factory=dict)
    """The arguments of the `memory` or `skill_manage` call."""
    problem: str = ""
    """Why the file cannot be read, if it cannot."""

    @property
    def id(self) -> str:
        return self.path.stem

    @property
    def subsystem(self) -> str:
        return self.path.parent.name


def files(profile: Path) -> list[Path]:
    return [path for name in SUBSYSTEMS for path in (profile / "pending" / name).glob("*.json")]


def read(path: Path) -> Staged | None:
    """None once it has been settled."""
    try:
        written = path.stat().st_mtime
    except FileNotFoundError:
        return None
    try:
        record = json.loads(read_text(path, _MOST_BYTES))
    except InputError as error:
        return Staged(path, written, problem=str(error)) if path.exists() else None
    except (ValueError, RecursionError):
        return Staged(path, written, problem=f"{path}: not valid JSON")
    if not isinstance(record, dict) or not isinstance(record.get("payload"), dict):
        return Staged(path, written, problem=f"{path}: it has no `payload`")
    at = record.get("created_at")
    if not (isinstance(at, int | float) and 0 < at < 2**33):
        at = written
    origin, summary = (str(record.get(name) or "") for name in ("origin", "summary"))
    return Staged(path, at, origin, summary, record["payload"])


def waiting(profile: Path) -> list[Staged]:
    """Oldest first."""
    return sorted(filter(None, map(read, files(profile))), key=lambda write: (write.at, write.id))
