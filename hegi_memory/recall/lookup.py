"""Recall for a command: every store as it is now, whatever state its index is in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from hegi_memory.db.schema import memories
from hegi_memory.errors import UnavailableError
from hegi_memory.memory import catalogue
from hegi_memory.memory.recalled import Recalled, Viewer
from hegi_memory.model import audience
from hegi_memory.model.memory import Hit, StoreRef
from hegi_memory.model.ports import Store
from hegi_memory.recall import relevance
from hegi_memory.records import chats
from hegi_memory.runtime import Runtime
from hegi_memory.search.opening import search_among


def find(rt: Runtime, query: str, viewer: Viewer, limit: int = 5) -> list[Recalled]:
    """The approved memories that answer `query`, best first."""
    found = list[Recalled]()
    with catalogue.reading(rt.home) as ledger:
        for ref in _stores(rt):
            store = rt.store(ref)
            searched = _search(store, query, max(limit, relevance.DEPTH))
            hits = [_located(rt, ref, hit) for hit in searched if relevance.for_search(hit)]
            found += viewer.admit(hits, ref, ledger, shared=store.shared and ref == rt.forest)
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


def viewer_at(rt: Runtime, places: Sequence[str], profile: Path) -> Viewer:
    """Anywhere but in the terminal, the reader is the agent of `profile`."""
    with rt.db.read() as conn:
        groups = chats.all_ids(conn, rt.config.telegram.chat_id)
    is_operator = tuple(places) == (audience.TERMINAL,)
    reader = "" if is_operator else rt.address(profile)
    return Viewer(places, rt.config.approvers, groups, reader, rt.config.audience_of_external)


def _stores(rt: Runtime) -> list[StoreRef]:
    """The main store, and each store of a profile that holds an approved lesson."""
    used = select(memories.c.store, memories.c.profile).distinct()
    with rt.db.read() as conn:
        rows = conn.execute(used.where(memories.c.live, memories.c.profile != ""))
        return [rt.forest, *(StoreRef(*row) for row in rows)]
