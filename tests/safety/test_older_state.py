"""Someone puts back an older `state.db` by hand, and leaves everything else as it is."""

import shutil
from contextlib import closing

import pytest

from hegi_memory.memory import increments
from hegi_memory.memory.backup import copy_database
from hegi_memory.model.memory import Change, StoreRef
from hegi_memory.model.proposals import Candidate
from support.forests import Forest
from support.hermes_db import PROFESSOR, STUDENT, HermesDb

A, B = "Releases go out on Tuesdays.", "The seminar room is B204."


def keep_state(world):
    """Returns what puts it back."""
    world.stop()
    copy_database(world.home.state, older := world.home.root / "older.db")

    def put_back():
        world.stop()
        copy_database(older, world.home.state)

    return put_back


@pytest.mark.parametrize("is_under_way", [False, True])
@pytest.mark.parametrize("name", ["embedded", "forest-cli", "mcp", "memory"])
def test_an_approval_sent_again_writes_nothing(world, tmp_path, name, is_under_way):
    if name in ("forest-cli", "mcp"):
        Forest(tmp_path / "theirs").serve(world, name)
    store = StoreRef(name, world.rt.address(world.home.root) if name == "memory" else "")
    world.propose(Candidate("decision", Change(store, "add", A, audience="everyone")))
    report = world.chat.last
    if is_under_way:
        world.reply("remember", drain=False)
        world.app.intake.take_all()
    put_back = keep_state(world)
    world.reply("remember", report)

    put_back()
    told = world.reply("remember", report)

    assert (world.kept(store), world.states(), len(world.ledger())) == ([A], ["committed"], 1)
    assert any("already kept" in message.text for message in told)
    assert len(world.chat.texts("older copy")) == len(world.chat.texts("✓")) == 1
    assert world.hegi("audit", "--json").json["problems"] == []


@pytest.mark.parametrize("only_in_a_full_backup", [False, True])
def test_what_was_approved_and_undone_since_stands(world, only_in_a_full_backup):
    world.remember(A)
    put_back = keep_state(world)
    world.reply("undo")
    world.remember(B)
    if only_in_a_full_backup:
        world.hegi("backup")
        shutil.rmtree(increments.folder(world.home))

    put_back()
    world.run_once()

    assert world.states() == ["undone", "committed"]
    assert [row["text"] for row in world.hegi("recall", "seminar room", "--json").json] == [B]
    assert world.hegi("audit", "--json").json == {"ok": True, "memories": 1, "problems": []}


@pytest.mark.parametrize("has_backups", [True, False])
def test_a_meeting_that_is_proposed_again_doubles_nothing(world, has_backups):
    def approve_the_meeting():
        world.run_once()
        world.clock.now += 3600
        world.run_once()
        world.reply("remember", next(m for m in world.chat.posted[::-1] if "/remember_" in m.text))

    world.configure(lessons={"enabled": False})
    with closing(HermesDb(world.home.hermes_state, at=world.clock.now - 60)) as talk:
        world.run_once()
        put_back = keep_state(world)
        talk.ask(PROFESSOR, "When should releases go out?")
        talk.answer("Early in the week is safest.")
        talk.hear(STUDENT, "Tuesdays would suit me.")
        talk.hear(PROFESSOR, "We decided that releases go out on Tuesdays.")
    approve_the_meeting()
    (kept,) = world.kept()

    put_back()
    if not has_backups:
        shutil.rmtree(world.home.backups)
    approve_the_meeting()

    assert (world.kept(), len(world.ledger())) == ([kept], 1)
    assert world.hegi("audit", "--json").json["problems"] == []
