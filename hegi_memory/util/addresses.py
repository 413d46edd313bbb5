"""How records name a profile or a file, so that a home can be moved. Standard library only.

An address is `.` for this home, `@NAME` for another profile of its Hermes root, and a path below
either. Release 1 wrote absolute paths, and hashed them into keys and ids, so they cannot be
rewritten. A home that has them goes on using them as mere names: `addresses.json` says whose.
"""

import json
import os
import sqlite3
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from hegi_memory.home import Home
from hegi_memory.util.files import private_dir, stamp, write_atomic
from hegi_memory.util.sqlite import read_only

OWN, _DEFAULT = ".", "@default"
_FILE = "addresses.json"
_CURSORS = """SELECT substr(name, 16, length(name) - 24) FROM marks
    WHERE name GLOB 'lessons.cursor:*state.db' ORDER BY rowid DESC"""
_USED = (
    """SELECT coalesce(nullif(json_extract(candidate, '$.change.store.profile'), ''),
        json_extract(candidate, '$.change.fields.profile')) FROM proposals ORDER BY rowid DESC""",
    "SELECT DISTINCT profile FROM ledger",
    _CURSORS,
)


def of(home: Home, path: Path) -> str:
    """What to store for a real path. One outside the Hermes root stays as it is."""
    homes = {path: OWN} if path == home.root else _homes(home)
    folder = next((folder for folder in (path, *path.parents) if folder in homes), None)
    if folder is None:
        return str(path)
    in_use = (name for name, whose in _known(home).items() if whose == homes[folder])
    return os.path.join(next(in_use, homes[folder]), *path.relative_to(folder).parts)


def path(home: Home, address: str | Path, start: Path | None = None) -> Path:
    """Where a stored address, or a path relative to `start`, is now."""
    stored = Path(address)
    if stored.is_absolute():
        return _moved(home, stored)
    if start is None and stored.parts and stored.parts[0].startswith("@"):
        return _home_of(home, stored.parts[0]).joinpath(*stored.parts[1:])
    return Path(os.path.normpath((start or home.root) / stored))


def relative(home: Home, path: Path) -> str:
    """A path as the configuration should hold it."""
    is_inside = path.is_relative_to(_place(home.root)[0])
    return os.path.relpath(path, home.root) if is_inside else str(path)


def record(home: Home) -> None:
    """Keep what the state's addresses stand for, before a worker overwrites the signs of it."""
    kept = _saved(home)
    if (known := _learn(home, kept or {})) != kept or list(known) != list(kept):
        write_atomic(private_dir(home.data) / _FILE, json.dumps(known))


def _place(folder: Path) -> tuple[Path, str]:
    is_named = folder.parent.name == "profiles"
    return (folder.parent.parent, f"@{folder.name}") if is_named else (folder, _DEFAULT)


def _homes(home: Home) -> dict[Path, str]:
    root = _place(home.root)[0]
    folders = sorted(root.glob("profiles/*"), key=lambda folder: (folder.is_symlink(), folder))
    named = {folder.resolve(): f"@{folder.name}" for folder in reversed(folders)}
    return {**named, root: _DEFAULT, home.root: OWN}


def _home_of(home: Home, name: str) -> Path:
    """A profile that left its root has lost the default one, and must not pose as it."""
    root = _place(home.root)[0]
    if name == OWN:
        return home.root
    is_root = name == _DEFAULT and root != home.root
    return root if is_root else (root / "profiles" / name[1:]).resolve()


def _moved(home: Home, stored: Path) -> Path:
    known = _known(home)
    for folder in (stored, *stored.parents):
        if whose := known.get(str(folder)):
            below = stored.relative_to(folder)
            is_sibling = below.parts[:1] == ("profiles",)
            return (_place(home.root)[0] if is_sibling else _home_of(home, whose)) / below
    # A joined profile has no state, but the curator that came with it knows where it was.
    curator = Home(_home_of(home, _place(stored)[1]))
    return curator.root if _known(curator).get(str(stored)) == OWN else stored


def _known(home: Home) -> dict[str, str]:
    return _load(home, stamp(home.data / _FILE) or stamp(home.policy))


@lru_cache(maxsize=64)
def _load(home: Home, version: object) -> dict[str, str]:
    saved = _saved(home)
    return _learn(home, {}) if saved is None and version else saved or {}


def _saved(home: Home) -> dict[str, str] | None:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((home.data / _FILE).read_bytes()))
    return None


def _learn(home: Home, kept: dict[str, str]) -> dict[str, str]:
    """Each address with the profile that it stands for. A profile's first one is the one in use."""
    used = dict.fromkeys(name for query in _USED for name in _ask(home.state, query))
    former = _former(home)
    own = {_place(folder)[1] for folder in former or [home.root]}
    # This home, and the profiles that are links: their paths do not spell their names.
    linked = {at: name for at, name in _homes(home).items() if _place(at)[1] != name}

    def whose(address: str) -> str:
        if not os.path.isabs(address):
            return address
        name = _place(Path(address))[1]
        return kept.get(address) or linked.get(Path(address)) or (OWN if name in own else name)

    first = [name for name in used if name[0] in (OWN, "@")]
    first += [name for name in (*kept, *used) if name in used and os.path.isabs(name)]
    rest = [*kept, *(str(at) for folder in former for at in (folder, _place(folder)[0]))]
    return {name: whose(name) for name in (*first, *map(whose, rest), *rest)}


def _former(home: Home) -> list[Path]:
    """Where release 1 ran this home, as far as what it left shows."""
    forests = _ask(home.indexes / "embedded.db", "SELECT value FROM about WHERE name = 'root'")
    with suppress(OSError, ValueError):
        forests.append((home.data / "forests" / "default").read_text("utf-8").strip())
    found = [Path(at).parents[1] for at in forests if Path(at).match("*/hegi/forest")]
    read = list(map(Path, _ask(home.state, _CURSORS)))
    try:
        serves_others = json.loads(home.policy.read_bytes())["settings"]["profiles"]
    except (OSError, ValueError, LookupError, TypeError):
        serves_others = len(read) > 1
    found = found[:1] if serves_others else found + read
    return [folder for folder in found if folder.is_absolute()]


def _ask(file: Path, query: str) -> list[str]:
    with suppress(sqlite3.Error), closing(read_only(file)) as conn:
        return [value for (value,) in conn.execute(query) if value]
    return []
