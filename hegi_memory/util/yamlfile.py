"""YAML files: read within limits, and edited without touching another byte."""

import copy
import re
from collections.abc import Sequence
from contextlib import suppress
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


class _Limited(yaml.SafeLoader):
    """Counts values as aliases would expand them, before anything is built.

    Not the faster C parser: that takes a tab after a colon, which Hermes's gateway refuses.
    """

    def __init__(self, text: str, name: object) -> None:
        super().__init__(text)
        self._name, self._count = name, 0
        self._sizes: dict[str | None, int] = {}
        self._opened: list[tuple[str | None, int]] = []

    def get_event(self) -> Any:
        event = super().get_event()  # type: ignore[no-untyped-call]
        if isinstance(event, yaml.AliasEvent):
            is_loop = any(anchor == event.anchor for anchor, _ in self._opened)
            self._count += limits.YAML_NODES if is_loop else self._sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._opened.append((event.anchor, self._count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = self._opened.pop()
            self._sizes[anchor] = self._count - start
        elif isinstance(event, yaml.ScalarEvent):  # a long text counts as many values
            self._sizes[event.anchor] = len(event.value) // 100
            self._count += self._sizes[event.anchor]
        self._count += 1
        name = self._name
        if self._count > limits.YAML_NODES:
            raise InputError(f"{name}: expands past the limit of {limits.YAML_NODES:,} values")
        if len(self._opened) > limits.YAML_DEPTH:
            raise InputError(f"{name}: nested deeper than the limit of {limits.YAML_DEPTH} levels")
        return event


class _Loader(_Limited):
    """YAML 1.1 reads `010` as 8, `9:30` as 570 and `1.10` as 1.1. These, and dates, stay text."""

    def construct_number(self, node: yaml.ScalarNode) -> int | str:
        plain = re.fullmatch(r"[-+]?(0|[1-9][0-9_]{0,30})", node.value)
        return int(node.value.replace("_", "")) if plain else str(node.value)

    def construct_fraction(self, node: yaml.ScalarNode) -> float | str:
        number = self.construct_yaml_float(node)
        return number if str(number) == node.value else str(node.value)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_fraction)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def read_yaml(path: Path) -> Document:
    return parse_yaml(read_text(path, limits.YAML_BYTES), path)


def parse_yaml(text: str, name: object, *, strict: bool = True) -> Document:
    """Without `strict` it is read as Hermes reads it: of a key given twice, the last holds."""
    try:
        if not strict:
            return Document(_Limited(text, name).get_single_data(), {})
        loader = _Loader(text, name)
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


def _key_lines(root: yaml.Node, name: object) -> dict[KeyPath, int]:
    lines: dict[KeyPath, int] = {}
    todo: list[tuple[KeyPath, yaml.Node]] = [((), root)]
    while todo:
        path, node = todo.pop()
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


class _Composer(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        """An alias stays where it was typed, instead of becoming the node that it names."""
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        event = self.get_event()  # type: ignore[no-untyped-call]
        return yaml.ScalarNode("alias", "", event.start_mark, event.end_mark)


def set_key(text: str, path: Sequence[str], value: object) -> str:
    """Raises `ValueError` if the change would reach another key too, as through an anchor."""
    before = yaml.safe_load(text) or {}
    wanted = _with(before, path, value)
    if repr(wanted) == repr(before):  # not ==, by which 1 is true
        return text
    edited = _spliced(text, path, wanted)
    with suppress(yaml.YAMLError):
        if repr(yaml.safe_load(edited)) == repr(wanted):
            return edited
    raise ValueError(f"`{'.'.join(path)}` cannot be set without changing other keys")


def _with(data: Any, path: Sequence[str], value: object) -> Any:
    if not path:
        return copy.deepcopy(value)
    section = data if isinstance(data, dict) else {}
    return {**section, path[0]: _with(section.get(path[0]), path[1:], value)}


def _spliced(text: str, path: Sequence[str], wanted: Any) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    if text.lstrip("\ufeff") and not text.endswith("\n"):
        text += newline
    node = yaml.compose(text, _Composer)
    if node is None or (isinstance(node, yaml.ScalarNode) and not node.value):
        return text + _block(wanted, 0, newline)
    if not _is_block(node):
        return text[: node.start_mark.index] + _flow(wanted) + text[node.end_mark.index :]
    for depth, name in enumerate(path):
        wanted, column = wanted[name], node.value[0][0].start_mark.column
        # Of a key that is given twice, the last one counts.
        pair = next((pair for pair in reversed(node.value) if pair[0].value == name), None)
        if pair is None:
            at = _line_end(text, _end(node))
            return text[:at] + _block({name: wanted}, column, newline) + text[at:]
        key, node = pair
        if not (depth + 1 < len(path) and isinstance(node, yaml.MappingNode) and _is_block(node)):
            break
    return _replaced(text, key, node, wanted, newline)


def _replaced(text: str, key: Any, node: Any, value: Any, newline: str) -> str:
    start, end = text.index(":", key.end_mark.index) + 1, _end(node)
    if isinstance(node, yaml.SequenceNode) and _is_block(node) and isinstance(value, list):
        return _relisted(text, start, node, value, newline)
    if isinstance(value, dict) and node.start_mark.index == end:
        at = _line_end(text, end)
        return text[:at] + _block(value, key.start_mark.column + 2, newline) + text[at:]
    ending = newline if text[end - 1] == "\n" else ""
    return f"{text[:start]} {_flow(value)}{ending}{text[end:]}"


def _relisted(text: str, start: int, node: Any, items: list[Any], newline: str) -> str:
    """Items that stay keep their lines, and so their comments."""
    present = [item.value for item in node.value]
    added = [item for item in items if item not in present]
    at = _line_end(text, _end(node))
    first = node.value[0].start_mark
    column = text[first.index - first.column : first.index].find("-")
    text = text[:at] + (_block(added, column, newline) if added else "") + text[at:]
    for item in reversed(node.value):
        if item.value not in items:
            line = item.start_mark.index - item.start_mark.column
            text = text[:line] + text[_line_end(text, _end(item)) :]
    return text if items else f"{text[:start]} []{text[start:]}"


def _is_block(node: Any) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _end(node: Any) -> int:
    """A block's own end mark lies past the comments that belong to whatever follows it."""
    while _is_block(node):
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _line_end(text: str, index: int) -> int:
    return text.index("\n", index - 1) + 1


def _block(value: object, column: int, newline: str) -> str:
    lines = yaml.safe_dump(value, sort_keys=False, allow_unicode=True).splitlines()
    return "".join(" " * column + line + newline for line in lines)


def _flow(value: object) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 10**6}
    return str(yaml.safe_dump([value], default_flow_style=True, **options)).strip()[1:-1]
