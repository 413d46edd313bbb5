"""From a reply to a receipt, on the embedded forest."""

import pytest
from sqlalchemy import select, text

from hegi_memory.db.schema import job_steps
from hegi_memory.errors import TransientError
from hegi_memory.stores.embedded import EmbeddedStore
from support.world import GROUP, PROFESSOR, STUDENT

A, B, C = "Releases go out on Tuesdays.", "The seminar room is B204.", "Backups live in the attic."


def test_nothing_is_kept_before_a_reply(world):
    world.propose(A)
    world.run_once()

    assert (world.kept(), world.ledger(), world.states()) == ([], [], ["pending"])


def test_remember_keeps_each_proposal_once_with_a_receipt(world):
    world.propose(A, B)

    (receipt,) = world.reply("remember")

    assert world.kept() == [A, B]
    assert receipt.text.startswith(
        "✓ Remembered proposals 1 and 2.\nTo take them back, reply: undo"
    )
    assert [entry.approved_by for entry in world.ledger()] == [PROFESSOR] * 2
    assert len(list((world.home.forest / "04 stm").rglob("*.md"))) == 2


def test_every_step_is_recorded_in_order(world):
    world.remember(A)

    (job,) = world.jobs(kind="commit")
    with world.rt.db.read() as conn:
        steps = select(job_steps.c.name).filter_by(job_id=job.id)
        names = list(conn.scalars(steps.order_by(text("rowid"))))
    assert " ".join(names) == (
        "search draft validate_draft approve commit validate audit index backup receipt"
    )


@pytest.mark.parametrize(
    "words", ["remember 1 3", "1번 3번 기억해 주세요", "/memory Remember 3, 1."]
)
def test_numbers_pick_proposals(world, words):
    world.propose(A, B, C)

    world.reply(words)

    assert world.kept() == sorted([A, C])
    assert world.states() == ["committed", "pending", "committed"]


def test_one_wrong_number_changes_nothing(world):
    world.propose(A, B)

    (answer,) = world.reply("remember 1 7")

    assert "no proposal 7" in answer.text
    assert world.kept() == []


def test_own_wording_is_kept_to_the_letter(world):
    wording = 'Releases go out *Wednesdays* <b>& "never" on `Tuesdays`: 50% off\n---\nid: x'
    world.propose(A)

    world.reply(f"remember: {wording}")

    assert world.kept() == [wording]
    assert world.proposals()[0].text == wording


def test_own_wording_needs_a_number_among_several(world):
    world.propose(A, B)
    report = world.chat.last

    (answer,) = world.reply("remember: something else")
    assert "which proposal" in answer.text and world.kept() == []

    world.reply("remember 2: something else", report)
    assert world.kept() == ["something else"]


def test_own_wording_with_a_secret_is_refused_without_repeating_it(world):
    world.propose(A)
    secret = "sk-proj-" + "aB3dE6gH9j" * 4

    (answer,) = world.reply(f"remember: the key is {secret}")

    assert world.kept() == []
    assert "token, key or password" in answer.text and secret not in answer.text


def test_a_draft_is_not_a_memory_until_it_is_remembered(world):
    world.propose(A)

    world.reply("draft")
    assert (world.kept(), world.states()) == ([], ["drafted"])

    world.reply("remember")
    assert (world.kept(), world.states()) == ([A], ["committed"])


def test_what_was_rejected_is_neither_kept_nor_proposed_again(world):
    world.propose(A)
    report = world.chat.last
    world.reply("기억하지 마")

    world.reply("remember", report)
    world.propose(A)

    assert (world.kept(), world.states()) == ([], ["rejected"])


def test_the_same_update_twice_is_one_approval(world):
    world.propose(A)
    message = world.message("remember", world.chat.last)

    for _ in range(2):
        world.hear(message)
        world.drain()

    assert len(world.ledger()) == 1
    assert len(world.chat.posted) == 2


def test_two_approvers_at_once_make_one_memory(world):
    world.configure(memory={"professor_user_ids": [PROFESSOR, STUDENT]})
    world.propose(A)
    report = world.chat.last

    world.reply("remember", report, drain=False)
    world.reply("remember", report, user=STUDENT)

    assert [entry.approved_by for entry in world.ledger()] == [PROFESSOR]
    assert len(world.chat.texts("already kept")) == 1


@pytest.mark.parametrize(
    ("commands", "kept", "state"),
    [
        (["reject", "remember"], [], "rejected"),
        (["remember", "reject"], [A], "committed"),
        (["draft", "remember"], [A], "committed"),
        (["remember", "undo 1"], [], "undone"),
    ],
)
def test_commands_apply_in_the_order_of_arrival(world, commands, kept, state):
    world.propose(A)
    report = world.chat.last

    for words in commands:
        world.reply(words, report, drain=False)
    world.drain()

    assert (world.kept(), world.states()) == (kept, [state])


