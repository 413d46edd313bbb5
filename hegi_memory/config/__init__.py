"""`config.yaml`: its keys, and reading it."""

from hegi_memory.config.loader import load_config, parse_config
from hegi_memory.config.schema import Config

__all__ = ["Config", "load_config", "parse_config"]
