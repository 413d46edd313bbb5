"""The external stores under the real commit workflow and commands."""

import pytest

from support.world import PROFESSOR

TUESDAYS = "Releases go out on Tuesdays."
both = pytest.mark.parametrize("store", ["forest-cli", "mcp"])


@both
def test_what_the_forest_holds_is_searched_and_recalled_with_no_adoption(world, forest, store):
    forest.plant("ops/notes/day", TUESDAYS)
    forest.serve(world, store)
    world.run_once()
    assert world.proposals() == []
    assert [row["text"] for row in world.hegi("recall", "releases", "--json").json] == [TUESDAYS]
    world.propose(TUESDAYS)
    (stop,) = world.reply("remember")
    assert "Already kept" in stop.text and len(forest.leaves()) == 1


@both
def test_a_committed_memory_is_recalled_as_approved_and_audits_clean(world, forest, store):
    forest.plant("ops/notes/lamp", "The lamp is checked first.")
    forest.serve(world, store)
    memory = world.remember(TUESDAYS)
    (row,) = world.hegi("recall", "releases", "--json").json
    assert (row["id"], row["text"], row["approved_by"]) == (memory.id, TUESDAYS, PROFESSOR)
    assert world.hegi("audit", "--json").json["problems"] == []


@both
def test_an_undo_is_not_offered_and_is_declined_when_asked_for(world, forest, store):
    forest.serve(world, store)
    world.remember(TUESDAYS)
    assert "undo" not in world.chat.last.text
    answer, _ = world.reply("undo")
    assert f"{store} store cannot" in answer.text
    assert f"{store} store cannot" in world.hegi("undo", world.memories()[0].id).err
    assert world.kept() == [TUESDAYS] and world.states() == ["committed"]


def test_the_mcp_store_offers_no_merge_and_declines_one(world, forest):
    forest.plant("ops/notes/day", TUESDAYS)
    forest.serve(world, "mcp")
    world.propose(TUESDAYS, chat=PROFESSOR)  # the group may not see what the forest held
    assert "merge" not in world.chat.last.text
    (answer,) = world.reply("merge")
    assert "cannot be done" in answer.text and forest.drafts() == []


def test_a_failed_mcp_search_stops_as_low_recall_and_a_later_reply_commits(world, forest):
    forest.serve(world, "mcp")
    world.propose(TUESDAYS)
    forest.replies["memory_search"] = [{"result": "Service unavailable"}]
    world.reply("remember")
    assert world.proposals()[0].finding.verdict == "low_recall" and forest.drafts() == []
    world.reply("remember")
    assert world.kept() == [TUESDAYS]


def test_a_draft_that_the_server_reworded_is_never_approved(world, forest):
    def reword(tool, arguments):
        return {"result": tool(**arguments | {"current_judgment": "Release at will."})}

    forest.serve(world, "mcp")
    forest.replies["memory_create_stm_draft"] = [reword]
    world.propose(TUESDAYS)
    why, _ = world.reply("remember")
    assert "not the text that was approved" in why.text and forest.calls("approve") == []


def test_draft_and_then_remember_use_one_draft_on_the_server(world, forest):
    forest.serve(world, "mcp")
    world.propose(TUESDAYS)
    world.reply("draft")
    assert [draft["status"] for draft in forest.drafts()] == ["pending"]
    world.clock.now += 60
    world.reply("remember")
    assert [draft["status"] for draft in forest.drafts()] == ["committed"]


def test_a_private_memory_is_not_put_where_the_groups_agents_can_search(world, forest):
    forest.serve(world, "mcp")
    world.propose("Student A is considering a leave.", chat=PROFESSOR)
    (stop,) = world.reply("remember")
    assert "cannot keep a memory private" in stop.text and forest.drafts() == []


def test_outside_a_gateway_an_mcp_approval_says_so_and_waits_for_one(world, forest):
    forest.serve(world, "mcp")
    world.propose(TUESDAYS)
    world.stop()
    world.host = None
    told, _ = world.reply("remember")
    assert "only in a running gateway" in told.text and len(world.jobs("waiting")) == 1
    forest.serve(world, "mcp")
    world.drain()
    assert world.kept() == [TUESDAYS]


def test_a_memory_written_under_a_plan_is_seen_by_the_second_search(world, forest):
    forest.serve(world, "forest-cli")
    world.propose(TUESDAYS)
    forest.fail("apply-structured", "error:structured_snapshot_mismatch")
    world.reply("remember")
    forest.plant("ops/notes/day", TUESDAYS)
    world.retry_all()
    assert "Already kept" in world.chat.last.text and len(forest.leaves()) == 1


@both
def test_a_failing_backup_is_retried_without_a_second_commit(world, forest, store):
    forest.serve(world, store)
    world.propose(TUESDAYS)
    forest.fail("backup", "fail")
    assert [message.text[:19] for message in world.reply("remember")] == ["Delayed: proposal 1"]
    assert "backup ended with exit status 1" in world.jobs("queued")[0].error
    world.retry_all()
    assert len(forest.calls("commit", "apply-structured")) == len(world.chat.texts("✓")) == 1
    assert len(forest.calls("backup")) == 2


def test_pointing_the_embedded_store_at_a_forest_takes_one_approval(world, forest):
    for number in range(25):
        forest.plant(f"연구/회의/n{number}", f"Room {number} holds microscope {number}.")
    before = {path: path.read_bytes() for path in forest.leaves()}
    world.configure(memory={"approval": {"forest_root": forest.root}})
    world.run_once()
    assert world.hegi("recall", "microscope", "--json").json == []
    assert [proposal.candidate.kind for proposal in world.proposals()] == ["adopt"]
    world.reply("remember")
    world.run_once()
    assert world.states() == ["committed"]
    assert world.hegi("recall", "microscope", "--json").json
    assert world.hegi("audit", "--json").json | {"ok": True, "memories": 25, "problems": []} == (
        world.hegi("audit", "--json").json
    )
    assert {path: path.read_bytes() for path in forest.leaves()} == before
