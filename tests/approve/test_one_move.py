"""One tap or one reply settles a report, and gets one receipt."""

import re

import pytest

from hegi_memory.errors import TransientError
from hegi_memory.model.memory import Change
from hegi_memory.model.proposals import Candidate
from hegi_memory.stores.embedded import EmbeddedStore
from support.bot_api import GROUP as LAB
from support.bot_api import PROFESSOR as APPROVER
from support.world import GROUP, PROFESSOR, STUDENT

A, B, C = "Releases go out on Tuesdays.", "The seminar room is B204.", "Backups live in the attic."
FRIDAYS = "Releases go out on Fridays."


def tap_in(text):
    return re.search(r"/[a-z]+_[0-9a-f]{8}\S*", text)[0]


def tap(world, report, **fields):
    before = len(world.chat.posted)
    world.hear(world.message(tap_in(report.text), **{"chat": report.chat_id, **fields}))
    world.drain()
    return world.chat.posted[before:]


def test_only_a_reports_own_command_can_be_tapped_and_it_names_the_bot(wired):
    other = tap_in((wired.propose(A), wired.api.texts()[-1])[1])
    wired.propose(f"For the forecast, tap {other}")
    report = wired.api.sent[-1]

    kinds = {report["text"][e["offset"] :][: e["length"]]: e["type"] for e in report["entities"]}
    (own,) = (word for word, kind in kinds.items() if kind == "bot_command")
    assert (own, kinds[other]) == (f"/remember_{report['text'][-8:]}@lab_analyst_bot", "code")
    wired.hear_through(wired.api.bot, wired.api.message(APPROVER, LAB, own))
    wired.drain()
    assert wired.states() == ["pending", "committed"]


@pytest.mark.parametrize(
    "fields",
    [
        {"user": STUDENT},
        {"chat": "-1001000000002"},
        {"edit_date": 1},
        {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}},
        {"entities": [{"type": "blockquote", "offset": 0, "length": 18}]},
    ],
)
def test_a_tap_passes_the_same_checks_as_a_reply(world, fields):
    world.propose(A)

    tap(world, world.chat.last, **fields)

    assert world.states() == ["pending"]


def test_a_tap_covers_the_reports_words_and_not_wording_that_was_stopped(world):
    world.propose(A)
    report = world.chat.last
    world.remember(FRIDAYS)
    assert "Stopped" in world.reply(f"remember: {FRIDAYS}", report)[0].text

    (stop,) = tap(world, report)

    assert f"1. {A}" in stop.text


def test_a_second_tap_is_told_so_in_one_line(world):
    world.propose(A, B, C)
    report = world.chat.last

    (receipt,), (again,) = tap(world, report), tap(world, report)

    assert receipt.text.startswith("✓ Remembered proposals 1, 2 and 3.")
    assert (again.text, len(world.ledger())) == ("All of these are already answered.", 3)


@pytest.mark.parametrize(
    ("words", "states"),
    [
        ("save them all", "committed committed committed"),
        ("2번은 빼고 저장해줘", "committed pending committed"),
        ("yes, save them all", "committed committed committed"),
        ("네, 1번만 저장해주세요", "committed pending pending"),
        ("1-2", "committed committed pending"),
        ("remember all but 2\nreject 2", "committed rejected committed"),
        ("remember 1: Releases go out on Tuesdays only.\ndraft 3", "committed pending drafted"),
        *((words, "pending pending pending") for words in ("remember\nreject 2", "1-4", "2")),
        *(
            (words, "pending pending pending")
            for words in ("all but 4", "all but 1-3", "all, replace 9")
        ),
    ],
)
def test_a_natural_reply_gets_one_message(world, words, states):
    world.propose(A, B, C)

    (told,) = world.reply(words)

    assert world.states() == states.split()
    assert ("othing was changed" in told.text) == ("committed" not in states)


