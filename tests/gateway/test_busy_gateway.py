"""The professor answers a report while the agent is in the middle of a turn with them."""

from contextlib import contextmanager

import pytest

from support.bot_api import PROFESSOR, private

pytestmark = pytest.mark.gateway


@contextmanager
def busy(lab, task):
    hold = lab.model.hold(task)
    lab.bot.say(task, chat=private(PROFESSOR))
    hold.wait_until_reached()
    try:
        yield
    finally:
        hold.release()


def receipts(lab, report):
    return [text for text in lab.api.texts() if "✓" in text and report["text"][-10:] in text]


def test_slash_memory_commits_while_the_turn_goes_on(lab):
    report = lab.offer("Drafts are shared as PDF.")
    assert "/memory remember" in report["text"]

    with busy(lab, "Read all forty papers."):
        turns = len(lab.model.turns())
        lab.handle(lambda: lab.bot.say("/memory remember", reply_to=report))
        assert (lab.states(report), len(receipts(lab, report))) == (["committed"], 1)
        assert len(lab.model.turns()) == turns

    assert lab.posted("Done.", after=report)


def test_a_plain_reply_that_went_to_the_agent_commits_nothing_and_is_asked_for_again(lab):
    report = lab.offer("The codebook lives in Zotero.")

    with busy(lab, "Check every citation."):
        lab.bot.say("기억해", reply_to=report)
        lab.posted("Interrupting", after=report)
    lab.model.wait_for_turn("기억해")
    ask = lab.posted("went to an agent", after=report)
    assert lab.states(report) == ["pending"]

    lab.handle(lambda: lab.bot.say("/memory remember", reply_to=ask))
    assert (lab.states(report), len(receipts(lab, report))) == (["committed"], 1)


def test_the_second_bots_button_commits_while_the_turn_goes_on(lab):
    second = lab.api.add_bot(800000009, "lab_memory_bot")
    with (lab.home / ".env").open("a") as env:
        env.write(f"HEGI_BOT_TOKEN={second.token}\n")
    lab.until_in_force(telegram={"approval_bot_token_env": "HEGI_BOT_TOKEN"})
    report = lab.offer("Posters are printed in A0.")

    with busy(lab, "Translate the whole thesis."):
        second.press(report, "Remember")
        receipt = lab.posted("✓", after=report)
    lab.posted("Done.", after=receipt)
    lab.until_in_force()

    assert (lab.states(report), receipt["from"]["id"]) == (["committed"], second.id)
    assert second.token.partition(":")[2] not in lab.logs()


def test_hermess_own_memory_command_still_reaches_it(lab):
    turns, command = len(lab.model.turns()), lab.bot.say("/memory", chat=private(PROFESSOR))

    assert lab.posted("pending", after=command)
    assert len(lab.model.turns()) == turns
