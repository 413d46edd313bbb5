"""`hegi meetings ID` shows what was said in each message that the minutes cite."""

from contextlib import closing

from sqlalchemy import delete

from hegi_memory.db.schema import messages
from support.hermes_db import PROFESSOR, STUDENT, HermesDb

SAID = "That took long enough. Decision: the seminar moves to Monday."


def test_a_cited_message_is_shown_in_full_for_as_long_as_it_is_kept(world):
    with closing(HermesDb(world.home.hermes_state, at=world.clock.now - 3600)) as db:
        db.ask(STUDENT, "When is the seminar?")
        db.answer("It is not settled yet.")
        db.hear(STUDENT, "Hm.")
        db.hear(PROFESSOR, SAID)
    world.run_once()
    (meeting,) = world.hegi("meetings", "--json").json

    shown = world.hegi("meetings", meeting["id"]).out
    cited = world.hegi("meetings", meeting["id"], "--json").json["cited_messages"]
    with world.rt.db.write() as conn:
        conn.execute(delete(messages))

    assert SAID in shown.split("Cited messages")[1] and cited[-1]["text"] == SAID
    assert "no longer kept" in world.hegi("meetings", meeting["id"]).out
