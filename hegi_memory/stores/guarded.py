"""Puts a deadline on every call to a store."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from hegi_memory.home import Home
from hegi_memory.model.memory import Commit, Draft, Hit, Memory, Operation, StoreRef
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
    def __init__(self, inner: Store, ref: StoreRef, home: Home, seconds: float) -> None:
        self.inner = inner
        self._seconds = seconds * _GRACE
        self._deadline = _deadlines.setdefault((home, ref), Deadline(f"the {ref.name} store", 0))

    def _call(self, work: Callable[[], T], *, whole: bool = False) -> T:
        self._deadline.seconds = self._seconds * (_WHOLE_STORE if whole else 1)
        return self._deadline.call(work)

    @property
    def operations(self) -> frozenset[Operation]:
        return self.inner.operations

    @property
    def shared(self) -> bool:
        return self.inner.shared

    def search(self, query: str, limit: int) -> list[Hit]:
        return self._call(lambda: self.inner.search(query, limit))

    def get(self, memory_id: str) -> Memory | None:
        return self._call(lambda: self.inner.get(memory_id))

    def entries(self) -> Iterator[Memory]:
        return iter(self._call(lambda: list(self.inner.entries()), whole=True))

    def draft(self, draft: Draft) -> str:
        return self._call(lambda: self.inner.draft(draft))

    def read_draft(self, draft_id: str) -> str:
        return self._call(lambda: self.inner.read_draft(draft_id))

    def approve(self, draft_id: str, note: str) -> None:
        self._call(lambda: self.inner.approve(draft_id, note))

    def commit(self, draft_id: str) -> Commit:
        return self._call(lambda: self.inner.commit(draft_id))

    def find(self, key: str) -> Commit | None:
        return self._call(lambda: self.inner.find(key))

    def validate(self, commit: Commit | None) -> list[str]:
        return self._call(lambda: self.inner.validate(commit), whole=commit is None)

    def audit(self, commit: Commit | None) -> list[str]:
        return self._call(lambda: self.inner.audit(commit), whole=commit is None)

    def index(self, commit: Commit | None) -> None:
        self._call(lambda: self.inner.index(commit), whole=commit is None)

    def backup(self, commit: Commit | None) -> None:
        self._call(lambda: self.inner.backup(commit), whole=commit is None)

    def close(self) -> None:
        if not self._deadline.is_stuck:
            self.inner.close()
