"""The stores that come with the package."""

from collections.abc import Callable, Mapping
from functools import partial

from hegi_memory.hookspecs import Setup, hookimpl
from hegi_memory.model.ports import Store
from hegi_memory.stores.embedded import EmbeddedStore
from hegi_memory.stores.external.forest_cli import ForestCliStore
from hegi_memory.stores.external.mcp import McpStore
from hegi_memory.stores.profile.error_bank import ErrorBankStore
from hegi_memory.stores.profile.memory_file import MemoryFileStore
from hegi_memory.stores.profile.skills import SkillStore


@hookimpl
def hegi_stores() -> Mapping[str, Callable[[Setup], Store]]:
    return {
        "embedded": EmbeddedStore,
        "forest-cli": ForestCliStore,
        "mcp": McpStore,
        "memory": partial(MemoryFileStore, name="memory"),
        "user": partial(MemoryFileStore, name="user"),
        "skills": partial(SkillStore, name="skills"),
        "error-bank": partial(ErrorBankStore, name="error-bank"),
    }
