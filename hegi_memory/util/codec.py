"""Dataclasses to JSON values and back."""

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
