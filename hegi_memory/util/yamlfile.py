"""YAML files, read within limits and with the line of every key."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.util.textfile import read_text

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Document:
    data: Any
    lines: dict[KeyPath, int]

    def line_of(self, key: KeyPath) -> int | None:
        """The line of `key`, or of its nearest parent in the file."""
        return next(
            (self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), None
        )


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads `010` as 8, `9:30` as 570 and `1.10` as 1.1. These, and dates, stay text."""

    def construct_number(self, node: yaml.ScalarNode) -> int | str:
        plain = re.fullmatch(r"[-+]?(0|[1-9][0-9_]{0,30})", node.value)
        return int(node.value.replace("_", "")) if plain else str(node.value)

    def construct_date(self, node: yaml.ScalarNode) -> str:
        return str(node.value)

    def construct_fraction(self, node: yaml.ScalarNode) -> float | str:
        number = self.construct_yaml_float(node)
        return number if str(number) == node.value else str(node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_fraction)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_date)


def read_yaml(path: Path) -> Document:
    return parse_yaml(read_text(path, limits.YAML_BYTES), path)


def parse_yaml(text: str, name: object) -> Document:
    try:
        _check_depth(text, name)
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return Document(None, {})
        lines = _key_lines(root, name)
        return Document(loader.construct_document(root), lines)
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = error.problem or "not valid YAML"
        fix = _likely_fix(error, text.split("\n")[max(line - 2, 0) : line])
        raise InputError(f"{name}, line {line}: {problem}; {fix}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{name}: not valid YAML: {str(error).splitlines()[0]}") from None


def _likely_fix(error: yaml.MarkedYAMLError, near: list[str]) -> str:
    if any(line.startswith("```") for line in near):
        return "remove the ``` lines that came with the pasted text"
    if re.search("[\xa0\u3000：]", "".join(near)):
        return "retype the colon and the spaces there: one is a no-break or full-width character"
    if "'\\t'" in (error.problem or ""):
        return "indent with spaces, not tabs"
    if "double-quoted" in (error.context or ""):
        return "put a path with backslashes in single quotes"
    return "check the indentation and the quotes there"


def _check_depth(text: str, name: object) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.YAML_DEPTH:
            raise InputError(f"{name}: nested deeper than the limit of {limits.YAML_DEPTH}")


def _key_lines(root: yaml.Node, name: object) -> dict[KeyPath, int]:
    """Walks through aliases, so that a file which expands without end is refused here."""
    lines: dict[KeyPath, int] = {}
    todo: list[tuple[KeyPath, yaml.Node]] = [((), root)]
    while todo:
        path, node = todo.pop()
        if len(lines) > limits.YAML_NODES or len(path) > limits.YAML_DEPTH:
            raise InputError(f"{name}: expands past the limit of {limits.YAML_NODES:,} values")
        children: list[tuple[str | int, yaml.Node, yaml.Node]] = []
        if isinstance(node, yaml.MappingNode):
            children = [(str(key.value), key, value) for key, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            children = [(place, item, item) for place, item in enumerate(node.value)]
        for key, marker, value in children:
            line = marker.start_mark.line + 1
            if (*path, key) in lines:
                raise InputError(
                    f"{name}, line {line}: `{key}` is already set on line "
                    f"{lines[(*path, key)]}; keep one of them"
                )
            lines[(*path, key)] = line
            todo.append(((*path, key), value))
    return lines
