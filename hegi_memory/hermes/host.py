"""The Hermes process that loaded the plugin: what it is, and what it can do for us."""

import contextvars
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hegi_memory.hermes import profiles
from hegi_memory.home import Home

NO_TURN_YET = (
    "this gateway serves several profiles, and lends its model only after this "
    "profile's agent has had a turn: send it a message"
)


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


def registered_home(ctx: Any) -> Home:
    """Whom `register` is called for. `HERMES_HOME` stays the gateway's while it serves others."""
    usual, name = Home.resolve(), getattr(ctx, "profile_name", "custom")
    is_other = name != profiles.at(usual.root).name and named(usual, name).root.is_dir()
    return named(usual, name) if is_other else usual


def follower(ctx: Any, home: Home) -> Callable[[], Home]:
    """A way to ask whose turn the calling thread is in. In 0.19 one `ctx` serves all profiles."""
    own = getattr(ctx, "profile_name", "")
    return lambda: home if (name := getattr(ctx, "profile_name", "")) == own else named(home, name)


def named(beside: Home, profile: str) -> Home:
    root = profiles.root_of(beside.root)
    return Home.resolve(root if profile == profiles.DEFAULT else root / "profiles" / profile)


def served(gateway: Home) -> list[str]:
    """The profiles that this home's gateway served when it last served several."""
    try:
        state = json.loads((gateway.root / "gateway_state.json").read_bytes())
        return [str(name) for name in state["served_profiles"]]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def shared_gateway(home: Home) -> Home | None:
    """The root, if its gateway serves this named profile. In 0.19 it stores its sessions too."""
    root = Home(profiles.root_of(home.root))
    return root if root != home and home.root.name in served(root) else None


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


# A gateway that serves several profiles keeps each one's settings and keys in the context of its
# turns. The worker borrows a whole one. None means that it has none yet, and cannot do without.
_contexts: dict[Home, contextvars.Context | None] = {}


def keep_credentials(home: Home) -> None:
    """Call it only while Hermes is acting for this home."""
    _contexts[home] = contextvars.copy_context()


def require_credentials(home: Home) -> None:
    """For a worker whose own context is another profile's, and would reach that one's model."""
    _contexts.setdefault(home, None)


def with_credentials(home: Home) -> contextvars.Context:
    from hegi_memory.errors import UnavailableError  # too slow to load for `register`

    kept = _contexts.get(home, contextvars.copy_context())
    if kept is None:
        raise UnavailableError(NO_TURN_YET)
    return kept.copy()
