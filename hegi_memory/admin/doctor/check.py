"""One finding of `doctor`, and what every check is given."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hegi_memory.config import Config, load_config
from hegi_memory.errors import ConfigError
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home


@dataclass(frozen=True)
class Check:
    name: str
    status: str
    """`ok`, `warn` or `fail`."""
    detail: str
    fix: str = ""


@dataclass(frozen=True)
class Patient:
    home: Home
    host: Host

    @cached_property
    def config(self) -> Config:
        return load_config(self.home)

    @property
    def config_or_defaults(self) -> Config:
        """For the checks that are made even if the file is wrong."""
        try:
            return self.config
        except ConfigError:
            return Config()

    @property
    def env_file(self) -> Path:
        return self.config.env_file(self.home)

    @property
    def sources(self) -> list[Path]:
        return [agent.db_path for agent in self.config.agents] or [self.home.hermes_state]
