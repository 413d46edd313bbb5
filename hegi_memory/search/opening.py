"""How a store gets its index."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from hegi_memory.home import Home
from hegi_memory.model.memory import Hit, Memory, StoreRef
from hegi_memory.search import models
from hegi_memory.search.index import Index
from hegi_memory.util import addresses
from hegi_memory.util.text import digest

if TYPE_CHECKING:
    from hegi_memory.hookspecs import Setup


def index_file(home: Home, store: StoreRef) -> Path:
    suffix = f"-{digest(store.profile)[:12]}" if store.profile else ""
    return home.indexes / f"{store.name}{suffix}.db"


def open_index(setup: "Setup", store: str, root: Path | None = None) -> Index:
    """The index file of the store with this name. Recall reads it in an agent's turn.

    With `root`, each memory is a file below it, and recall leaves out one that has changed since.
    """
    about = {"store": store, "root": addresses.relative(setup.home, root) if root else ""}
    path = index_file(setup.home, StoreRef(store, setup.address))
    model = models.chosen(setup.config.search.model_dump(), setup.home)
    return Index(path, readonly=setup.readonly, about=about, model=model)


def search_among(memories: Iterable[Memory], query: str, limit: int) -> list[Hit]:
    """The same search with no file, for a store small enough to be read whole."""
    index = Index()
    try:
        index.put("", "", memories)
        return index.search(query, limit)
    finally:
        index.close()
