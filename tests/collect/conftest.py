import pytest
from sqlalchemy import select

from hegi_memory.collect.service import collect
from hegi_memory.db.tables.buffer import messages
from hegi_memory.records import meetings
from support.hermes_db import HermesDb


class Lab:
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

    def rows(self):
        with self.world.rt.db.read() as conn:
            return conn.execute(select(messages).order_by(messages.c.at, messages.c.id)).all()

    def meetings(self, *states):
        with self.world.rt.db.read() as conn:
            return meetings.find(conn, states or None)

    def close(self):
        for database in self._open:
            database.close()


@pytest.fixture
def lab(world, tmp_path):
    made = Lab(world, tmp_path / "agents")
    yield made
    made.close()
