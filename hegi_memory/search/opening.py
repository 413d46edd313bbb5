"""How a store gets its index."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hegi_memory.home import Home
from hegi_memory.language.sentences import sentences
from hegi_memory.model.memory import Hit, Memory, StoreRef
from hegi_memory.search import models
from hegi_memory.search.index import Index
from hegi_memory.search.ranking import NO_MATCH
from hegi_memory.search.rows import wording
from hegi_memory.util import addresses
from hegi_memory.util.sqlite import read_only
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
    kept = partial(kept_cues, setup.home)
    return Index(path, readonly=setup.readonly, about=about, model=model, cues=kept)


def kept_cues(home: Home, texts: Iterable[str]) -> dict[str, str]:
    """The cues in `state.db` for these texts. Without them a memory is still found by its words."""
    query = "SELECT words FROM cues WHERE wording = ?"
    with suppress(sqlite3.Error, OSError), closing(read_only(home.state)) as db:
        return {text: row[0] for text in texts for row in db.execute(query, (wording(text),))}
    return {}


def search_among(memories: Iterable[Memory], query: str, limit: int) -> list[Hit]:
    """The same search with no file, for a store small enough to be read whole."""
    index = Index()
    try:
        index.put("", "", memories)
        return index.search(query, limit)
    finally:
        index.close()


_checked: ContextVar[set[object] | None] = ContextVar("checked", default=None)


@contextmanager
def one_look() -> Iterator[None]:
    """Nothing may write to a store inside it."""
    token = _checked.set(outer if (outer := _checked.get()) is not None else set())
    try:
        yield
    finally:
        _checked.reset(token)


def has_checked(reader: object) -> bool:
    return reader in (_checked.get() or ())


def note_checked(reader: object) -> None:
    if (checked := _checked.get()) is not None:
        checked.add(reader)


LONG = 600
_MOST = 100_000


def focus(hit: Hit, query: str) -> Hit:
    """The hit with the text and the signals of the passage that matches best.

    It also gives signals to a hit from a store that searches by itself.
    """
    text = hit.memory.text
    if len(text) <= LONG and hit.signals:
        return hit
    pieces = [text] if len(text) <= LONG else _passages(text[:_MOST])
    best = search_among((Memory(str(at), piece, "") for at, piece in enumerate(pieces)), query, 1)
    signals = {**hit.signals, **(best[0].signals if best else NO_MATCH)}
    passage = best[0].memory.text if best else text[:LONG]
    return Hit(replace(hit.memory, text=passage), hit.score, signals)


def excerpt(hit: Hit, query: str) -> Hit:
    """The same for a reader, who must see that there is more."""
    focused = focus(hit, query)
    if len(hit.memory.text) <= LONG:
        return focused
    return replace(focused, memory=replace(hit.memory, text=f"… {focused.memory.text} …"))


def _passages(text: str) -> list[str]:
    return [part[at : at + LONG] for part in sentences(text) for at in range(0, len(part), LONG)]
