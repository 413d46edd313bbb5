"""A report's way from the worker's queue to the Bot API, while Telegram misbehaves."""

import logging
import re
import sqlite3
from contextlib import closing

import pytest

from hegi_memory.util.text import utf16_length
from support import bot_api
from support.bot_api import GROUP, PROFESSOR

CLAIMS = [
    f"{word} " * (3300 // (len(word) + 1)) + "end." for word in ("ash", "birch", "cedar", "elm")
]
SHORT = "Releases go out on Tuesdays."
BASIC = {"id": -55, "type": "group", "title": "Lab"}


def part(number):
    return lambda call: f"HEGI {number}/4 " in call["text"]


def places(wired):
    """What arrived, as `2`, or `2r` for one that is marked as a repeat."""
    found = [(re.search(r"HEGI (\d)/4", text), text) for text in wired.api.texts()]
    return [match[1] + "r" * text.startswith("(Sent again") for match, text in found if match]


def status(wired):
    return wired.hegi("status", "--json").json


def test_retry_after_is_waited_out_in_the_queue_and_nothing_comes_twice(wired):
    wired.api.fail(bot_api.retry_after(30), when=part(2))
    wired.propose(*CLAIMS)
    wired.clock.now += 29
    wired.propose(SHORT, chat=str(PROFESSOR["id"]))
    assert places(wired) == ["1"]
    assert SHORT in wired.api.texts()[-1]

    wired.clock.now += 1.1
    wired.drain()
    assert places(wired) == ["1", "2", "3", "4"]
    assert len(wired.api.called("sendMessage")) == 6


def test_being_told_to_wait_many_times_never_makes_a_dead_letter(wired):
    wired.api.fail(bot_api.retry_after(5), times=45)
    wired.propose(SHORT)
    wired.retry_all(rounds=50)

    assert (len(wired.api.sent), wired.jobs("dead")) == (1, [])


def test_no_minute_holds_more_than_twenty_messages_to_the_group_and_all_arrive_in_order(wired):
    reports = [wired.propose(f"Item {number}.") for number in range(25)]
    assert len(wired.api.sent) == 20

    wired.clock.now += 60.1
    wired.drain()
    assert [text[-10:] for text in wired.api.texts()] == reports


@pytest.mark.parametrize("copy", [1, 2])
def test_a_part_that_was_never_answered_is_repeated_after_a_restart_and_either_copy_counts(
    wired, copy
):
    wired.timeout = 1.5
    wired.api.fail(bot_api.NEVER_ANSWERED, when=part(2))
    wired.propose(*CLAIMS)
    assert status(wired)["notifications"] == {"sent": 1, "uncertain": 1, "pending": 2}

    wired.timeout = 60
    wired.drain()
    assert places(wired) == ["1", "2", "2r", "3", "4"]

    wired.answer("remember 3", wired.api.sent[copy])
    assert wired.kept() == [CLAIMS[2]]


@pytest.mark.parametrize("fault", [bot_api.DROPPED, bot_api.UNREADABLE])
def test_any_answer_that_leaves_doubt_brings_a_marked_repeat(wired, fault):
    wired.api.fail(fault, when=part(4))
    wired.propose(*CLAIMS)
    wired.retry_all()

    assert places(wired) == ["1", "2", "3", "4", "4r"]


def test_after_refused_connections_every_part_arrives_once_in_order_and_unmarked(wired):
    wired.api.fail(bot_api.retry_after(1), when=part(2))
    wired.propose(*CLAIMS)
    wired.api.stop()
    wired.retry_all(rounds=3)
    assert "cannot be reached" in status(wired)["delayed"][0]["error"]

    wired.api.start()
    wired.retry_all()
    assert places(wired) == ["1", "2", "3", "4"]


def test_a_reply_to_half_a_report_covers_only_what_has_arrived(wired):
    wired.api.fail(bot_api.BAD_GATEWAY, when=part(2), times=None)
    wired.propose(*CLAIMS)

    answers = wired.answer("remember 1 4", wired.api.sent[0])

    assert wired.kept() == [CLAIMS[0]]
    assert any("Proposal 4 had not been shown" in text for text in answers)


def test_a_removed_bot_is_told_of_once_in_private_and_a_retry_resumes_at_the_failed_part(wired):
    wired.api.fail(bot_api.KICKED, when=part(3), times=None)
    wired.propose(*CLAIMS)
    wired.retry_all()
    (alert,) = [m["text"] for m in wired.api.sent if m["chat"]["id"] == PROFESSOR["id"]]
    (letter,) = wired.hegi("dead-letters", "--json").json
    assert "kicked" in alert and f"hegi dead-letters retry {letter['id']}" in alert

    wired.api.mend()
    assert wired.hegi("dead-letters", "retry", letter["id"]).status == 0
    assert places(wired) == ["1", "2", "3", "4"]
    assert status(wired)["notifications"] == {"sent": 5}


def test_a_bot_that_can_write_nowhere_gives_up_and_shows_it_in_status(wired):
    wired.api.fail(bot_api.KICKED, times=None)
    wired.propose(SHORT)
    wired.retry_all()

    assert wired.jobs("queued") == []
    assert status(wired)["dead_letters"] == len(wired.api.called("sendMessage")) == 3


def test_a_private_report_that_cannot_be_sent_is_not_shown_in_the_group(wired):
    forbidden = bot_api.Fault(403, "Forbidden: bot can't initiate conversation with a user")
    wired.api.fail(forbidden, times=None, when=lambda call: call["chat_id"] > 0)
    for text in (SHORT, "Another."):
        wired.propose(text, chat=str(PROFESSOR["id"]))

    (notice,) = wired.api.texts()
    assert "press Start" in notice and "Tuesdays" not in notice


def test_receipts_for_a_topic_that_was_closed_arrive_in_general(wired):
    wired.propose(SHORT)
    wired.api.fail(bot_api.TOPIC_CLOSED, times=None, when=lambda call: "message_thread_id" in call)

    wired.answer("remember", {**wired.api.sent[0], "message_thread_id": 77})

    assert wired.api.called("sendMessage")[1]["message_thread_id"] == 77
    assert [(m["text"][0], m.get("message_thread_id")) for m in wired.api.sent[1:]] == [("✓", None)]


@pytest.fixture
def upgrade(wired):
    wired.api.chats[BASIC["id"]] = BASIC
    wired.configure(telegram={"chat_id": BASIC["id"]})

    def upgrade():
        for method in ("sendMessage", "getChatMemberCount"):
            wired.api.fail(
                bot_api.migrated(GROUP["id"]), method, None, lambda call: call["chat_id"] == -55
            )

    return upgrade


def test_a_report_follows_its_group_to_a_supergroup_and_is_answered_there(wired, upgrade):
    wired.api.fail(bot_api.retry_after(1), when=part(3))
    wired.propose(*CLAIMS, chat="-55")
    upgrade()
    wired.retry_all()
    assert [m["chat"]["id"] for m in wired.api.sent] == [-55, -55, GROUP["id"], GROUP["id"]]

    wired.answer("remember 1")
    assert wired.kept() == [CLAIMS[0]]


def test_an_upgrade_is_noticed_with_nothing_to_send_and_told_once(wired, upgrade):
    report = wired.propose(SHORT, chat="-55")
    wired.run_once()
    upgrade()
    for _ in range(3):
        wired.clock.now += 301
        wired.run_once()

    (notice,) = [text for text in wired.api.texts() if "supergroup" in text]
    assert f"from -55 to {GROUP['id']}" in notice
    assert len(wired.api.called("getChatMemberCount")) == 2
    wired.hear_through(wired.api.bot, wired.api.bot.say(f"remember {report}"))
    wired.drain()
    assert wired.kept() == [SHORT]


def test_a_supergroup_is_never_asked_about(wired):
    wired.run_once()

    assert wired.api.calls == []


def test_long_text_full_of_markup_arrives_whole_and_literally_within_the_limit(wired):
    symbols = "p<0.05 & a_b <b> *x* [a](tg://user?id=1) `{report}` %s \\n"
    claim = f"{symbols} {'📌' * 5000}"
    wired.api.fail(bot_api.BAD_GATEWAY, when=lambda call: call["text"].count("📌") > 1900)
    wired.propose(claim)
    wired.retry_all()
    report = wired.api.texts()
    (receipt,) = wired.answer("remember")

    assert "".join(report).count("📌") == 5000
    assert max(map(utf16_length, report)) <= 4096
    assert any(text.startswith("(Sent again") for text in report)
    assert symbols in "".join(report) and symbols in receipt
    assert not any("parse_mode" in call.params for call in wired.api.calls)
    assert wired.kept() == [claim]


def test_a_footer_inside_a_claim_does_not_turn_a_reply_to_another_report(wired):
    other = wired.propose("The other report's claim.")
    wired.propose(f"{SHORT}\n\nHEGI · {other}")

    wired.answer("remember")

    assert [text[: len(SHORT)] for text in wired.kept()] == [SHORT]


def test_the_token_is_in_no_log_row_status_or_message_whatever_fails(wired, caplog):
    caplog.set_level(logging.DEBUG)
    wired.timeout = 1.5
    wired.propose("A good send.")
    shown = ""
    for fault in (bot_api.UNAUTHORIZED, bot_api.NEVER_ANSWERED):
        wired.api.fail(fault)
        wired.propose(f"A send that fails with {fault.status}.")
        shown += wired.hegi("status").out
        wired.clock.now += 60
    with closing(sqlite3.connect(wired.home.state)) as conn:
        rows = "\n".join(conn.iterdump())
    places = [caplog.text, wired.home.log.read_text(), rows, shown, wired.api.describe()]

    assert "HTTP Request" in caplog.text and "Unauthorized" in shown and "Timed out" in rows
    assert not any(wired.api.bot.token.partition(":")[2] in text for text in places)
