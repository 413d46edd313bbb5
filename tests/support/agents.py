"""Two agents' databases beside a world, and meetings held in them."""

from sqlalchemy import select

from hegi_memory.collect.duties import collect
from hegi_memory.db.schema import messages
from hegi_memory.records import meetings, proposals
from support import minutes
from support.hermes_db import HermesDb


class Agents:
    """A world with two agents, whose rows start an hour before its clock."""

    def __init__(self, world, folder):
        self.world, self.folder, self._open = world, folder, []
        self.start = int(world.clock.now) - 3600
        self.a, self.b = self.database("analyst"), self.database("critic")
        self.use(analyst=self.a.path, critic=self.b.path)

    def database(self, name, **options):
        self._open.append(HermesDb(self.folder / name / "state.db", at=self.start, **options))
        return self._open[-1]

    def use(self, **paths):
        self.world.configure(agents=[{"name": n, "db_path": p} for n, p in paths.items()])

    def collect(self):
        """The texts in the buffer after a poll, in the order spoken."""
        while collect(self.world.rt):
            pass
        return [row.text for row in self.rows()]

    def talk(self, script, thread=None):
        """Store a `minutes.lines` script as both gateways would, up to the clock's time."""
        for role, name, user_id, text in minutes.lines(script):
            self.world.clock.now += 5
            for agent, db in (("analyst", self.a), ("critic", self.b)):
                place = {"at": self.world.clock.now, "session": db.group(thread=thread)}
                if role == "person":
                    db.hear((name, user_id), text, **place)
                elif name == agent:
                    db.answer(text, **place)

    def wait(self, minutes=11):
        """Let this much silence pass, and return what the chat is sent."""
        before = len(self.world.chat.posted)
        self.world.clock.now += minutes * 60
        self.world.run_once()
        return self.world.chat.posted[before:]

    def meet(self, script, silence=11):
        self.talk(script)
        return self.wait(silence)

    def minutes(self):
        """Those of the latest report."""
        with self.world.rt.db.read() as conn:
            return proposals.require_report(conn, self.meetings()[-1].report_id).minutes

    def rows(self):
        with self.world.rt.db.read() as conn:
            return conn.execute(select(messages).order_by(messages.c.at, messages.c.id)).all()

    def meetings(self, *states):
        with self.world.rt.db.read() as conn:
            return meetings.find(conn, states or None)

    def close(self):
        for database in self._open:
            database.close()
