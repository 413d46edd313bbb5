"""Which search results a reader may be given: approved, unchanged, and for their eyes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from hegi_memory.memory.catalogue import Approved, Standing
from hegi_memory.model import audience
from hegi_memory.model.memory import Hit, Memory, StoreRef


@dataclass(frozen=True, slots=True)
class Recalled:
    """An external forest's own entry has no approver."""

    memory: Memory
    store: StoreRef
    score: float
    standing: Standing | None = None

    @property
    def approved_by(self) -> str | None:
        return self.standing.approved_by if self.standing else None

    @property
    def date(self) -> str:
        """The day it was said, or failing that the day it was approved."""
        return self.memory.date or (self._approved() or "")[:10]

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.memory.id,
            "text": self.memory.text,
            "path": self.memory.path,
            "score": round(self.score, 4),
            "approved_by": self.approved_by,
            "approved_at": self._approved(),
            "date": self.date,
            "project": self.memory.project,
            "store": self.store.name,
            "external": self.approved_by is None,
        }

    def _approved(self) -> str | None:
        return timestamp(self.standing.approved_at) if self.standing else None


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True)
class Viewer(audience.Viewer):
    external: Callable[[Memory], str] = lambda memory: audience.TERMINAL
    """The audience of an entry that others wrote."""

    def is_for_its_profile(self, store: StoreRef, memory_id: str, ledger: Approved) -> bool:
        """What is or was in one profile's `MEMORY.md` is for all its chats, and for no other's."""
        if not self.profile or store.profile:
            return self.profile in ("", store.profile)
        row = ledger.standing(store, memory_id)
        if row is None or row.audience != audience.EVERYONE:
            return True
        return ledger.field(row, "fields.profile") in ("", self.profile)

    def admit(
        self, hits: Iterable[Hit], store: StoreRef, ledger: Approved, *, shared: bool
    ) -> Iterator[Recalled]:
        """In a `shared` store, what others wrote is the user's own."""
        for hit in hits:
            if not self.is_for_its_profile(store, hit.memory.id, ledger):
                continue
            row = ledger.standing(store, hit.memory.id)
            if row is None:
                if shared and self.may_see(self.external(hit.memory)):
                    yield Recalled(hit.memory, store, hit.score)
            elif row.live and self.may_see(row.audience):
                if row.hash == hit.memory.hash:
                    # Hermes's files have no place for a date.
                    said = hit.memory.date or ledger.field(row, "date")
                    yield Recalled(replace(hit.memory, date=said), store, hit.score, row)
                elif shared:
                    yield Recalled(hit.memory, store, hit.score)
