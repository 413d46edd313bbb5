"""Variables from `.env` files."""

import io
import os
import re
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from hegi_memory import limits
from hegi_memory.util.textfile import read_text


def read_env(path: Path) -> dict[str, str]:
    """The file's variables; none if it does not exist."""
    values = {line.key: line.value for line in _parse(path)}
    return {name: value.strip() for name, value in values.items() if name and value}


def mistyped(path: Path, prefix: str) -> str:
    """What is wrong with the first line that was meant to set such a variable, if any is.

    Like Hermes, `read_env` passes over such a line.
    """
    for line in _parse(path):
        text = line.original.string
        meant = re.match(rf"(\s*)(?:export\s+|set\s+|\$env:)?({re.escape(prefix)}\w*)", text)
        if meant and (line.key != meant[2] or line.value is None):
            number = line.original.line + meant[1].count("\n")
            return f"{path}, line {number}: {meant[2]} cannot be read; write it as NAME=value"
    return ""


def _parse(path: Path) -> list[Binding]:
    text = read_text(path, limits.YAML_BYTES) if path.exists() else ""
    return list(parse_stream(io.StringIO(text)))


def variable(name: str, path: Path) -> str:
    """The file wins, since a gateway's environment may belong to another profile."""
    return read_env(path).get(name) or os.environ.get(name, "")
