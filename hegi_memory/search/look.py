"""Lets the searches behind one verdict share one walk of the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_checked: ContextVar[set[object] | None] = ContextVar("checked", default=None)


@contextmanager
def one_look() -> Iterator[None]:
    """Nothing may write to a store inside it."""
    token = _checked.set(outer if (outer := _checked.get()) is not None else set())
    try:
        yield
    finally:
        _checked.reset(token)


def has_checked(reader: object) -> bool:
    return reader in (_checked.get() or ())


def note_checked(reader: object) -> None:
    if (checked := _checked.get()) is not None:
        checked.add(reader)
