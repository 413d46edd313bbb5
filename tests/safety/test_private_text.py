"""What was said in private is never quoted in the group, by any message about a commit."""

import pytest

from support.forests import Forest
from support.world import GROUP, PROFESSOR

SECRET = "Student Kim is on leave for counselling."
PUBLIC = "Student Kim is on leave."


@pytest.fixture(autouse=True)
def _the_group_never_sees_it(world):
    yield
    assert [m.text for m in world.chat.posted if m.chat_id == GROUP and "counsel" in m.text] == []


def in_private(world, text):
    world.hear(world.message(text, chat=PROFESSOR))
    world.drain()


def test_undoing_private_wording_from_the_group_is_answered_in_private(world):
    name, report = world.propose("Kim's project is paused."), world.chat.last
    in_private(world, f"remember {name}: Kim's project is paused. {SECRET}")

    (receipt,) = world.reply("undo 1", report)

    assert (receipt.chat_id, SECRET in receipt.text, world.kept()) == (PROFESSOR, True, [])


def test_a_merge_into_a_private_memory_is_answered_in_private(world):
    world.remember(SECRET, chat=PROFESSOR)
    name, report = world.propose(PUBLIC), world.chat.last
    in_private(world, f"remember 1 {name}")

    (receipt,) = world.reply("merge", report)

    assert (receipt.chat_id, "Added the evidence" in receipt.text) == (PROFESSOR, True)


@pytest.mark.parametrize(("old", "new"), [("embedded", "forest-cli"), ("forest-cli", "embedded")])
def test_a_memory_stays_private_when_the_store_changes(world, tmp_path, old, new):
    forest = Forest(tmp_path / "forest")
    forest.serve(world, old)
    world.remember(SECRET, chat=PROFESSOR)
    world.remember("The lamp is checked first.")

    forest.serve(world, new)
    world.run_once()
    if new == "embedded":
        assert "Accepted" in world.reply("remember")[0].text
    world.propose(PUBLIC)

    assert world.proposals()[-1].finding.verdict == "ambiguous"


def test_a_memory_stays_private_when_it_is_adopted_after_the_state_was_lost(world):
    world.remember(SECRET, chat=PROFESSOR)
    world.remember("The lamp is checked first.")
    world.stop()
    world.home.state.unlink()
    world.run_once()

    world.reply("remember", next(m for m in reversed(world.chat.posted) if m.report))
    world.propose(PUBLIC)

    assert world.proposals()[-1].finding.verdict == "ambiguous"
