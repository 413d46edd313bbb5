"""Finds a Memory Forest that the user already runs, without writing anything."""

import os
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hegi_memory.config.schema import MemorySettings
from hegi_memory.errors import InputError
from hegi_memory.hermes import settings
from hegi_memory.home import Home
from hegi_memory.stores.forest import layout
from hegi_memory.util.envfile import variable

_DEFAULTS = MemorySettings()


def notice(home: Home) -> list[str]:
    """A forest may be somebody's own notes, so one that is merely found is never used."""
    ours = _servers(home)
    forests = _named(home, ours) or _only_forests(
        path for folder in (home.root, Path.home()) for path in folder.glob("*")
    )
    places = [(f"at {path}", shlex.quote(str(path))) for path in forests]
    return [
        f"Saw a Memory Forest {where}, and left it alone. To keep approved memory in it, and let "
        f"the approvers recall what it holds, add: --forest {value}"
        for where, value in places or ([("behind Hermes's MCP servers", "DIR")] if ours else [])
    ]


def adopt(home: Home, root: Path, memory: MemorySettings) -> dict[str, str]:
    """The dotted keys under `memory` that make this forest the store."""
    if not _only_forests([root]):
        raise InputError(f"--forest: {root} is not a Memory Forest; it has no {layout.IDENTITY}")
    root = root.resolve()
    if memory.store != _DEFAULTS.store:  # its commands are configured already
        return {"approval.forest_root": str(root)}
    ours = _servers(home)
    commands = {"forest_cli": _variable(home, ours, "MEMORY_FOREST_BIN") or "memory-forest"}
    store = "mcp" if len(ours) == 2 and _named(home, ours) in ([], [root]) else "forest-cli"
    values = {"store": store, "approval.forest_root": str(root)}
    if store == "mcp":
        commands["cli"] = "memory-forest-approve"
        if queue := _variable(home, ours, "MEMORY_FOREST_QUEUE_ROOT"):
            values["approval.queue_root"] = queue
    for key, name in commands.items():
        if not (found := _command(name, ours)):
            raise InputError(f"--forest needs the command `{name}`; put it on PATH")
        values[f"approval.{key}"] = found
    return values


def mcp_servers(home: Home) -> dict[str, dict[str, Any]]:
    """The servers that this home's gateway connects to."""
    servers = settings.read_or_defaults(home.root).get("mcp_servers")
    return {
        name: server
        for name, server in (servers.items() if isinstance(servers, dict) else ())
        if isinstance(server, dict) and str(server.get("enabled")).lower() != "false"
    }


def _servers(home: Home) -> list[dict[str, Any]]:
    servers = mcp_servers(home)
    return [servers[n] for n in (_DEFAULTS.read_server, _DEFAULTS.draft_server) if n in servers]


def _named(home: Home, servers: list[dict[str, Any]]) -> list[Path]:
    named = [_variable(home, servers, "MEMORY_FOREST_ROOT")]
    for server in servers:
        arguments = server.get("args")
        named += [str(a).rpartition("=")[2] for a in arguments] if type(arguments) is list else []
    return _only_forests(home.root / os.path.expanduser(name) for name in named if name)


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
