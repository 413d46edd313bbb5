"""A profile's own Hermes `config.yaml`: what Hermes makes of it, and changing it."""

import os
import re
import stat
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.util.envfile import read_env
from hegi_memory.util.files import write_atomic
from hegi_memory.util.textfile import read_bytes
from hegi_memory.util.yamlfile import parse_yaml, set_key

YES = ("true", "1", "yes", "on")
_SYSTEM_MANAGED = Path("/etc/hermes")
_LIMITS = {"memory": 2200, "user": 1375}
_ABSENT = object()


@dataclass(frozen=True)
class Settings:
    """With variables expanded and the managed file on top. Hermes's defaults are not in it."""

    home: Path
    data: dict[str, Any] = field(default_factory=dict)
    managed: dict[str, Any] = field(default_factory=dict)

    def get(self, key: str, default: Any = None) -> Any:
        """The value of a dotted key."""
        return _lookup(self.data, key, default)

    def is_managed(self, key: str) -> bool:
        """Whether an administrator pins it, so that the profile's own value has no effect."""
        return _lookup(self.managed, key, _ABSENT) is not _ABSENT

    def limit(self, store: str) -> int:
        """The characters that the store `memory` or `user` may hold."""
        try:
            return max(1, int(self.get(f"memory.{store}_char_limit")))
        except (TypeError, ValueError, OverflowError):
            return _LIMITS[store]

    def is_on(self, store: str) -> bool:
        """Whether Hermes loads `memory` or `user`. To Hermes, the string "false" is true."""
        key = "memory_enabled" if store == "memory" else "user_profile_enabled"
        return bool(self.get(f"memory.{key}", True))

    def is_gated(self, subsystem: str) -> bool:
        """Whether writes to `memory` or `skills` are staged. To Hermes, the number 1 is no."""
        value = self.get(f"{subsystem}.write_approval")
        words = (*YES, "approve", "enabled")
        return value is True or (isinstance(value, str) and value.strip().lower() in words)

    @property
    def serves_all_profiles(self) -> bool:
        """In 0.19. Later versions do so by default."""
        keys = ("multiplex_profiles", "gateway.multiplex_profiles")
        values = (os.environ.get("GATEWAY_MULTIPLEX_PROFILES") or None, *map(self.get, keys))
        return str(next((v for v in values if v is not None), "")).lower() in YES

    @cached_property
    def skill_dirs(self) -> list[Path]:
        """Every folder that it loads skills from, its own first, with links resolved."""
        given = self.get("skills.external_dirs") or []
        names = [str(name).strip() for name in (given if isinstance(given, list) else [given])]
        paths = [self.home / os.path.expanduser(os.path.expandvars(n)) for n in names if n]
        # `Path.resolve` raises on a loop of links, and other profiles' checks read this too.
        found = map(os.path.realpath, (self.home / "skills", *filter(os.path.isdir, paths)))
        return list(dict.fromkeys(map(Path, found)))

    @property
    def external_skill_dirs(self) -> list[Path]:
        """The shared skill folders that exist."""
        return self.skill_dirs[1:]


@dataclass(frozen=True)
class Rewrite:
    """A change to the file that has not been made yet."""

    path: Path
    before: str
    after: str

    def apply(self) -> Path | None:
        """Write it and return the backup; None if there was no file, or nothing to change."""
        if self.after == self.before:
            return None
        if _text(self.path) != self.before:
            raise InputError(f"{self.path} was changed meanwhile; run the command again")
        backup, mode = None, 0o600
        try:
            if self.path.exists():
                mode = stat.S_IMODE(self.path.stat().st_mode)
                backup = _unused(self.path)
                write_atomic(backup, self.before)
            # A link into a dotfiles folder must stay a link.
            write_atomic(self.path.resolve(), self.after, mode=mode)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        return backup


def read(home: Path) -> Settings:
    """Raises `InputError` for a file that Hermes cannot read, and so runs without."""
    own, given = own_values(home).data, os.environ.get("HERMES_MANAGED_DIR", "").strip()
    folder = Path(given) if given else _SYSTEM_MANAGED
    try:
        managed = own_values(folder).data
    except InputError:
        managed = {}  # as Hermes does
    if "${" in repr((own, managed)):
        variables = {**os.environ, **_env(home / ".env"), **_env(folder / ".env")}
        own, managed = _expanded(own, variables), _expanded(managed, variables)
    return Settings(home, _merged(own, managed), managed)


def read_or_defaults(home: Path) -> Settings:
    """What a newly started Hermes runs with, even if the file is broken."""
    try:
        return read(home)
    except InputError:
        return Settings(home)


def own_values(home: Path) -> Settings:
    """The profile's file alone, as typed: start from this to change a list."""
    path = home / "config.yaml"
    return Settings(home, _parse(_text(path), path))


def rewrite(home: Path, values: Mapping[str, object]) -> Rewrite:
    """Plan to set these dotted keys. Comments, order, quotes and line ends stay."""
    path = home / "config.yaml"
    before = after = _text(path)
    _parse(before, path)
    try:
        for key, value in values.items():
            after = set_key(after, key.split("."), value)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {error}; set it by hand") from None
    return Rewrite(path, before, after)


def _text(path: Path) -> str:
    """Not `read_text`: Hermes reads UTF-8 only, and what it cannot read has no effect."""
    try:
        return read_bytes(path, limits.YAML_BYTES).decode()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: Hermes reads only UTF-8; save it as UTF-8") from None


def _parse(text: str, path: Path) -> dict[str, Any]:
    data = parse_yaml(text, path, strict=False).data or {}
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected `key: value` lines")
    return data


def _env(path: Path) -> dict[str, str]:
    try:
        return read_env(path)
    except (InputError, OSError):
        return {}


def _expanded(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return re.sub(r"\$\{([^}]+)\}", lambda found: variables.get(found[1], found[0]), value)
    if isinstance(value, dict):
        return {key: _expanded(item, variables) for key, item in value.items()}
    return [_expanded(item, variables) for item in value] if isinstance(value, list) else value


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return {**under, **{key: _merged(under.get(key), value) for key, value in over.items()}}
    return under if isinstance(under, dict) and over is None else over


def _lookup(data: Any, key: str, default: Any) -> Any:
    for name in key.split("."):
        if not isinstance(data, dict) or name not in data:
            return default
        data = data[name]
    return data


def _unused(path: Path) -> Path:
    name = f"{path.name}.hegi-{time.strftime('%Y%m%d-%H%M%S')}"
    backup, count = path.with_name(f"{name}.bak"), 1
    while backup.exists():
        count += 1
        backup = path.with_name(f"{name}-{count}.bak")
    return backup
