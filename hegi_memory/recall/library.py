"""The memory that a profile recalls from, its own or its curator's. It writes nothing there.

A turn cannot wait for a walk of the store, so it searches the index as the worker left it, and
then checks each result against the ledger and against its file.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from hegi_memory.config import Config, load_config
from hegi_memory.config.schema import Recall
from hegi_memory.errors import ConfigError, HegiError
from hegi_memory.hermes import policy
from hegi_memory.hermes.turn import Turn
from hegi_memory.home import Home
from hegi_memory.memory import catalogue
from hegi_memory.memory.catalogue import Catalogue, Recalled
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Hit, StoreRef
from hegi_memory.recall import relevance
from hegi_memory.recall.history import Choose, History, Past
from hegi_memory.search import models
from hegi_memory.search.index import Index
from hegi_memory.search.opening import excerpt, index_file
from hegi_memory.stores.forest import reader
from hegi_memory.util import addresses
from hegi_memory.util.files import stamp


@dataclass(frozen=True)
class Visit:
    """One look at the memory, on behalf of one turn."""

    turn: Turn
    limits: Recall
    viewer: Viewer
    catalogue: Catalogue
    store: StoreRef
    home: Home
    config: Config
    past: Past
    opened: Callable[["Visit"], Index | None]

    def index(self) -> Index | None:
        return self.opened(self)

    @cached_property
    def history(self) -> History:
        talk = self.viewer.conversations.of(self.viewer.places[0])
        past = self.past.follow(self.catalogue, self.store, self.viewer)
        today = talk.local_time(time.time()).date()
        return History(self.catalogue, self.viewer, self.store, past, self.get, today)

    def answer(self, query: str, choose: Choose, *context: Iterable[str]) -> list[Recalled]:
        return self.history.answer(query, partial(self.search, choose=choose), choose, *context)

    def get(self, memory_id: str) -> list[Recalled]:
        index = self.index()
        kept = index and index.get(memory_id)
        return self.admit(index, [Hit(kept, 1)]) if index and kept else []

    def search(self, query: str, choose: Choose) -> list[Recalled]:
        index = self.index() if query.strip() else None
        if index is None:
            return []
        find = partial(index.search, hidden=self.viewer.other_groups)
        return self.admit(index, _relevant(find, query, choose, self.limits.max_memories + 1))

    def admit(self, index: Index, hits: Iterable[Hit]) -> list[Recalled]:
        about = index.about()
        shared = bool(about.get("shared") or (about.get("root") and self.store.name != "embedded"))
        admitted = self.catalogue.admit(self.viewer, hits, self.store, shared=shared)
        root = self.config.memory.approval.forest_root or self.home.forest
        current = (
            item
            for item in relevance.near_the_best(admitted)
            if not about.get("root") or reader.holds(root, item.memory, index.sources)
        )
        return list(islice(current, self.limits.max_memories))


class Library:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._configs: dict[Home, tuple[object, Config | None, str]] = {}
        self._open: tuple[object, Index] | None = None
        self._curators: dict[Path, Home] = {}
        self._viewers: dict[object, tuple[Config, object, Viewer]] = {}
        self._pasts: dict[object, Past] = {}
        self._fetching = ""

    def settings(self, home: Home | None = None) -> Config | None:
        """While `config.yaml` is wrong, the last good one. None if there is none, or no memory."""
        home = home or self.home
        version = stamp(home.config) or home.data.is_dir()
        if home not in self._configs or self._configs[home][0] != version:
            self._configs[home] = (version, *_read(home)) if version else (version, None, "")
        return self._configs[home][1]

    def config_error(self) -> str:
        return next((error for _, _, error in list(self._configs.values()) if error), "")

    def curator(self, own: Config | None) -> Home:
        named = own and own.recall.home
        if named and named not in self._curators:
            self._curators[named] = Home.resolve(named)
        return self._curators[named] if named else self.home

    @contextmanager
    def visit(self, turn: Turn, own: Config) -> Iterator[Visit | None]:
        home = self.curator(own)
        config = self.settings(home)
        if config is None:
            raise HegiError(f"`recall.home` is {home.root}, which has no usable memory")
        if not config.enabled:
            yield None
            return
        store = StoreRef(config.memory.store)
        viewer = self._viewer(home, config, turn)
        past = self._pasts.get((home, store)) or self._pasts.setdefault((home, store), Past())
        with catalogue.reading(home) as ledger:
            visit = Visit(turn, own.recall, viewer, ledger, store, home, config, past, self._index)
            yield visit

    def _viewer(self, home: Home, config: Config, turn: Turn) -> Viewer:
        """With many groups, making one would take longer than the search."""
        known, key = policy.current(home), (turn.places, turn.profile)
        made = self._viewers.get(key)
        if not (made and made[0] is config and made[1] is known):
            last = (known or policy.Policy()).conversations
            moves = {g.chats[0]: g.id for g in last.groups if g.chats[1:]}
            chats = config.conversations.following(moves, last.ever)
            viewer = chats.viewer(*turn.places, profile=addresses.of(home, turn.profile))
            made = self._viewers[key] = config, known, viewer
        return made[2]

    def _index(self, visit: Visit) -> Index | None:
        path = index_file(visit.home, visit.store)
        if not path.exists():
            if visit.catalogue.live_in(visit.store, 1):
                raise HegiError(f"the search index {path} is missing; run `hegi reindex`")
            return None
        wanted = path, self._ready(models.chosen(visit.config.search.model_dump(), visit.home))
        if self._open is None or self._open[0] != wanted:
            self._open = wanted, Index(path, readonly=True, model=wanted[1])
        index = self._open[1]
        if "store" not in index.about():
            self._open = None
            raise HegiError(f"the search index {path} is damaged; run `hegi reindex`")
        return index

    def _ready(self, model: str) -> str:
        """Turns search by words alone until the model has loaded. Only the worker downloads it."""
        if not model or models.is_loaded(model):
            return model
        if self._fetching != model:
            self._fetching = model
            threading.Thread(
                target=self._load, args=(model,), name="hegi-model", daemon=True
            ).start()
        return ""

    def _load(self, model: str) -> None:
        with suppress(HegiError):  # the worker meets the same error, and reports it
            models.load(model, download=False)
        self._fetching = ""


def _relevant(
    find: Callable[[str, int], list[Hit]], query: str, choose: Choose, page: int
) -> Iterator[Hit]:
    """It looks further only while it is asked to, as when the best are for another audience."""
    seen = set[str]()
    for depth in (page, page * 8, page * 64):
        hits = find(query, depth)
        is_relevant = False
        for hit in (excerpt(hit, query) for hit in hits if hit.memory.id not in seen):
            seen.add(hit.memory.id)
            if is_relevant := choose(hit):
                yield hit
        if len(hits) < depth or not is_relevant:
            return


def _read(home: Home) -> tuple[Config | None, str]:
    try:
        if (
            not home.config.exists()
            and (last := policy.current(home))
            and (last.is_listening or last.conversations.approvers)
        ):
            raise ConfigError(f"{home.config} is gone")
        return load_config(home), ""
    except ConfigError as error:
        last = policy.current(home)
        with suppress(ValidationError):
            if last:
                return Config.model_validate(last.settings, context={"root": home.root}), str(error)
        return None, str(error)
