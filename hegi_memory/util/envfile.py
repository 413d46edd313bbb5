"""Variables from `.env` files."""

import difflib
import io
import os
import re
from pathlib import Path

from dotenv.main import resolve_variables
from dotenv.parser import Binding, parse_stream

from hegi_memory import limits
from hegi_memory.util.textfile import read_text


def read_env(path: Path) -> dict[str, str]:
    """The file's variables, with `${NAME}` filled in as Hermes does; none if it does not exist."""
    lines = [(line.key, line.value) for line in _parse(path) if line.key]
    values = resolve_variables(lines, override=True)
    return {name: value.strip() for name, value in values.items() if value}


def mistyped(path: Path, prefix: str, wanted: str) -> str:
    """What is wrong with the first line that was meant to set such a variable, if any is.

    Like Hermes, `read_env` passes over such a line. Where `wanted` is not set, a name close to it
    counts too.
    """
    lines = _parse(path)
    is_set = any(line.key == wanted for line in lines)
    for line in lines:
        text, name = line.original.string, line.key or ""
        blank_lines = text.removesuffix(text.lstrip()).count("\n")
        place = f"{path}, line {line.original.line + blank_lines}"
        meant = re.match(rf"\s*(?:export\s+|set\s+|\$env:)?({re.escape(prefix)}\w*)", text)
        if meant and (name != meant[1] or line.value is None):
            return f"{place}: {meant[1]} cannot be read; write it as NAME=value"
        is_close = difflib.get_close_matches(name.upper(), [wanted], cutoff=0.87)
        if is_close and not is_set and wanted not in name:
            return f"{place}: Hermes does not read {name}; did you mean {wanted}?"
    return ""


def _parse(path: Path) -> list[Binding]:
    # Secret managers serve this file through a named pipe.
    text = read_text(path, limits.YAML_BYTES, piped=True) if path.exists() else ""
    return list(parse_stream(io.StringIO(text)))


def variable(name: str, path: Path) -> str:
    """The file wins, since a gateway's environment may belong to another profile."""
    return read_env(path).get(name) or os.environ.get(name, "")
