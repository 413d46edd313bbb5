"""The second bot's real listener, with the real worker, against the Bot API's stand-in."""

import sqlite3
import threading

import pytest

from hegi_memory.db.inbox import Inbox
from hegi_memory.telegram import listener
from support import bot_api
from support.bot_api import ANONYMOUS_ADMIN, GROUP, PROFESSOR, STUDENT
from support.loopback import eventually

FIRST, SECOND = "Releases go out on Tuesdays.", "The corpus is tokenised with Mecab."


@pytest.fixture
def bot(wired, monkeypatch):
    monkeypatch.setattr(listener, "_LONGEST_PAUSE", 0.01)
    second = wired.api.add_bot(800000009, "lab_memory_bot")
    wired.write_env(HEGI_BOT_TOKEN=second.token)
    wired.configure(telegram={"approval_bot_token_env": "HEGI_BOT_TOKEN"})
    wired.boot()
    return second


@pytest.fixture
def report(wired, bot):
    wired.propose(FIRST, SECOND)
    return wired.api.sent[-1]


def settle(wired, bot):
    bot.wait_until_confirmed()
    wired.drain()


def toasts(wired):
    return [call["text"] for call in wired.api.called("answerCallbackQuery")]


def problem(wired):
    wired.run_once()
    return wired.problems().get("second bot")


def test_the_report_comes_from_it_with_buttons_and_the_gateways_bot_is_never_polled(
    wired, bot, report
):
    rows = report["reply_markup"]["inline_keyboard"]

    assert report["from"]["id"] == bot.id
    assert [[button["text"] for button in row] for row in rows] == [
        ["Remember", "Reject"],
        ["Remember 1", "Reject 1"],
        ["Remember 2", "Reject 2"],
    ]
    wired.api.wait(lambda: bot.polls)
    assert wired.api.bot.polls == 0


def test_buttons_remember_reject_and_undo(wired, bot, report):
    bot.press(report, "Reject 2")
    bot.press(report, "Remember")
    settle(wired, bot)
    assert (wired.kept(), wired.states()) == ([FIRST], ["committed", "rejected"])
    assert toasts(wired) == ["Received."] * 2

    bot.press(wired.api.wait_for("✓"), "Undo")
    settle(wired, bot)
    assert (wired.kept(), wired.states()) == ([], ["undone", "rejected"])


def test_a_press_delivered_twice_and_a_second_press_commit_once(wired, bot, report):
    bot.push(callback_query=bot.press(report, "Remember 1"))
    settle(wired, bot)
    assert len(wired.api.sent) == 2

    bot.press(report, "Remember 1")
    settle(wired, bot)
    assert (wired.kept(), len(wired.ledger())) == ([FIRST], 1)
    assert wired.api.texts()[2:] == ["Proposal 1 is already kept."]


def test_a_press_that_is_not_the_approvers_or_not_the_reports_changes_nothing(wired, bot, report):
    elsewhere = {**report, "chat": {"id": -1009, "type": "supergroup"}}
    deleted = {"chat": GROUP, "message_id": report["message_id"], "date": 0}

    bot.press(report, "Remember", sender=STUDENT)
    bot.press(report, "Remember", sender={**PROFESSOR, "is_bot": True})
    bot.press(elsewhere, "Remember")
    bot.press(report, data="remember 1: other words")
    bot.press(deleted, data="remember")
    settle(wired, bot)

    assert wired.states() == ["pending"] * 2
    assert [toast.split()[0] for toast in toasts(wired)] == ["Only"] * 3 + ["This"] * 2
    assert wired.api.sent == [report]


def test_replies_to_it_pass_the_same_checks_as_the_hooks(wired, bot, report):
    origin = {"type": "user", "date": 1, "sender_user": STUDENT}
    bot.say("remember", STUDENT, reply_to=report)
    bot.say("remember", ANONYMOUS_ADMIN, reply_to=report, sender_chat=GROUP)
    bot.say("remember", reply_to=report, forward_origin=origin)
    bot.say("remember")
    bot.say("", reply_to=report)
    bot.edit(bot.say("Good work, all of you.", reply_to=report), "remember")
    settle(wired, bot)
    assert wired.states() == ["pending"] * 2
    assert [text.partition(".")[0] for text in wired.api.texts()[1:]] == [
        "Nothing was changed",
        "An edited message is not a command",
    ]

    bot.say("2번 기억해", reply_to=report)
    settle(wired, bot)
    assert wired.kept() == [SECOND]


