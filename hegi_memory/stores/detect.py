"""Finds a Memory Forest that the user already runs, without writing or starting anything."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hegi_memory.config.schema import MemorySettings
from hegi_memory.hermes import settings
from hegi_memory.home import Home
from hegi_memory.stores.forest import layout
from hegi_memory.util.envfile import variable

_DEFAULTS = MemorySettings()


@dataclass(frozen=True)
class Detected:
    values: dict[str, str] = field(default_factory=dict)
    """Dotted keys under `memory`. None at all means the embedded forest."""
    note: str = ""


def detect(home: Home) -> Detected:
    """An external store is chosen only if all that it needs is there, and there is one forest."""
    servers = mcp_servers(home)
    ours = [servers[n] for n in (_DEFAULTS.read_server, _DEFAULTS.draft_server) if n in servers]
    forests = _forests(home, ours)
    if not (ours or forests):
        return Detected()
    needs = {
        "forest_root": str(forests[0]) if len(forests) == 1 else "",
        "forest_cli": _command(_variable(home, ours, "MEMORY_FOREST_BIN") or "memory-forest", ours),
    }
    store = "mcp" if len(ours) == 2 else "forest-cli"
    if store == "mcp":
        needs["cli"] = _command("memory-forest-approve", ours)
    where = ", ".join(map(str, forests)) or "behind Hermes's MCP servers"
    if missing := [f"`memory.approval.{key}`" for key, value in needs.items() if not value]:
        advice = f"To use it, set `memory.store: {store}` and {' and '.join(missing)}."
        return Detected(note=f"Left a Memory Forest alone ({where}). {advice}")
    if store == "mcp" and (queue := _variable(home, ours, "MEMORY_FOREST_QUEUE_ROOT")):
        needs["queue_root"] = queue
    values = {"store": store, **{f"approval.{key}": value for key, value in needs.items()}}
    return Detected(values, f"Approved memory goes to the Memory Forest at {where} ({store}).")


def mcp_servers(home: Home) -> dict[str, dict[str, Any]]:
    """The servers that this home's gateway connects to."""
    servers = settings.read_or_defaults(home.root).get("mcp_servers")
    return {
        name: server
        for name, server in (servers.items() if isinstance(servers, dict) else ())
        if isinstance(server, dict) and str(server.get("enabled")).lower() != "false"
    }


def _forests(home: Home, servers: list[dict[str, Any]]) -> list[Path]:
    """Those that are named somewhere, or else those directly in a home folder."""
    named = [_variable(home, servers, "MEMORY_FOREST_ROOT")]
    for server in servers:
        arguments = server.get("args")
        named += [str(a).rpartition("=")[2] for a in arguments] if type(arguments) is list else []
    found = _only_forests(home.root / os.path.expanduser(name) for name in named if name)
    folders = (home.root, Path.home())
    return found or _only_forests(path for folder in folders for path in folder.glob("*"))


def _only_forests(paths: Iterable[Path]) -> list[Path]:
    return sorted({path.resolve() for path in paths if os.path.isfile(path / layout.IDENTITY)})


def _variable(home: Home, servers: list[dict[str, Any]], name: str) -> str:
    given = [server["env"].get(name) for server in servers if isinstance(server.get("env"), dict)]
    return str(next(filter(None, given), "")) or variable(name, home.root / ".env")


def _command(name: str, servers: list[dict[str, Any]]) -> str:
    """An absolute path, since a gateway that runs as a service has another PATH."""
    beside = [os.path.dirname(str(server.get("command") or "")) for server in servers]
    path = os.pathsep.join(filter(None, [os.environ.get("PATH"), *beside]))
    found = shutil.which(os.path.expanduser(name), path=path)
    return os.path.abspath(found) if found else ""
