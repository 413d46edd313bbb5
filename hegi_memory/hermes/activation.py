"""Turning plugins on and off in a Hermes profile."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from hegi_memory.errors import InputError
from hegi_memory.hermes import settings
from hegi_memory.hermes.dependencies import PLUGIN
from hegi_memory.hermes.settings import Rewrite, Settings
from hegi_memory.util.yamlfile import read_yaml

ENABLE = f"hermes plugins enable {PLUGIN} --no-allow-tool-override"


def is_enabled(home: Path, plugin: str) -> bool:
    found = settings.read_or_defaults(home)
    return plugin in _listed(found, "enabled") and plugin not in _listed(found, "disabled")


def switch(home: Path, *, on: Collection[str] = (), off: Collection[str] = ()) -> Rewrite:
    """The edit that `hermes plugins enable` and `disable` would make, keeping the comments."""
    own = settings.own_values(home)
    changes = {}
    for key, added, removed in (("enabled", on, off), ("disabled", off, on)):
        before = _listed(own, key)
        after = [name for name in before if name not in removed]
        after += [name for name in added if name not in before]
        if after != before:
            changes[f"plugins.{key}"] = after
    return settings.rewrite(home, changes)


def folder_of(home: Path, plugin: str) -> Path | None:
    """Hermes knows a folder by the name in its manifest."""
    for manifest in sorted(home.glob("plugins/*/plugin.y*ml")):
        with suppress(OSError, InputError, KeyError, TypeError):
            if read_yaml(manifest).data["name"] == plugin:
                return manifest.parent
    named = home / "plugins" / plugin
    return named if named.is_dir() else None


def _listed(found: Settings, key: str) -> list[str]:
    names = found.get(f"plugins.{key}")
    return list(names) if isinstance(names, list) else []
