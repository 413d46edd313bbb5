"""The four extension points. Built-in parts register through them like any other package.

A package joins by an entry point in the group `hegi_memory` that names a module of hooks.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pluggy

from hegi_memory.config import Config
from hegi_memory.home import Home
from hegi_memory.model.ports import Channel, Store

hookspec = pluggy.HookspecMarker("hegi_memory")
hookimpl = pluggy.HookimplMarker("hegi_memory")


@dataclass(frozen=True)
class Setup:
    """What a source, a store or a channel is built from."""

    home: Home
    config: Config
    profile: str = ""
    """For a store that each profile has: that profile's home."""
    readonly: bool = False
    """This process is not the worker: write no file at all, not even an index."""
    dispatch_tool: Callable[[str, dict[str, Any]], str] | None = None
    """Hermes's tools, in a gateway."""
    address: str = ""
    """How records name `profile`. Unlike that path, it stays the same when the home moves."""


@hookspec
def hegi_sources(setup: Setup) -> Iterable[Any]:  # type: ignore[empty-body]
    """Return the `model.sources.Source`s to collect messages from."""


@hookspec
def hegi_proposers() -> Iterable[Any]:  # type: ignore[empty-body]
    """Return `jobs.service.Service`s whose duties and workflows file proposals."""


@hookspec
def hegi_stores() -> Mapping[str, Callable[[Setup], Store]]:  # type: ignore[empty-body]
    """Return a factory for each store, by the name that `memory.store` would give."""


@hookspec
def hegi_channels() -> Mapping[str, Callable[[Setup], Channel]]:  # type: ignore[empty-body]
    """Return a factory for each channel, by the name that `reports.channel` would give."""
