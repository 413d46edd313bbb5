"""Stands in for a store when what is purged is in none: an archived memory, a task, a message.

It is there so that such a purge is approved and recorded like any other removal.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from hegi_memory.hookspecs import Setup, hookimpl
from hegi_memory.model.memory import Commit, Draft, Edit, Hit, Memory, Operation
from hegi_memory.model.ports import Store
from hegi_memory.stores.journaled import JournaledStore
from hegi_memory.util.text import digest

NAME = "history"


def target(memory_id: str, text: str = "") -> Memory:
    return Memory(memory_id, text, digest(memory_id))


class HistoryStore(JournaledStore):
    operations: frozenset[Operation] = frozenset({"remove"})
    shared = True

    def search(self, query: str, limit: int) -> list[Hit]:
        return []

    def entries(self) -> Iterator[Memory]:
        return iter(())

    def get(self, memory_id: str) -> Memory:
        return target(memory_id)

    def plan(self, draft: Draft) -> Commit:
        return Commit(draft.key, draft.change.targets[0].id, "", ())

    def stored(self, edit: Edit) -> str | None:
        return None

    def write(self, edits: Sequence[Edit]) -> None:
        """The `purge` job that follows the commit does the erasing."""


@hookimpl
def hegi_stores() -> Mapping[str, Callable[[Setup], Store]]:
    return {NAME: lambda setup: HistoryStore(setup, NAME)}