def test_a_reply_that_both_bots_hear_is_carried_out_and_answered_once(wired, bot, report):
    wired.hear_through(wired.api.bot, bot.say("remember 1", reply_to=report))
    settle(wired, bot)

    assert (wired.kept(), len(wired.api.sent)) == ([FIRST], 2)


@pytest.mark.parametrize(
    ("then", "states"),
    [
        ("but not 2", ["pending", "pending"]),
        ("reject 2", ["pending", "rejected"]),
        ("remember", ["committed", "committed"]),
    ],
)
def test_a_follow_up_that_may_take_a_reply_back_stops_it(wired, bot, report, then, states):
    with wired.api.changed:
        bot.say("remember", reply_to=report)
        bot.say(then, reply_to=report)
    settle(wired, bot)

    assert wired.states() == states
    assert any("right behind" in text for text in wired.api.texts()) == ("pending" in states)


def test_what_was_sent_while_it_was_down_is_carried_out_with_no_reminder(wired, bot, report):
    wired.stop()
    bot.press(report, "Remember 1")
    bot.say("remember 2", reply_to=report)
    wired.clock.now += 3600
    too_old = bot_api.bad_request("query is too old and response timeout expired")
    wired.api.fail(too_old, "answerCallbackQuery")

    wired.boot()
    settle(wired, bot)

    assert wired.kept() == [FIRST, SECOND]
    assert [text[0] for text in wired.api.texts()[1:]] == ["✓", "✓"]
    assert problem(wired) is None


def test_a_reply_that_waited_does_not_cover_what_was_sent_after_it_was_written(wired, bot):
    wired.stop()
    wired.api.fail(bot_api.retry_after(600), when=lambda call: SECOND in call["text"])
    wired.propose("word " * 790, SECOND)
    bot.say("remember 2", reply_to=wired.api.sent[0])
    wired.retry_all()
    assert SECOND in wired.api.texts()[-1]

    wired.boot()
    settle(wired, bot)

    assert wired.kept() == []
    assert "had not been shown" in wired.api.texts()[-1]


def test_an_update_is_confirmed_only_once_it_is_in_the_inbox(wired, bot, report, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(Inbox, "put", full)
        bot.press(report, "Remember 1")
        assert "disk is full" in eventually(lambda: problem(wired))
        assert (len(bot.updates), toasts(wired)) == (1, [])
    settle(wired, bot)

    assert wired.kept() == [FIRST]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (bot_api.CONFLICT, "another program is receiving"),
        (bot_api.UNAUTHORIZED, "HEGI_BOT_TOKEN"),
        (bot_api.BAD_GATEWAY, "Bad Gateway"),
    ],
)
def test_a_failure_to_listen_is_told_once_and_ends_by_itself(wired, bot, fault, words):
    wired.api.fail(fault, "getUpdates", times=None)
    assert words in eventually(lambda: problem(wired))
    wired.run_once()
    wired.api.mend()
    eventually(lambda: not problem(wired))

    assert [message["chat"]["id"] for message in wired.api.sent] == [PROFESSOR["id"]]


def test_the_gateways_own_token_is_refused_and_never_polled(wired):
    wired.write_env(HEGI_BOT_TOKEN=wired.api.bot.token)
    wired.configure(telegram={"approval_bot_token_env": "HEGI_BOT_TOKEN"})
    wired.boot()

    assert "an agent's own bot" in eventually(lambda: problem(wired))
    assert wired.api.bot.polls == 0


def test_stopping_ends_a_poll_that_is_being_held_and_leaves_no_thread(wired, bot):
    held = threading.Event()
    wired.api.fail(bot_api.Fault(hangs=True), "getUpdates", when=lambda _: held.set() or True)
    assert held.wait(60)

    wired.stop()

    assert "hegi-second-bot" not in [thread.name for thread in threading.enumerate()]
