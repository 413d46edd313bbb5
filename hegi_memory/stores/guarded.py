"""Puts a deadline on every call to a store."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from hegi_memory.home import Home
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.model.ports import Store
from hegi_memory.util.deadline import Deadline

T = TypeVar("T")

# A store's own time-outs should fire first, since they can also stop what they started.
_GRACE = 3
# Work on the whole store, such as the first indexing of a large forest.
_WHOLE_STORE = 10

# Kept for the life of the process: a late call must hold back the next configuration's too.
_deadlines: dict[tuple[Home, StoreRef], Deadline] = {}


class GuardedStore:
    """A `Store` that passes each call on to `inner`."""

    def __init__(self, inner: Store, ref: StoreRef, home: Home, seconds: float) -> None:
        self.inner = inner
        self._seconds = seconds * _GRACE
        self._deadline = _deadlines.setdefault((home, ref), Deadline(f"the {ref.name} store", 0))

    def __getattr__(self, name: str) -> Any:
        member = getattr(self.inner, name)
        return partial(self._call, member) if callable(member) else member

    def entries(self) -> Iterator[Memory]:
        return iter(self._call(lambda: list(self.inner.entries())))

    def close(self) -> None:
        if not self._deadline.is_stuck:
            self.inner.close()

    def _call(self, method: Callable[..., T], *given: object, **named: object) -> T:
        """One that names no commit, draft, memory or query is about the whole store."""
        is_whole = all(value is None for value in (*given, *named.values()))
        self._deadline.seconds = self._seconds * (_WHOLE_STORE if is_whole else 1)
        return self._deadline.call(partial(method, *given, **named))
