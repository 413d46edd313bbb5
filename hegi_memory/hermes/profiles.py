"""The profiles under a Hermes root. Standard library only."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

DEFAULT = "default"
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    home: Path
    """With links resolved."""


def root_of(home: Path) -> Path:
    """The default profile's home, which holds the others."""
    return home.parent.parent if home.parent.name == "profiles" else home


def at(home: Path | str) -> Profile:
    """The profile that lives in `home`."""
    home = Path(home)
    return Profile(DEFAULT if root_of(home) == home else home.name, home.resolve())


def under(root: Path) -> list[Profile]:
    """The default profile, then the others by name. A second link to one folder is left out."""
    try:
        folders = sorted((root / "profiles").iterdir())
    except (FileNotFoundError, NotADirectoryError):
        folders = []
    found = {root.resolve(): DEFAULT}
    for folder in sorted(folders, key=Path.is_symlink):
        if _NAME.fullmatch(folder.name) and folder.name != DEFAULT and folder.is_dir():
            found.setdefault(folder.resolve(), folder.name)
    listed = [Profile(name, home) for home, name in found.items()]
    return sorted(listed, key=lambda profile: (profile.name != DEFAULT, profile.name))


def selected(home: Path, names: str | Sequence[str]) -> list[Profile]:
    """What the `profiles` key means in `home`: `all`, these names, or with none this profile."""
    from hegi_memory.errors import ConfigError  # `register` loads this module, and must be quick

    if not names:
        return [at(home)]
    root = root_of(home)
    known = {profile.name: profile for profile in under(root)}
    if names == "all" or ("all" in names and "all" not in known and not isinstance(names, str)):
        return list(known.values())
    wanted = [name.strip().lower() for name in ([names] if isinstance(names, str) else names)]
    for name in wanted:
        if name not in known:
            raise ConfigError(f"{root} has no profile `{name}`; it has: {', '.join(known)}")
    return [known[name] for name in dict.fromkeys(wanted)]
