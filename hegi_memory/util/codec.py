"""Dataclasses to JSON values and back."""

import json
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(value: object) -> Any:
    if isinstance(value, list | tuple):
        return [dump(item) for item in value]
    kind: Any = type(value)
    return _adapter(kind).dump_python(value, mode="json")


def load(kind: type[T], value: object) -> T:
    key: Any = kind
    loaded: T = _adapter(key).validate_python(value)
    return loaded


def mapping(value: Any) -> dict[str, Any]:
    """A JSON object, given as it is or as its text; empty for anything else."""
    if isinstance(value, str | bytes):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}
