"""Whether the configured store will work. Nothing here writes, not even an index."""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pluggy

from hegi_memory import hookspecs
from hegi_memory.config import Config
from hegi_memory.config.schema import MemorySettings
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import settings
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.stores.external.base import ExternalForest
from hegi_memory.stores.external.forest_cli import ForestCliStore
from hegi_memory.stores.external.mcp import McpStore
from hegi_memory.stores.external.program import RECEIPTS
from hegi_memory.stores.forest import layout
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.stores.forest.reader import walk
from hegi_memory.util.envfile import variable

# `memory-forest` keeps at most 10,000 receipts, and a commit makes two.
_MOST_RECEIPTS = 10_000


class Finding(NamedTuple):
    status: str
    detail: str
    fix: str = ""


def check(home: Home, config: Config) -> list[Finding]:
    setup, name = Setup(home, config, readonly=True), config.memory.store
    checks = {"embedded": _embedded, "forest-cli": _forest_cli, "mcp": _mcp}
    found: list[Finding] = []
    try:
        found.extend(checks.get(name, _extension)(setup))
    except HegiError as error:
        found.append(Finding("fail", str(error), f"Mend that, or `memory` in {home.config}."))
    return found


def _embedded(setup: Setup) -> Iterator[Finding]:
    folder = Folder(setup.home, setup.config)
    folder.check()
    nearest = next(path for path in (folder.root, *folder.root.parents) if path.exists())
    if not os.access(nearest, os.W_OK | os.X_OK):
        yield Finding("fail", f"{nearest} cannot be written", "Give this user access to it.")
    else:
        count = len(walk(folder.root, [layout.STM]))
        yield Finding("ok", f"embedded: {count:,} memories in {folder.root}")


def _forest_cli(setup: Setup) -> Iterator[Finding]:
    with closing(ForestCliStore(setup)) as store:
        yield from _external(store)
        if not os.access(store.root.parent, os.W_OK):
            detail = f"{store.root.parent} cannot be written, and `memory-forest` locks there"
            yield Finding("fail", detail, "Give this user access to it.")
        receipts = len(list(store.root.glob(f"{RECEIPTS}/*.json")))
        if receipts >= 0.9 * _MOST_RECEIPTS:
            room = max(0, _MOST_RECEIPTS - receipts) // 2
            fix = "Set `memory.store: embedded` to go on in the same folder, with no limit."
            yield Finding("warn" if room else "fail", f"room for {room} more commits", fix)


def _mcp(setup: Setup) -> Iterator[Finding]:
    memory, servers = setup.config.memory, mcp_servers(setup.home)
    for name in dict.fromkeys((memory.read_server, memory.draft_server)):
        if name not in servers:
            fix = f"Add it to `mcp_servers` in {setup.home.root / 'config.yaml'}."
            yield Finding("fail", f"Hermes has no enabled MCP server `{name}`", fix)
    queue = memory.approval.queue_root
    if not (queue and queue.is_dir()):
        detail = "without the queue's folder, a draft cannot be looked up after a crash"
        yield Finding("warn", detail, "Set `memory.approval.queue_root`.")
    with closing(McpStore(setup)) as store:
        yield from _external(store)


def _external(store: ExternalForest) -> Iterator[Finding]:
    store.require_forest()
    for program in store.programs:
        program.locate()
    if problems := store.audit(None):
        detail = f"{problems[0]}; {len(problems)} in all, and they block every commit"
        yield Finding("fail", detail, f"Mend what `memory-forest audit` finds in {store.root}.")
    else:
        yield Finding("ok", f"{store.name}: {store.root} passes `memory-forest audit`")
    if (lock := store.command.maintenance_lock).exists():
        fix = f"If no memory-forest is running, delete the folder {lock}."
        yield Finding("warn", "the forest is locked, so commits wait", fix)


def _extension(setup: Setup) -> Iterator[Finding]:
    name, manager = setup.config.memory.store, pluggy.PluginManager("hegi_memory")
    manager.add_hookspecs(hookspecs)
    manager.load_setuptools_entrypoints("hegi_memory")
    for factories in manager.hook.hegi_stores():
        if name in factories:
            with closing(factories[name](setup)) as store:
                problems = store.validate(None)
            fix = "See that extension's manual." if problems else ""
            yield Finding("warn" if problems else "ok", f"{name}: {[*problems, 'sound'][0]}", fix)
            return
    fix = "Use `embedded`, `forest-cli` or `mcp`, or install the package that provides it."
    yield Finding("fail", f"no store is named `{name}`", fix)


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
