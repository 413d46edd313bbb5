"""What still waits is brought up once, and silence approves nothing."""

from dataclasses import replace

import pytest

from hegi_memory.report import reminders
from support import bot_api
from support.world import GROUP, PROFESSOR

DAY = 86400
FIRST, SECOND = "Releases go out on Tuesdays.", "The corpus is tokenised with Mecab."


def told(wired, days=0):
    wired.clock.now += days * DAY
    wired.run_once()
    return [message for message in wired.api.sent if "Still waiting" in message["text"]]


@pytest.fixture
def restart(wired, monkeypatch):
    def restart():
        monkeypatch.setattr(reminders, "_PROCESS", reminders._PROCESS + "+")
        wired.boot()

    restart()
    return restart


def test_a_long_wait_brings_one_reminder_and_a_reply_to_it_counts(wired):
    wired.propose(FIRST, SECOND)
    assert told(wired, days=2.9) == []

    (reminder,) = told(wired, days=0.2)
    assert "2 proposals, the oldest for 3 days" in reminder["text"]
    assert told(wired, days=30) == [reminder]
    assert wired.kept() == []

    wired.answer("remember 2", reminder)
    assert wired.kept() == [SECOND]


def test_thirty_proposals_after_two_weeks_bring_one_short_reminder_that_names_the_stale_one(wired):
    wired.propose(FIRST)
    wired.answer("remember")
    receipt, (memory,) = wired.api.sent[-1], wired.memories()
    offer = wired.decision(SECOND)
    change = replace(offer.change, op="replace", targets=(memory,))
    stale = wired.propose(replace(offer, change=change))
    for number in range(29):
        wired.clock.now += 10
        wired.propose(replace(wired.decision(f"Item {number}."), gated=False))
    wired.answer("undo", receipt)

    (reminder,) = told(wired, days=14)

    text = reminder["text"]
    assert "30 proposals, the oldest for 14 days" in text
    assert f"changed or gone: {stale} #1\n" in text
    assert len(text.splitlines()) < 10
    assert wired.states().count("pending") == 30


def test_a_report_a_day_does_not_bring_a_reminder_a_day(wired):
    for day in range(8):
        wired.propose(f"Item {day}.")
        found = told(wired, days=1.01)

    assert len(found) == 2


def test_each_chat_hears_only_of_its_own_reports(wired):
    public, secret = wired.propose(FIRST), wired.propose(SECOND, chat=PROFESSOR)

    texts = {str(message["chat"]["id"]): message["text"] for message in told(wired, days=4)}

    assert public in texts[GROUP] and secret not in texts[GROUP]
    assert secret in texts[PROFESSOR] and public not in texts[PROFESSOR]


def test_what_is_answered_or_has_not_arrived_brings_no_reminder(wired, restart):
    wired.propose(FIRST)
    wired.answer("reject")
    wired.api.fail(bot_api.KICKED)
    wired.propose(SECOND)
    restart()

    assert told(wired, days=9) == []


def test_a_restart_brings_one_reminder_however_often_it_happens(wired, restart):
    wired.propose(FIRST)
    wired.boot()  # as for a changed configuration
    assert told(wired) == []

    for _ in range(3):
        restart()
        found = told(wired)

    (reminder,) = found
    assert reminder["text"].startswith("The gateway was restarted.")
    assert "1 proposal," in reminder["text"]


def test_a_restart_after_a_long_wait_is_still_one_reminder(wired, restart):
    wired.propose(FIRST)
    wired.clock.now += 5 * DAY
    restart()

    assert len(told(wired)) == len(told(wired, days=5)) == 1


def test_a_reply_that_is_already_in_the_inbox_at_a_restart_needs_no_reminder(wired, restart):
    wired.propose(FIRST)
    report = wired.api.sent[-1]
    wired.stop()
    wired.hear_through(wired.api.bot, wired.api.bot.say("remember", reply_to=report))
    restart()

    assert (told(wired), wired.kept()) == ([], [FIRST])


def test_the_reminder_is_in_the_reports_language(wired):
    report = wired.propose("배포는 화요일에 한다.", language="ko")
    told(wired, days=4)

    assert "1건 있습니다(가장 오래된 것은 4일 전)" in wired.api.texts()[-1]
    assert f"기억해 {report}" in wired.api.texts()[-1]
