import itertools
import time
from contextlib import closing

import pytest

from support import hermes_db
from support.bot_api import ANONYMOUS_ADMIN, FORUM, GROUP, PROFESSOR, STUDENT
from support.lab import Lab

OTHER_BOT = 800000002


class SharedLab(Lab):
    """Meetings come from a database of their own, so that what tests say never makes one."""

    topics = itertools.count(10)

    def configure(self, **changes):
        agents = [{"name": "analyst", "db_path": str(self.scratch / "meetings.db")}]
        super().configure(agents=agents, lessons={"enabled": False}, **changes)

    def meeting(self, decision, until=""):
        """Hold a meeting in a new topic, and return its report or the message that has `until`."""
        self.api.chats[GROUP["id"]] = FORUM
        with closing(hermes_db.HermesDb(self.scratch / "meetings.db", at=time.time() - 60)) as db:
            topic = db.group(thread=str(next(self.topics)))
            db.ask(hermes_db.PROFESSOR, "What is left to settle for the paper?", session=topic)
            db.answer("One point about the study is still open.", session=topic)
            db.hear(hermes_db.STUDENT, "We compared the options last week.", session=topic)
            db.hear(hermes_db.PROFESSOR, f"Decision: {decision}", session=topic)
        return self.posted(until or decision[1:])


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    # Hermes lets all of them through, so that each refusal is the plugin's own.
    users = (PROFESSOR["id"], STUDENT["id"], ANONYMOUS_ADMIN["id"], OTHER_BOT)
    dotenv = {"TELEGRAM_ALLOWED_USERS": ",".join(map(str, users))}
    with SharedLab(tmp_path_factory.mktemp("lab") / "home", dotenv=dotenv) as lab:
        hermes_db.HermesDb(lab.scratch / "meetings.db").close()
        lab.configure()
        yield lab.start()
