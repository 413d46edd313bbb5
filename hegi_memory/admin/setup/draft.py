"""A `config.yaml` that has been checked and not yet written."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from hegi_memory import limits
from hegi_memory.config import Config, load_config, parse_config
from hegi_memory.errors import ConfigError, InputError
from hegi_memory.hermes import activation, profiles
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.profiles import Profile
from hegi_memory.hermes.settings import Rewrite
from hegi_memory.home import Home
from hegi_memory.util import addresses
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.textfile import read_text
from hegi_memory.util.yamlfile import parse_yaml, set_key

_NEW = "# HEGI Memory. Every key has a default; docs/configuration.md lists them.\nenabled: true\n"
_PATHS = ("telegram.curator_env", "recall.home", "memory.approval.forest_root")


@dataclass(frozen=True)
class Draft:
    home: Home
    text: str
    config: Config
    is_change: bool

    def apply(self) -> Path | None:
        """Write it, and return the backup of the file that it replaces."""
        backup = None
        private_dir(self.home.data)
        if self.is_change and self.home.config.exists():
            stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**9:09}"
            backup = self.home.config.with_name(f"config.yaml.{stamp}.bak")
            write_atomic(backup, self.home.config.read_bytes())
        if self.is_change:
            write_atomic(self.home.config.resolve(), self.text)
        self.home.config.chmod(0o600)
        return backup


def current_config(home: Home) -> Config:
    try:
        return load_config(home)
    except ConfigError as error:
        raise ConfigError(f"{error}\nMend that, or move the file away to start afresh.") from None


def _portable(home: Home, key: str, value: Any) -> Any:
    """A path inside the Hermes root is written from the home, so that it moves with it."""
    if key == "agents":
        return [{**one, "db_path": addresses.relative(home, Path(one["db_path"]))} for one in value]
    return addresses.relative(home, Path(value)) if value and key in _PATHS else value


def draft(home: Home, values: Mapping[str, Any]) -> Draft:
    """Set these dotted keys. The file's other keys and its comments stay."""
    exists = home.config.exists()
    before = text = read_text(home.config, limits.YAML_BYTES) if exists else _NEW
    try:
        for key, value in values.items():
            if isinstance(value, list) and exists:  # a list is replaced, not merged
                text = set_key(text, key.split("."), None)
            text = set_key(text, key.split("."), _portable(home, key, value))
    except (ValueError, yaml.YAMLError) as error:
        raise ConfigError(f"{home.config}: {error}; set it by hand") from None
    config = parse_config(parse_yaml(text, home.config).data, home)
    if exists and config == load_config(home):
        return Draft(home, before, config, is_change=False)
    return Draft(home, text, config, is_change=True)


@dataclass(frozen=True)
class Joining:
    """All that one profile needs."""

    profile: Profile
    config: Draft | None
    enabling: Rewrite
    link_to: Path | None
    """A folder install is seen by one profile only, so the others get a link to it."""

    def apply(self) -> None:
        if self.link_to:
            link = self.profile.home / "plugins" / PLUGIN
            link.parent.mkdir(exist_ok=True)
            is_inside = self.link_to.is_relative_to(profiles.root_of(self.profile.home))
            near = os.path.relpath(self.link_to, link.parent.resolve())
            link.symlink_to(near if is_inside else self.link_to, target_is_directory=True)
        if self.config:
            self.config.apply()
        self.enabling.apply()


def join(home: Home, curator: Home) -> Draft:
    """Given a curator and a profile that has no store, either way round, the profile joins."""
    if curator == home:
        raise InputError("--join takes the other home, of the curator or of the profile that joins")
    current_config(home)
    is_profile = (curator.root / "config.yaml").exists()
    if is_profile and curator_of(home) == home.root and curator_of(curator) in (None, home.root):
        home, curator = curator, home
    if not curator.config.exists():
        raise InputError(f"{curator.root} has no hegi/config.yaml; run setup there first")
    if further := load_config(curator).recall.home:
        raise InputError(f"{curator.root} is itself joined to {further}; join that one")
    return draft(home, {"recall.home": str(curator.root)})


def curator_of(home: Home) -> Path | None:
    """The home that this one recalls from, which may be itself; None if it has not been set up."""
    return (load_config(home).recall.home or home.root).resolve() if home.config.exists() else None


def is_installed(home: Path) -> bool:
    packaged = metadata.entry_points(group="hermes_agent.plugins", name=PLUGIN)
    return bool(packaged or activation.folder_of(home, PLUGIN))


def join_all(curator: Home, root: Path) -> tuple[list[Joining], list[str]]:
    """What to do for each profile, the curator included, and why some are left alone."""
    planned, left = [], []
    folder = activation.folder_of(curator.root, PLUGIN)
    for profile in profiles.under(root):
        home = Home(profile.home)
        try:
            if home != curator and curator_of(home) not in (None, curator.root):
                raise InputError("it is set up for another store; use --join to change that")
            if activation.is_enabled(home.root, OLD_PLUGIN):
                raise InputError(f"it has {OLD_PLUGIN} enabled")
            config = None if home == curator else draft(home, {"recall.home": str(curator.root)})
            enabling = activation.switch(home.root, on=[PLUGIN])
        except InputError as error:
            left.append(f"Left profile {profile.name} alone: {error}")
            continue
        needs_link = folder and not activation.folder_of(home.root, PLUGIN)
        planned.append(Joining(profile, config, enabling, folder if needs_link else None))
    return planned, left
