"""The Hermes process that loaded the plugin: what it is, and what it can do for us."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hegi_memory.home import Home


@dataclass(frozen=True)
class Host:
    """The standalone command has no context, and so no model and no tools."""

    ctx: Any = None
    """Hermes's `PluginContext`."""
    in_gateway: bool = False

    @property
    def llm(self) -> Any:
        return getattr(self.ctx, "llm", None)

    @property
    def dispatch_tool(self) -> Callable[[str, dict[str, Any]], str] | None:
        """Only a gateway has loaded the MCP tools."""
        return getattr(self.ctx, "dispatch_tool", None) if self.in_gateway else None


def is_this_process(home: Home) -> bool:
    """False at first even in a gateway: Hermes loads plugins before it writes the file."""
    return recorded_pid(home) == os.getpid()


def recorded_pid(home: Home) -> int | None:
    """A gateway that was killed leaves its own behind."""
    try:
        return int(json.loads((home.root / "gateway.pid").read_bytes())["pid"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


# A chat's tools get the first; a terminal chat's and a subagent's, the second; then a cron job,
# `execute_code` (whose environment is scrubbed), and a script that the gateway runs.
_MARKS = (
    "HERMES_SESSION_PLATFORM",
    "HERMES_SESSION_ID",
    "HERMES_SESSION_KEY",
    "HERMES_SESSION_CHAT_ID",
    "HERMES_CRON_SESSION",
    "HERMES_RPC_SOCKET",
    "HERMES_RPC_DIR",
    "_HERMES_GATEWAY",
)


def agents_mark() -> str:
    """The variable that says so, if one does. Only a command may ask: a gateway has them too."""
    return next((name for name in _MARKS if os.environ.get(name)), "")
