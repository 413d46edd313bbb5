"""Named gaps between an effect and the record of it, where tests kill the process."""

from collections.abc import Callable

listeners: list[Callable[[str], None]] = []


def crashpoint(name: str) -> None:
    for listener in listeners:
        listener(name)
