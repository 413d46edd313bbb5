"""Variables from `.env` files."""

import io
import os
from pathlib import Path

from dotenv import dotenv_values

from hegi_memory import limits
from hegi_memory.util.textfile import read_text


def read_env(path: Path) -> dict[str, str]:
    """The file's variables; none if it does not exist."""
    if not path.exists():
        return {}
    values = dotenv_values(
        stream=io.StringIO(read_text(path, limits.YAML_BYTES)), interpolate=False
    )
    return {name: value.strip() for name, value in values.items() if value}


def variable(name: str, path: Path) -> str:
    """The file wins, since a gateway's environment may belong to another profile."""
    return read_env(path).get(name) or os.environ.get(name, "")
