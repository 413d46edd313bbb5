"""A meeting with three decisions costs one message, one tap and one receipt."""

import re

import pytest

from support.bot_api import PROFESSOR, STUDENT, private
from support.lab import OBSERVING, Lab

pytestmark = pytest.mark.gateway

TALK = [
    (STUDENT, "We compared the options last week."),
    (PROFESSOR, "Decision: the experiment database is PostgreSQL."),
    (PROFESSOR, "Decision: the seminar is on Tuesdays."),
    (PROFESSOR, "Decision: seeds are fixed at 42."),
]


def tappable(message):
    return re.search(r"/remember_\w+@\w+", message["text"])[0]


def test_one_message_one_tap_and_one_receipt_where_the_bot_must_be_mentioned(tmp_path):
    with Lab(tmp_path / "home", config=OBSERVING) as lab:
        lab.start()
        lab.ask(f"@{lab.bot.username} What is left to settle?")
        for speaker, text in TALK:
            lab.bot.say(text, speaker)
        stored = "SELECT 1 FROM messages WHERE observed"
        lab.until(lambda: len(lab.rows(stored, db="state.db")) == len(TALK), "the talk")
        before, turns = len(lab.api.sent), len(lab.model.turns())

        lab.configure()
        report = lab.posted("PostgreSQL")
        lab.handle(lambda: lab.bot.say(tappable(report), STUDENT))
        assert lab.states(report) == ["pending"] * 3
        lab.handle(lambda: lab.bot.say(tappable(report)))

        _, receipt = lab.api.texts()[before:]
        assert receipt.startswith("✓ Remembered proposals 1, 2 and 3.")
        assert (len(lab.memories()), len(lab.model.turns())) == (3, turns)
        assert report["text"].count("https://t.me/c/1000000001/") == 3
        assert f"/hegi@{lab.bot.username} minutes" in report["text"]
        a_tap_that_went_to_a_busy_agent_is_noticed(lab)


def a_tap_that_went_to_a_busy_agent_is_noticed(lab):
    report, hold = lab.offer("The codebook lives in Zotero."), lab.model.hold("Check the paper.")
    lab.bot.say("Check the paper.", chat=private(PROFESSOR))
    hold.wait_until_reached()
    lab.bot.say(tappable(report), chat=private(PROFESSOR))
    lab.posted("Interrupting", after=report)
    hold.release()

    ask = lab.posted("went to an agent", after=report)
    assert lab.states(report) == ["pending"]
    lab.bot.say("/memory remember", reply_to=ask)
    lab.posted("✓", after=ask)
