"""The built parts, as every stage receives them."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from hegi_memory import llm
from hegi_memory.config import Config
from hegi_memory.db import marks, usage
from hegi_memory.db.database import Database
from hegi_memory.errors import UnavailableError
from hegi_memory.hermes.adapters import GatewayChannel
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.jobs.outages import Outages
from hegi_memory.model.conversations import Conversations
from hegi_memory.model.memory import StoreRef
from hegi_memory.model.ports import Channel, Model, Store
from hegi_memory.stores.guarded import GuardedStore
from hegi_memory.util import addresses

_MOVES, EVER = "chat_aliases", "chats_ever_listed"


@dataclass
class Runtime:
    """It lives as long as one configuration. Stores, channels and models are built on first use."""

    home: Home
    config: Config
    db: Database
    log: Any
    host: Host = field(default_factory=Host)
    clock: Callable[[], float] = time.time
    wake: Callable[[], None] = lambda: None
    """Tells the worker that the inbox has a new row."""
    find_sources: Callable[[Setup], list[Any]] = lambda setup: []
    store_factories: Mapping[str, Callable[[Setup], Store]] = field(default_factory=dict)
    channel_factories: Mapping[str, Callable[[Setup], Channel]] = field(default_factory=dict)
    _stores: dict[StoreRef, Store] = field(default_factory=dict)
    _channels: dict[str, Channel] = field(default_factory=dict)
    _models: dict[str, Model | None] = field(default_factory=dict)

    @cached_property
    def outages(self) -> Outages:
        return Outages(lambda: self.clock())

    @cached_property
    def conversations(self) -> Conversations:
        with self.db.read() as conn:
            moves, ever = (marks.get(conn, name, {}) for name in (_MOVES, EVER))
        return self.config.conversations.following(moves, ever)

    def follow(self, conn: Connection, moves: Mapping[str, str]) -> None:
        """Learn the new ids of groups that have become supergroups."""
        known = marks.get(conn, _MOVES, {}) | dict(moves)
        if moves:
            marks.put(conn, _MOVES, known)
        self.conversations = self.config.conversations.following(known, marks.get(conn, EVER, {}))

    @property
    def forest(self) -> StoreRef:
        """The configured main store. A proposal keeps the one it was made for."""
        return StoreRef(self.config.memory.store)

    @property
    def engine(self) -> str:
        """The engine that new jobs should record, with `auto` resolved."""
        return llm.choose(self.config, self.host)

    def model(self, engine: str) -> Model | None:
        """None for `rules`. Raises `UnavailableError` if this process cannot reach the engine."""
        if engine not in self._models:
            built = llm.build(engine, self.config, self.home, self.host, self._meter)
            self._models[engine] = built
            if built:
                built.outages = self.outages
        return self._models[engine]

    def _meter(self, tokens_in: int, tokens_out: int) -> None:
        if not self.db.readonly:
            with self.db.write() as conn:
                usage.add(conn, self.clock(), tokens_in, tokens_out)

    def address(self, path: Path) -> str:
        """How records name a profile's home, or a file in it."""
        return addresses.of(self.home, path)

    def path(self, address: str | Path, profile: str = "") -> Path:
        """Where an address is now, or with `profile` a path that one of its stores gave."""
        return addresses.path(self.home, address, self.path(profile) if profile else None)

    def sources(self) -> list[Any]:
        return self.find_sources(self.setup())

    def store(self, ref: StoreRef) -> Store:
        if ref not in self._stores:
            if ref.name not in self.store_factories:
                known = ", ".join(sorted(self.store_factories))
                raise UnavailableError(f"no store is named `{ref.name}`; installed: {known}")
            built = self.store_factories[ref.name](self.setup(ref.profile))
            seconds = self.config.memory.approval.timeout_seconds
            self._stores[ref] = GuardedStore(built, ref, self.home, seconds)
        return self._stores[ref]

    def channel(self, name: str) -> Channel:
        """`telegram ADDRESS` sends through that profile's bot."""
        kind, _, profile = name.partition(" ")
        if name not in self._channels:
            if kind in self.channel_factories:
                self._channels[name] = self.channel_factories[kind](self.setup(profile))
            elif name == self.config.reports.channel:
                raise UnavailableError(f"no channel named `{name}` is installed")
            else:  # any other is a platform
                self._channels[name] = GatewayChannel(self.home, self.conversations, name)
        return self._channels[name]

    def setup(self, address: str = "") -> Setup:
        profile, tools = address and str(self.path(address)), self.host.dispatch_tool
        return Setup(self.home, self.config, profile, self.db.readonly, tools, address)

    def close(self) -> None:
        for channel in self._channels.values():
            channel.close()
        for store in self._stores.values():
            store.close()
        self.db.close()


def in_a_gateway_every(seconds: float) -> Callable[[Runtime], float]:
    """A duty's period where polls never end. A command does the duty whenever it is asked to."""
    return lambda rt: seconds if rt.host.in_gateway else 0
