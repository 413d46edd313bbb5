"""The Hermes process that loaded the plugin: what it is, and what it can do for us."""

import contextvars
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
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


# Lends the worker its profile's credentials in a gateway that serves several profiles. Such a
# gateway keeps them in context variables that are set only inside an agent's turn, and refuses a
# model call from any other thread.
_SECRETS = "_SECRET_SCOPE"
_HOME = "_HERMES_HOME_OVERRIDE"
_kept: dict[Path, list[tuple[contextvars.ContextVar[Any], Any]]] = {}


def keep_credentials(home: Home) -> None:
    """Call it inside a turn. A turn of another profile is ignored: its keys are not ours."""
    found = {var.name: (var, value) for var, value in contextvars.copy_context().items()}
    if _SECRETS in found and _HOME in found and Path(str(found[_HOME][1])).resolve() == home.root:
        _kept[home.root] = [found[_SECRETS], found[_HOME]]


def with_credentials(home: Home) -> contextvars.Context:
    """The caller's context, with the credentials of this home's last turn."""
    lent = contextvars.copy_context()
    for var, value in _kept.get(home.root, ()):
        lent.run(var.set, value)
    return lent
