import pytest

from support.world import GROUP, PROFESSOR

TUESDAYS, THURSDAYS = "Releases go out on Tuesdays.", "Releases go out on Thursdays."


def why(world, name):
    return world.hegi("why", name, "--json").json


def test_why_names_the_evidence_the_approver_and_the_approving_message(world):
    report = world.propose(TUESDAYS)
    approving = world.message("remember", world.chat.last)
    world.hear(approving)
    world.drain()
    (memory,), (proposal,) = world.memories(), world.proposals()

    found, shown = why(world, memory.id), world.hegi("why", memory.id).out

    assert (found["text"], found["state"], found["report"]) == (TUESDAYS, "approved", report)
    assert found["approved_by"].endswith(PROFESSOR) and found["path"] == memory.path
    assert [(e["source"], e["message_id"], e["quote"]) for e in found["evidence"]] == [
        ("analyst", "1", TUESDAYS)
    ]
    assert f"KST · Telegram message {approving.message_id} in chat {GROUP}" in shown
    assert why(world, proposal.id) == found


def test_why_follows_a_replacement_both_ways_and_its_undo(world):
    old = world.remember(TUESDAYS)
    world.propose(THURSDAYS)
    (receipt,) = world.reply("replace")
    (new,) = world.memories()

    assert why(world, new.id)["replaced"] == [{"id": old.id, "text": TUESDAYS}]
    assert f"superseded by {new.id}" in world.hegi("why", old.id).out
    world.reply("undo", receipt)
    assert [why(world, memory.id)["state"] for memory in (old, new)] == ["approved", "undone"]
    assert [step["op"] for step in why(world, old.id)["history"]] == ["add", "replace", "revert"]


def test_why_lists_merged_evidence_and_a_memory_kept_beside(world):
    first = world.remember(TUESDAYS)
    world.propose("Releases always go out on Tuesdays.")
    world.reply("merge")
    world.propose(THURSDAYS)
    world.reply("keep both")
    (second,) = [memory for memory in world.memories() if memory.id != first.id]

    assert len(why(world, first.id)["evidence"]) == 2
    assert why(world, second.id)["kept_beside"] == [{"id": first.id, "text": TUESDAYS}]


def test_why_says_when_a_file_is_not_what_was_approved(world):
    memory = world.remember(TUESDAYS)
    path = world.home.forest / memory.path
    path.write_text(path.read_text().replace("Tuesdays", "Sundays"))
    path.with_name("mine.md").write_text("# Mine\n\nLunch is at noon.\n")
    (mine,) = [other for other in world.memories() if other.id != memory.id]

    assert [why(world, memory.id)[key] for key in ("state", "text")] == ["edited", TUESDAYS]
    assert "not approved" in world.hegi("why", mine.id).out
    path.unlink()
    assert why(world, memory.id)["state"] == "missing"


@pytest.mark.parametrize("name", ["m-0000000000", "%", "../config.yaml", "' OR 1 --"])
def test_an_unknown_id_is_a_usage_error(world, name):
    done = world.hegi("why", name)

    assert done.status == 2 and "there is no memory" in done.err


def test_a_proposal_that_made_no_memory_says_so(world):
    world.propose(TUESDAYS)

    assert "is pending" in world.hegi("why", world.proposals()[0].id).err


def test_a_purged_memory_has_no_text_and_one_kept_beside_it_still_has(world):
    first = world.remember(TUESDAYS)
    world.propose(THURSDAYS)
    world.reply("keep both")
    (second,) = [memory for memory in world.memories() if memory.id != first.id]
    world.configure(memory={"terminal_approval": True})

    assert world.hegi("forget", first.id, "--purge", typed="yes\n").status == 0

    states = [
        (found["state"], found["text"]) for found in (why(world, first.id), why(world, second.id))
    ]
    assert states == [("purged", ""), ("approved", THURSDAYS)]
    assert b"tuesda" not in (world.home.indexes / "embedded.db").read_bytes().lower()
