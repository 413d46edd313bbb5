"""Reading again in smaller pieces, when a model cannot take as much as it was given."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from hegi_memory.llm import TooLongError
from hegi_memory.model.ports import Step

T = TypeVar("T")
_SMALLEST = 500


def fitted(read: Callable[[int, Step], T], size: int, step: Step) -> T:
    """`read(size, step)`, whose calls hold `size` characters at most, halved until they all fit."""
    suffix = ""
    while True:
        try:
            return read(size, partial(_step, step, size, suffix))
        except _ShrinkError as smaller:
            (size,) = smaller.args
            suffix = f"@{size}"


class _ShrinkError(Exception):
    pass


def _step(step: Step, size: int, suffix: str, name: str, work: Callable[[], Any]) -> Any:
    """A call that did not fit is recorded too, so a restart does not pay for it again."""

    def attempt() -> Any:
        try:
            return work()
        except TooLongError as error:
            if (half := min(size, error.chars) // 2) < _SMALLEST:
                raise
            return {"shrink_to": half}

    result = step(name + suffix, attempt)
    if isinstance(result, dict) and "shrink_to" in result:
        raise _ShrinkError(result["shrink_to"])
    return result
