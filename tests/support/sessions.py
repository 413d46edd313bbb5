"""An operator's sessions in a `World`, and what the lessons pass makes of them."""

import itertools

from hegi_memory.hermes import memory_files
from support.hermes_db import HermesDb

KEY_ERROR = "Traceback (most recent call last):\n  File \"app.py\", line 3\nKeyError: 'region'"


class Operator:
    def __init__(self, world, home=None):
        self.world = world
        self.home = home or world.home.root
        self.db = HermesDb(self.home / "state.db", at=world.clock.now - 4 * 3600)
        self._sessions = itertools.count(1)

    def session(self, source="cli"):
        return self.db.session(f"{source}-{next(self._sessions)}", source)

    def says(self, text, session=None):
        """In a session of its own, unless one is given. Returns the row."""
        session = session or self.session()
        row = self.db.row(session, "user", text)
        self.db.answer("Understood.", session=session)
        return row

    def runs(self, session, command, output="", exit_code=0):
        result = {"output": output, "exit_code": exit_code, "error": None}
        return self.db.tool(session, "terminal", {"command": command}, result)

    def patches(self, session, old, new, path="app.py"):
        arguments = {"path": path, "old_string": old, "new_string": new}
        return self.db.tool(session, "patch", arguments, {"success": True})

    def fixes(self, output=KEY_ERROR, command="python app.py", new="row.get('region')"):
        session = self.session()
        self.runs(session, command, output, 1)
        self.patches(session, "row['region']", new)
        self.runs(session, command, "done")

    def digest(self):
        """Let a day pass, and return the proposals that the worker then files."""
        world = self.world
        before = {proposal.id for proposal in world.proposals()}
        world.clock.now += 86400
        world.run_once()
        self.db.at = world.clock.now + 60
        assert world.jobs("dead", "queued", "waiting") == []
        return [proposal for proposal in world.proposals() if proposal.id not in before]

    def texts(self):
        return [proposal.text for proposal in self.digest()]

    def teaches(self, text):
        self.says(text)
        (proposal,) = self.digest()
        self.world.reply("remember")
        return proposal

    def path(self, name):
        return memory_files.path_of(self.home, name)

    def entries(self, name):
        return list(memory_files.read(self.path(name)).entries)

    def write(self, name, *entries):
        self.path(name).parent.mkdir(exist_ok=True)
        self.path(name).write_text("\n§\n".join(entries), encoding="utf-8")

    def hermes_config(self, text):
        (self.home / "config.yaml").write_text(text, encoding="utf-8")
