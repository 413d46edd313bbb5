"""A `config.yaml` that has been checked and not yet written."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from hegi_memory import limits
from hegi_memory.config import Config, load_config, parse_config
from hegi_memory.errors import ConfigError
from hegi_memory.home import Home
from hegi_memory.util import addresses
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.textfile import read_text
from hegi_memory.util.yamledit import set_key
from hegi_memory.util.yamlfile import parse_yaml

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
