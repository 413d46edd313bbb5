"""The built-in main stores."""

from collections.abc import Callable, Mapping

from hegi_memory.hookspecs import Setup, hookimpl
from hegi_memory.model.ports import Store
from hegi_memory.stores.embedded import EmbeddedStore
from hegi_memory.stores.external.forest_cli import ForestCliStore
from hegi_memory.stores.external.mcp import McpStore


@hookimpl
def hegi_stores() -> Mapping[str, Callable[[Setup], Store]]:
    return {"embedded": EmbeddedStore, "forest-cli": ForestCliStore, "mcp": McpStore}
