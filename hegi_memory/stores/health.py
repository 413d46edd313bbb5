"""Whether the configured store will work. Nothing here writes, not even an index."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import pluggy

from hegi_memory import hookspecs
from hegi_memory.config import Config
from hegi_memory.errors import HegiError
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.stores.detect import mcp_servers
from hegi_memory.stores.external.base import ExternalForest
from hegi_memory.stores.external.forest_cli import ForestCliStore
from hegi_memory.stores.external.mcp import McpStore
from hegi_memory.stores.external.program import RECEIPTS
from hegi_memory.stores.forest import layout
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.stores.forest.reader import walk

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
