"""`reply`, `review`, `proposals`, `status`, `undo` and `run-once`, as a person types them."""

import pytest

from hegi_memory.errors import PermanentError
from hegi_memory.stores.embedded import EmbeddedStore

TUESDAYS, ZOTERO = "Releases go out on Tuesdays.", "The codebook lives in Zotero."


@pytest.fixture
def report(world):
    world.without_telegram()
    return world.propose(TUESDAYS, ZOTERO, chat="")


def test_proposals_lists_each_with_its_evidence(world, report):
    first, _ = sorted(world.hegi("proposals", "--json").json, key=lambda found: found["number"])

    assert first.items() >= {"report": report, "kind": "decision", "store": "embedded"}.items()
    assert first.items() >= {"state": "pending", "verdict": "novel", "text": TUESDAYS}.items()
    quoted = {"source": "analyst", "message_id": "1", "quote": TUESDAYS}
    assert first["evidence"][0].items() >= quoted.items()


@pytest.mark.parametrize("words", [["remember", "2"], ["2번", "기억해"], ["Remember 2, please!"]])
def test_reply_commits_and_prints_the_receipt(world, report, words):
    result = world.hegi("reply", report, *words)

    assert (result.status, "✓ Remembered proposal 2" in result.out, world.kept()) == (
        0,
        True,
        [ZOTERO],
    )


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["r-00000000", "remember"], 2, "there is no report"),
        ([None, "ok"], 2, "Nothing was changed"),
        ([None, "remember", "7"], 1, "no proposal 7"),
    ],
)
def test_a_reply_that_cannot_be_carried_out_says_why(world, report, arguments, status, said):
    result = world.hegi("reply", *(argument or report for argument in arguments), "--json")

    assert (result.status, said in result.err, result.json["ok"]) == (status, True, False)
    assert world.kept() == []


def test_review_asks_until_each_is_answered(world, report):
    result = world.hegi("review", typed="yes\nreject\nremember: It is all in Zotero.\n")

    assert "not an answer" in result.out
    assert (world.states(), world.kept()) == (["rejected", "committed"], ["It is all in Zotero."])


@pytest.mark.parametrize("typed", ["", "\n\n", "quit\nremember\n"])
def test_silence_in_a_review_approves_nothing(world, report, typed):
    assert world.hegi("review", typed=typed).status == 0
    assert world.states() == ["pending", "pending"]


def test_with_telegram_the_terminal_approves_nothing(world):
    memory = world.remember(ZOTERO)
    report = world.propose(TUESDAYS)

    for command in (["reply", report, "remember"], ["review"]):
        result = world.hegi(*command, typed="remember\n")
        assert (result.status, "memory.terminal_approval" in result.err) == (1, True)
    assert "Nothing changes until" in world.hegi("undo", memory.id).out
    assert world.kept() == [ZOTERO]

    world.reply("apply")
    assert world.kept() == []


def test_undo_takes_a_memory_back_once(world, report):
    world.hegi("reply", report, "remember", "1")
    (memory,) = world.memories()

    assert world.hegi("undo", memory.id).status == 0

    assert (world.kept(), world.states()[0]) == ([], "undone")
    assert world.hegi("undo", memory.id).status != 0
    assert (world.kept(), len(world.ledger())) == ([], 2)


@pytest.mark.parametrize("broken", ["config.yaml", "state.db"])
def test_status_names_what_is_broken_and_exits_0(world, report, broken):
    world.stop()
    (world.home.data / broken).write_text("[ rubbish" * 200)

    result = world.hegi("status", "--json")

    assert (result.status, result.json["worker"]["running"]) == (0, False)
    assert [broken in problem for problem in result.json["problems"]] == [True]


def test_reading_an_unused_home_creates_nothing(world):
    world.home.config.unlink()
    world.home.data.rmdir()

    for command in ("status", "proposals", "meetings", "dead-letters", "audit"):
        assert world.hegi(command, "--json").status == 0

    assert list(world.home.root.iterdir()) == []


def test_only_send_carries_out_a_waiting_approval(world):
    world.propose(TUESDAYS)
    world.reply("remember", drain=False)

    assert (world.hegi("run-once").status, world.kept()) == (0, [])
    assert (world.hegi("run-once", "--send").status, world.kept()) == (0, [TUESDAYS])


def test_stopped_wording_is_what_is_listed_reviewed_and_kept(world, report, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(EmbeddedStore, "search", lambda *_: 1 / 0)
        assert world.hegi("reply", report, "remember 1: Releases go out daily.").status == 1

    assert world.hegi("proposals", "--json").json[0]["text"] == "Releases go out daily."
    assert "1. Releases go out daily." in world.hegi("review", typed="remember\n").out
    assert world.kept() == ["Releases go out daily."]


def test_a_commit_that_fails_or_a_number_that_is_declined_exits_1(world, report, monkeypatch):
    def refuse(*_):
        raise PermanentError("the disk says no")

    with monkeypatch.context() as broken:
        broken.setattr(EmbeddedStore, "write", refuse)
        assert world.hegi("review", typed="remember\nquit\n").status == 1

    assert world.hegi("reply", report, "reject 1 2").status == 1
    assert world.states() == ["stopped", "rejected"]


def test_status_names_a_lost_state_and_a_damaged_inbox(world, report):
    world.hegi("reply", report, "remember")
    world.home.state.unlink()
    world.home.inbox.write_text("rubbish" * 200)

    lost, damaged = world.hegi("status", "--json").json["problems"]

    assert ("hegi restore" in lost, "inbox.db" in damaged) == (True, True)


def test_an_argument_that_is_not_text_is_refused(world, report):
    result = world.hegi("reply", report, "remember 1: caf\udce9 rule")

    assert (result.status, "encoding" in result.err, world.kept()) == (2, True, [])


@pytest.mark.parametrize("command", ["proposals", "meetings", "audit", "review", "dead-letters"])
def test_a_joined_profile_names_its_curator_instead_of_seeming_empty(world, tmp_path, command):
    world.configure(recall={"home": tmp_path / "curator"})

    result = world.hegi(command)

    assert (result.status, str(tmp_path / "curator") in result.err) == (2, True)
