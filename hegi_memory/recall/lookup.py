"""Recall for a command: every store as it is now, whatever state its index is in."""

from dataclasses import replace

from hegi_memory.errors import UnavailableError
from hegi_memory.memory import catalogue, listing
from hegi_memory.memory.catalogue import Recalled
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Hit, StoreRef
from hegi_memory.model.ports import Store
from hegi_memory.recall import relevance
from hegi_memory.runtime import Runtime
from hegi_memory.search.opening import search_among


def find(rt: Runtime, query: str, viewer: Viewer, limit: int = 5) -> list[Recalled]:
    """The approved memories that answer `query`, best first."""
    found = list[Recalled]()
    with rt.db.read() as conn:
        for ref in listing.in_use(rt):
            store = rt.store(ref)
            # The best may all be for other audiences.
            for depth in (max(limit, relevance.DEPTH) * more for more in (1, 16, 256)):
                searched = _search(store, query, depth)
                hits = [_located(rt, ref, hit) for hit in searched if relevance.for_search(hit)]
                shared = store.shared and not ref.profile
                admitted = [*catalogue.of(conn).admit(viewer, hits, ref, shared=shared)]
                if len(admitted) >= limit or len(hits) < depth:
                    break
            found += admitted
    return sorted(found, key=lambda item: -item.score)[:limit]


def _located(rt: Runtime, ref: StoreRef, hit: Hit) -> Hit:
    """Only the whole path says which profile's file it is."""
    path = str(rt.path(hit.memory.path, ref.profile)) if ref.profile else hit.memory.path
    return replace(hit, memory=replace(hit.memory, path=path))


def _search(store: Store, query: str, limit: int) -> list[Hit]:
    try:
        return store.search(query, limit)
    except UnavailableError:
        # An MCP server is reached only in a gateway, but its forest can be read anywhere.
        return search_among(store.entries(), query, limit)
