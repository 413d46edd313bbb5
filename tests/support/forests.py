"""A Memory Forest that a user already runs, with stand-ins for the programs around it."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hegi_memory.config import parse_config
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Change, StoreRef
from hegi_memory.stores.builtin import hegi_stores
from hegi_memory.stores.forest import layout
from hegi_memory.util.files import private_dir, write_atomic
from support.forest_programs.server import tools

PROGRAMS = Path(__file__).with_name("forest_programs")
REAL = shutil.which("memory-forest")
needs_real = pytest.mark.skipif(not REAL, reason="`memory-forest` is not on PATH")


def real(operation, root, *arguments):
    done = subprocess.run([REAL, "--json", operation, root, *arguments], capture_output=True)
    return json.loads(done.stdout)


def assert_real_forest(root):
    for operation in ("validate", "audit", "index"):
        reply = real(operation, root)
        assert reply["ok"] and not reply.get("issues"), reply


class Forest:
    """`settings(store)` is the `memory` section that reaches it. It can be opened again."""

    def __init__(self, folder, *, use_real=False):
        self.folder = folder = Path(folder)
        self.root, self.queue = folder / "forest", folder / "queue"
        self.replies = {}
        self.command = REAL if use_real else str(folder / "bin/memory-forest")
        if self.root.exists():
            return
        for name in ("queue", "faults", "bin"):
            private_dir(folder / name)
        names = {"forest": "memory-forest", "approve": "memory-forest-approve", "backup": "backup"}
        for script, name in names.items():
            words = shlex.join([sys.executable, "-SEB", f"{PROGRAMS / script}.py", str(folder)])
            write_atomic(folder / "bin" / name, f'#!/bin/sh\nexec {words} "$@"\n', mode=0o700)
        if use_real:
            assert real("init", self.root)["ok"]
        else:
            for layer in layout.LAYERS:
                private_dir(self.root / layer)
            self.write(layout.IDENTITY, layout.new_identity())
            self.write(layout.TOP, layout.TOP_TEXT)

    def settings(self, store, **changes):
        approval = {"forest_root": self.root, "forest_cli": self.command}
        approval["backup_script"] = self.folder / "bin/backup"
        if store == "mcp":
            approval |= {"cli": self.folder / "bin/memory-forest-approve", "queue_root": self.queue}
        approval = json.loads(json.dumps(approval | changes, default=str))
        return {"store": store, "approval": approval}

    def open(self, store, **changes):
        home = Home(self.folder / "home")
        config = parse_config({"memory": self.settings(store, **changes)}, home)
        return hegi_stores()[store](Setup(home, config, dispatch_tool=self.dispatch_tool))

    def host(self):
        return Host(self, in_gateway=True)

    def serve(self, world, store, **changes):
        """Make it the main store of that `World`."""
        world.configure(memory=self.settings(store, **changes))
        world.host = self.host()
        return self

    def mcp_servers(self):
        """For Hermes's own `config.yaml`."""
        script = [str(PROGRAMS / "server.py"), str(self.folder)]
        return {n: {"command": sys.executable, "args": [*script, n]} for n in tools(self.folder)}

    def dispatch_tool(self, name, arguments):
        """The same tools without a gateway. `replies[tool]` lists answers to give instead."""
        for server, tool in tools(self.folder).items():
            if name == f"mcp__{server.replace('-', '_')}__{tool.__name__}":
                if waiting := self.replies.get(tool.__name__):
                    reply = waiting.pop(0)
                    return json.dumps(reply(tool, arguments) if callable(reply) else reply)
                return json.dumps({"result": tool(**arguments)})
        return json.dumps({"error": f"Unknown tool: {name}"})

    def write(self, path, content):
        private_dir((self.root / path).parent)
        write_atomic(self.root / path, content)

    def plant(self, path, text):
        """A memory of the user's own, with the parents that it needs."""
        path = f"{layout.STM}/{path}.md"
        for parent, content in layout.ancestors(path).items():
            if not (self.root / parent).exists():
                self.write(parent, content)
        self.write(path, f"# Note\n\nParent: {layout.parent_link(path)}\n\n{text}\n")
        return path

    def fail(self, call, *faults):
        """Set what the next runs of that command do. The programs say which faults they know."""
        for fault in faults:
            (self.folder / "faults" / f"{time.time_ns()}.{call}").write_text(fault)

    def calls(self, *names):
        log = self.folder / "calls.jsonl"
        calls = map(json.loads, log.read_text().splitlines()) if log.exists() else ()
        return [call for call in calls if call["name"] in names or not names]

    def leaves(self):
        return sorted(self.root.glob(f"{layout.STM}/**/*.md"))

    def drafts(self):
        return [json.loads(path.read_text()) for path in sorted(self.queue.glob("*.json"))]


def decision(text, **fields):
    fields = {"title": "A decision", "date": "2026-03-09", "project": "lab", **fields}
    return Change(StoreRef("tested"), fields.pop("op", "add"), text, **fields)


def texts(store):
    return sorted(memory.text for memory in store.entries())


def host_of(folder):
    """For a worker in another process."""
    return Forest(folder).host()