def test_a_reply_covers_only_what_had_been_sent(world):
    world.chat.faults = [None, TransientError("no route")]
    world.propose("First. " + "alpha " * 450, "Second. " + "omega " * 450)
    (only,) = world.chat.posted

    world.reply("remember", only)

    assert [kept.split()[0] for kept in world.kept()] == ["First."]
    assert world.chat.texts("had not been shown in full")


def test_a_revision_supersedes_only_what_changed(world):
    world.propose(A, B, subject="meeting")
    old = world.chat.last
    world.propose(A, C, subject="meeting")

    world.reply("remember", old)

    assert world.kept() == [A]
    assert {p.text: p.state for p in world.proposals()} == {
        A: "committed",
        B: "superseded",
        C: "pending",
    }


def test_equal_text_stops_as_a_duplicate(world):
    world.propose(A)
    first = world.chat.last
    world.propose(A.upper())
    second = world.chat.last
    world.reply("remember", first)

    (stop,) = world.reply("remember", second)

    assert world.kept() == [A]
    assert "Already kept" in stop.text and A in stop.text
    assert world.proposals("stopped")[0].finding.verdict == "duplicate"


def test_a_failed_search_stops_closed_and_works_once_mended(world, monkeypatch):
    world.propose(A)
    with monkeypatch.context() as patch:
        patch.setattr(world.rt.store(world.rt.forest).inner, "search", lambda *_: 1 / 0)
        _, stop = world.reply("remember")
    assert world.kept() == [] and "cannot be trusted" in stop.text

    world.reply("remember", stop)
    assert world.kept() == [A]


def test_a_draft_that_differs_from_the_approval_is_not_committed(world, monkeypatch):
    world.propose(A)
    monkeypatch.setattr(world.rt.store(world.rt.forest).inner, "read_draft", lambda _: A + " No.")

    why, _ = world.reply("remember")

    assert world.kept() == [] and "not the text that was approved" in why.text


@pytest.mark.parametrize(("words", "kept"), [("되돌려", [B]), ("undo 3", [A, B])])
def test_undo_on_a_receipt_takes_back_only_what_that_reply_did(world, words, kept):
    world.propose(A, B, C)
    report = world.chat.last
    (receipt,) = world.reply("all but 2")
    world.reply("remember", report)

    (undone,) = world.reply(words, receipt)

    assert (world.kept(), undone.text.count("✓ Undone")) == (kept, 1)


def test_undo_refuses_a_memory_that_has_changed_since(world):
    memory = world.remember(A)
    file = world.home.forest / memory.path
    file.write_text(file.read_text().replace("Tuesdays", "Mondays"))

    why, _ = world.reply("undo")

    assert "has changed since" in why.text and "Mondays" in file.read_text()
    assert world.states() == ["committed"]


def test_a_private_report_named_in_the_group_is_answered_in_private(world):
    report = world.propose("Student A is on leave.", chat=PROFESSOR)

    world.hear(world.message(f"remember {report}", chat=GROUP))
    world.drain()

    assert len(world.kept()) == 1
    assert {message.chat_id for message in world.chat.posted} == {PROFESSOR}


def test_a_near_miss_gets_one_line_and_commits_nothing(world):
    world.propose(A)

    (hint,) = world.reply("remeber")

    assert world.kept() == [] and "\n" not in hint.text and "remember" in hint.text


def test_a_reply_to_the_report_covers_its_words_and_not_wording_that_was_stopped(world):
    world.remember("The deadline is March 5.")
    world.propose("The deadline is March 9.")
    report = world.chat.last
    assert "Stopped" in world.reply("remember: The deadline is March 30.")[0].text

    world.reply("replace", report)

    assert world.kept() == ["The deadline is March 9."]


def test_own_wording_may_end_in_a_mention(world):
    world.propose("Alerts go somewhere.")

    world.reply("@lab_bot remember: Alerts go to @lab_alerts_bot")

    assert world.kept() == ["Alerts go to @lab_alerts_bot"]


@pytest.mark.parametrize(("first", "answers"), [("remeber", 1), ("remember", 0)])
def test_an_edit_is_answered_unless_it_changed_nothing(world, first, answers):
    world.propose("Releases go out on Tuesdays.")
    report = world.chat.last
    world.reply(first, message_id=7)
    kept = world.kept()

    said = world.reply("remember", report, message_id=7, edit_date=int(world.clock.now))

    assert (["edited" in answer.text for answer in said], world.kept()) == ([True] * answers, kept)


def test_a_retry_after_an_undo_sends_no_receipt(world, monkeypatch):
    world.propose("Releases go out on Tuesdays.")
    report = world.chat.last
    with monkeypatch.context() as broken:
        broken.setattr(EmbeddedStore, "index", lambda *_: 1 / 0)
        world.reply("remember")
        world.retry_all()
    world.reply("undo 1", report)

    assert world.hegi("dead-letters", "retry", world.jobs("dead")[0].id).status == 0

    assert (world.chat.texts("Remembered"), world.kept()) == ([], [])