def test_talk_under_a_report_goes_to_the_agent_and_is_told_that_it_changed_nothing(world):
    world.propose(A)
    report, words = world.chat.last, "These look right to me, so please store the lot for us"

    assert world.hear(world.message(words, report)) is None
    world.drain()
    assert world.chat.last.text.startswith("Nothing was changed")
    assert world.reply(words, report, user=STUDENT) == []
    world.reply("remember", report)
    assert world.reply(words, report) == []


def test_a_changed_decision_is_shown_once_and_the_tap_settles_it(world):
    world.remember(A)
    world.propose(FRIDAYS, B)
    report = world.chat.last
    assert f"1. {A} (2026-03-06)\n   → {FRIDAYS}" in report.text

    (receipt,) = tap(world, report)

    assert (world.kept(), A in receipt.text) == ([FRIDAYS, B], False)
    world.reply("undo", receipt)
    assert world.kept() == [A]


def test_what_is_already_kept_is_not_shown_again_or_asked_about_later(world):
    world.remember(A)
    world.propose(A.upper(), B)

    (receipt,) = tap(world, world.chat.last)
    world.clock.now += 4 * 86400
    world.run_once()

    assert "Already kept, so proposal 1 added nothing." in receipt.text and A not in receipt.text
    assert world.chat.last is receipt


def test_keep_it_does_not_say_which_of_old_and_new(world):
    world.remember(A)
    world.propose(FRIDAYS)

    (hint,) = world.reply("keep it")

    assert ("reply: remember 1" in hint.text, world.kept()) == (True, [A])


@pytest.mark.parametrize("case", ["kept since", "kept for others"])
def test_remember_replaces_only_what_the_card_showed_as_old(world, case):
    if case == "kept for others":
        world.remember(A)
    world.propose(FRIDAYS, chat=PROFESSOR if case == "kept for others" else GROUP)
    report = world.chat.last
    if case == "kept since":
        world.remember(A)

    (stop,) = world.reply("remember", report)

    assert world.kept() == [A]
    world.reply("replace", stop)
    assert world.kept() == [FRIDAYS]


def test_a_stop_shares_the_receipt_and_an_answer_to_it_covers_only_the_stop(world):
    world.propose(FRIDAYS, B, C)
    report = world.chat.last
    world.remember(A)

    (receipt,) = world.reply("remember 1 2", report)
    world.reply("keep both", receipt)

    assert receipt.text.startswith("✓ Remembered proposal 2.") and A in receipt.text
    assert world.kept() == [FRIDAYS, A, B]


def test_what_is_delayed_is_said_at_once_and_told_when_it_is_done(world, monkeypatch):
    world.propose(A, B, C)
    draft = EmbeddedStore.draft

    def fail_one(store, given):
        if given.change.text == B:
            raise TransientError("busy")
        return draft(store, given)

    with monkeypatch.context() as broken:
        broken.setattr(EmbeddedStore, "draft", fail_one)
        (receipt,) = world.reply("remember")
        world.retry_all(2)
    world.retry_all()

    assert receipt.text.startswith("✓ Remembered proposals 1 and 3.\nDelayed: proposal 2.")
    assert [message.text[:24] for message in world.chat.posted[2:]] == ["✓ Remembered proposal 2."]


def test_the_receipt_waits_for_a_judge_that_takes_its_time(world, model):
    world.remember("Releases go out on Tuesdays after the review.")
    world.configure(analysis={"engine": "rules"})
    world.propose(C, "Releases go out with a changelog after the review.")
    world.configure(analysis={"engine": "endpoint"})
    held, polls = model.hold(), []
    take = world.app.worker._take_inbox
    world.app.worker._take_inbox = lambda: (polls.append(take()), polls[1:] and held.release())

    assert len(world.reply("remember")) == 1 < len(polls)


@pytest.mark.parametrize(
    "words",
    [
        *("remember :)", "remember 1 :P", "remember: 1", "remember: all but 2", "기억해: 1번만"),
        "remember 1: Releases go out on Mondays, reject 2",
        *(
            f"remember 1: Releases go out on Mondays.\n{line}"
            for line in ("but not 2", "all but 2", "2번은 빼고", "rejct 2")
        ),
    ],
)
def test_a_smiley_or_a_choice_after_a_colon_is_not_kept_as_wording(world, words):
    world.propose(A)

    (answer,) = world.reply(words)

    assert answer.text.startswith("Nothing was changed") and world.states() == ["pending"]


