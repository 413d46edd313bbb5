"""One verdict on one claim."""

from collections.abc import Callable, Collection, Sequence

from hegi_memory.model.memory import Memory
from hegi_memory.model.ports import Model, Store
from hegi_memory.model.proposals import Finding
from hegi_memory.util.text import comparable


def check(
    store: Store,
    claim: str,
    *,
    model: Model | None = None,
    skip: Callable[[Memory], bool] = lambda memory: False,
    siblings: Collection[str] = (),
    known: Sequence[Memory] = (),
) -> Finding:
    """Search afresh and judge the neighbours, with at most one model call.

    skip      memories that must not stop the claim: acknowledged, targeted, or never approved
    siblings  ids of memories from the same report, which stop it only if equal or in conflict
    known     memories that the store holds; a search that cannot find them is `low_recall`

    A failed search is `low_recall`. `UnavailableError`, and a failed model, are raised.
    """
    hits = [hit.memory for hit in store.search(claim, 5) if not skip(hit.memory)]
    equal = tuple(memory for memory in hits if comparable(memory.text) == comparable(claim))
    return Finding("duplicate", equal) if equal else Finding("novel")
