"""The `history` store: memories that have left their own store, and live on in the ledger.

It is there so that purging one of them is approved and recorded like any other removal.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing

from sqlalchemy import text as sql

from hegi_memory.db.database import Database
from hegi_memory.hookspecs import Setup, hookimpl
from hegi_memory.model.memory import Commit, Draft, Edit, Hit, Memory, Operation
from hegi_memory.model.ports import Store
from hegi_memory.stores.journaled import JournaledStore
from hegi_memory.util.text import digest

NAME = "history"
# What an agent wrote is in the ledger only as the target of a removal or a replacement.
_KNOWN = sql(
    """SELECT memory_id FROM ledger WHERE profile = :profile
    UNION SELECT json_extract(value, '$.id')
    FROM ledger JOIN ledger_texts USING (seq), json_each(body, '$.draft.change.targets')
    WHERE profile = :profile"""
)


def target(memory_id: str, text: str = "") -> Memory:
    return Memory(memory_id, text, digest(memory_id))


class HistoryStore(JournaledStore):
    operations: frozenset[Operation] = frozenset({"remove"})
    shared = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, NAME)
        self._state, self._profile = setup.home.state, setup.profile

    def search(self, query: str, limit: int) -> list[Hit]:
        return []

    def entries(self) -> Iterator[Memory]:
        """All that the ledger knows: it is not told when an agent deletes an entry by itself."""
        with closing(Database(self._state, readonly=True)) as db, db.read() as conn:
            return map(target, conn.scalars(_KNOWN, {"profile": self._profile}).all())

    def plan(self, draft: Draft) -> Commit:
        return Commit(draft.key, draft.change.targets[0].id, "", ())

    def stored(self, edit: Edit) -> str | None:
        return None

    def write(self, edits: Sequence[Edit]) -> None:
        """The `purge` job that follows the commit does the erasing."""


@hookimpl
def hegi_stores() -> Mapping[str, Callable[[Setup], Store]]:
    return {NAME: HistoryStore}