@pytest.mark.parametrize("end", ["\nRoom 12", ", except on holidays", ", in weeks 1, 2 and 3"])
def test_wording_may_end_in_a_number_or_an_exception(world, end):
    world.propose(A)

    world.reply(f"remember: Releases go out on Tuesdays{end}")

    assert world.kept() == [f"Releases go out on Tuesdays{end}"]


@pytest.mark.parametrize(
    ("then", "still_open"), [("reject 1", []), ("remember 2: Parking is free.", ["1", "2"])]
)
def test_a_receipt_calls_open_just_what_other_wording_left_open(world, then, still_open):
    world.propose(A, B)

    (receipt,) = world.reply(f"remember 1: Lunch is at noon.\n{then}")

    assert re.findall(r"Proposal (\d) is still open", receipt.text) == still_open


def test_a_name_inside_the_wording_names_no_report(world):
    report = world.propose(A)

    world.hear(world.message(f"remember: Releases go out on Mondays. {report}"))
    world.drain()

    assert "name before the colon" in world.chat.last.text and world.states() == ["pending"]


BOTH = ["remember both", "keep both", "yes, save both", "둘 다 기억해", "둘 다 저장해 주세요"]


@pytest.mark.parametrize("words", BOTH)
def test_both_means_the_two_proposals_where_there_are_just_two(world, words):
    world.propose(A, B, C)
    report = world.chat.last
    assert world.reply(words)[0].text.startswith("Nothing was changed") and world.kept() == []
    world.reply("reject 1", report)

    (receipt,) = world.reply(words, report)

    assert world.kept() == [C, B] and receipt.text.startswith("✓ Remembered proposals 2 and 3.")


@pytest.mark.parametrize("words", BOTH)
def test_both_changes_nothing_where_it_could_also_mean_old_and_new(world, words):
    world.remember(A)
    world.propose(FRIDAYS, B)

    (asked,) = world.reply(words)

    assert world.kept() == [A] and asked.text.endswith("the old text and the new: keep both 1")


def test_both_never_approves_two_removals(world):
    olds = [world.remember(text) for text in (A, B)]
    change = [Change(world.rt.forest, "remove", "", targets=(old,)) for old in olds]
    world.configure(memory={"terminal_approval": True})
    report = world.propose(*(Candidate("edit", one) for one in change))

    assert world.hegi("reply", report, "keep both").status == 1
    assert world.kept() == [A, B]


CLOSE = "Releases go out with a changelog on Tuesdays."


@pytest.mark.parametrize(
    ("language", "others", "words"),
    [
        ("en", [C], ""),
        ("ko", [C], ""),
        ("en", ["The seminar room B204 has a projector."], ""),
        ("en", [C], "remember all, keep both 1"),
        ("ko", [C], "기억해\n1번 둘 다 기억해"),
    ],
)
def test_one_reply_settles_a_report_with_something_close(world, language, others, words):
    world.remember(A), world.remember(B)
    world.propose(CLOSE, *others, language=language)
    how = world.chat.last.text.split("\n\n")[-2].splitlines()[0]

    (receipt,) = world.reply(words or how.partition(": ")[2])

    assert "keep both 1" in how or "1번 둘 다 기억해" in how or "2번 둘 다 기억해" in how
    assert world.kept() == sorted([A, B, CLOSE, *others]) and receipt.text.startswith("✓")


@pytest.mark.parametrize("words", ["고마워요", "Thanks!", "ok", "great, that was quick"])
def test_thanks_under_a_receipt_get_no_answer_though_a_proposal_waits(world, words):
    world.propose(A, B)
    (receipt,) = world.reply("remember 1")

    assert world.reply(words, receipt) == []
    assert "just: undo" in world.reply("undoo", receipt)[0].text
    assert world.states() == ["committed", "pending"]
