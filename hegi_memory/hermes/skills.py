"""A profile's skills: their format, their use, and which of them are not ours to change."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import yaml

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.util.textfile import read_text
from hegi_memory.util.yamlfile import parse_yaml

Origin = Literal["local", "bundled", "hub", "external"]

NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
SUPPORT_FOLDERS = ("references", "templates", "scripts", "assets")
MOST_CHARS = 100_000

_MOST_DESCRIPTION = 1024
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)
_NEVER_SKILLS = ("node_modules", "site-packages", "venv", "__pycache__")


@dataclass(frozen=True, slots=True)
class Usage:
    """A skill's record in `.usage.json`. Times are epoch seconds."""

    uses: int = 0
    created_at: float | None = None
    last_active_at: float | None = None
    """The latest use, view or patch."""
    pinned: bool = False
    state: str = "active"
    created_by: str = ""


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    path: Path
    """Its `SKILL.md`."""
    text: str
    origin: Origin = "local"
    usage: Usage | None = None
    problem: str = ""
    """Why Hermes would not accept the file, if it would not."""

    @property
    def protection(self) -> str:
        """`bundled`, `hub`, `external` or `pinned`; empty if it may be changed."""
        if self.origin != "local":
            return self.origin
        return "pinned" if self.usage and self.usage.pinned else ""


def folder_of(profile: Path) -> Path:
    return profile / "skills"


def installed(profile: Path, external_dirs: Iterable[Path] = ()) -> list[Skill]:
    """Every skill that the profile loads, its own first.

    Raises `InputError` if the records of what is pinned or bundled cannot be read.
    """
    root = folder_of(profile)
    external = [folder.resolve() for folder in external_dirs]
    usage, bundled, hub = read_usage(profile), _bundled(root), _from_hub(root)
    found: dict[Path, Skill] = {}
    for path in (path for folder in (root, *external) for path in _skill_files(folder)):
        skill, real = _read(path), path.resolve()
        names = {skill.name, path.parent.name}
        origin: Origin = "bundled" if names & bundled else "hub" if names & hub else "local"
        if not real.is_relative_to(root.resolve()) or any(map(real.is_relative_to, external)):
            origin = "external"
        used = usage.get(skill.name) or usage.get(path.parent.name)
        found.setdefault(real, replace(skill, origin=origin, usage=used))
    return list(found.values())


def archived(profile: Path) -> list[Skill]:
    """The skills that the curator, or `forget`, has put away. Bundled ones are marked as such."""
    root = folder_of(profile)
    usage, bundled, found = read_usage(profile), _bundled(root), []
    for skill in map(_read, _skill_files(root / ".archive")):
        used = replace(usage.get(skill.name) or Usage(), state="archived")
        origin: Origin = "bundled" if skill.name in bundled else "local"
        found.append(replace(skill, origin=origin, usage=used))
    return found


def named(skills: Iterable[Skill], name: str) -> Skill | None:
    """Hermes's tools take either the declared name or the folder's."""
    return next((skill for skill in skills if name in (skill.name, skill.path.parent.name)), None)


def read_usage(profile: Path) -> dict[str, Usage]:
    records = _json_object(folder_of(profile) / ".usage.json")
    return {name: _usage(record) for name, record in records.items() if isinstance(record, dict)}


def parse(text: str) -> tuple[dict[str, Any], str]:
    """The front matter and the body. Raises `ValueError` with what Hermes would object to."""
    parts = _FRONT_MATTER.match(text)
    if not parts:
        raise ValueError("it does not start with front matter between two `---` lines")
    try:
        front = parse_yaml("\n" + parts[1], "SKILL.md", strict=False).data  # the file's own lines
    except InputError as error:
        raise ValueError(f"its front matter is not valid YAML ({error})") from None
    if not isinstance(front, dict) or not {"name", "description"} <= front.keys():
        raise ValueError("its front matter needs `name` and `description`")
    if isinstance(front["description"], list | dict) or isinstance(front["name"], list | dict):
        raise ValueError("its `name` and `description` must be text")
    if len(str(front["description"])) > _MOST_DESCRIPTION:
        raise ValueError(f"its description is over {_MOST_DESCRIPTION} characters")
    if not parts[2].strip():
        raise ValueError("it has nothing after the front matter")
    if len(text) > MOST_CHARS:
        raise ValueError(f"it is over {MOST_CHARS:,} characters")
    return front, parts[2].strip()


def render(name: str, description: str, body: str) -> str:
    front = {"name": name, "description": description}
    header = yaml.safe_dump(front, allow_unicode=True, sort_keys=False, width=_MOST_DESCRIPTION)
    return f"---\n{header}---\n\n{body.strip()}\n"


def _read(path: Path) -> Skill:
    text = ""
    try:
        text = read_text(path, limits.YAML_BYTES)
        front, _ = parse(text)
    except (InputError, ValueError) as error:
        return Skill(path.parent.name, "", path, text, problem=str(error))
    return Skill(str(front["name"]), str(front["description"] or ""), path, text)


def _skill_files(root: Path) -> Iterator[Path]:
    walked = set()
    for folder, children, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in walked:  # a link that leads in a circle
            children.clear()
            continue
        walked.add(real)
        skipped = _NEVER_SKILLS + (SUPPORT_FOLDERS if "SKILL.md" in files else ())
        children[:] = sorted(c for c in children if c not in skipped and not c.startswith("."))
        if "SKILL.md" in files:
            yield Path(folder, "SKILL.md")


def _bundled(root: Path) -> set[str]:
    manifest = root / ".bundled_manifest"
    lines = read_text(manifest, limits.YAML_BYTES).splitlines() if manifest.exists() else []
    return {line.partition(":")[0].strip() for line in lines}


def _from_hub(root: Path) -> set[str]:
    listed = _json_object(root / ".hub" / "lock.json").get("installed")
    if not isinstance(listed, dict):
        return set()
    folders = (str(item.get("install_path")) for item in listed.values() if isinstance(item, dict))
    return {*listed, *(Path(folder).name for folder in folders)}


def _json_object(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        value = json.loads(read_text(path, 16 * limits.YAML_BYTES) or "{}")
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
    if not isinstance(value, dict):
        raise InputError(f"{path}: it must hold a JSON object")
    return value


def _usage(record: dict[str, Any]) -> Usage:
    uses = str(record.get("use_count"))
    times = [_time(record.get(f"last_{event}_at")) for event in ("used", "viewed", "patched")]
    return Usage(
        uses=int(uses) if uses.isdecimal() else 0,
        created_at=_time(record.get("created_at")),
        last_active_at=max(filter(None, times), default=None),
        pinned=bool(record.get("pinned")),
        state=str(record.get("state") or "active"),
        created_by=str(record.get("created_by") or ""),
    )


def _time(value: object) -> float | None:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    # Year 1 and year 9999 stand for "never", and have no local time.
    is_real = 1970 < moment.year < 9999
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if is_real else None
