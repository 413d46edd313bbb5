import pytest

from hegi_memory.model.memory import Memory
from hegi_memory.search.opening import search_among
from support.agent import Agent
from support.forests import Forest
from support.world import GROUP, PROFESSOR, STUDENT

LASER, ASKED = "The laser is aligned on Mondays.", "When is the laser aligned?"


@pytest.mark.parametrize("store", ["forest-cli", "mcp"])
def test_what_an_external_forest_holds_is_the_approvers_until_it_is_shared(world, tmp_path, store):
    forest = Forest(tmp_path / "theirs")
    forest.plant("lab/notes/laser", "We had tea. " * 200 + LASER)
    forest.serve(world, store)
    world.run_once()

    assert [LASER in Agent(world.home, chat).ask(ASKED) for chat in (GROUP, PROFESSOR)] == [0, 1]
    world.configure(memory={"shared_paths": ["04 stm/lab/no"]})
    assert Agent(world.home).ask(ASKED) == ""
    world.configure(memory={"shared_paths": ["04 stm/lab/"]})
    blocks = [Agent(world.home, chat).ask(ASKED) for chat in (GROUP, PROFESSOR, STUDENT)]

    assert [f"(undated, external) … {LASER} …" in block for block in blocks] == [True, True, False]
    (found,) = world.hegi("recall", "laser", "--json").json
    assert LASER in world.hegi("recall", "laser").out
    assert world.hegi("why", found["id"], "--json").json["state"] == "external"


def test_a_change_to_an_external_forest_is_followed_and_its_secrets_stay_out(world, tmp_path):
    forest = Forest(tmp_path / "theirs")
    forest.plant("lab/notes/laser", LASER)
    forest.serve(world, "forest-cli")
    world.configure(memory={"shared_paths": "."})
    world.run_once()
    forest.plant("lab/notes/laser", "The laser is aligned on Fridays, password: hunter2hunter2")

    assert Agent(world.home).ask(ASKED) == ""
    world.clock.now += 300
    world.run_once()
    block = Agent(world.home).ask(ASKED)
    assert "Fridays" in block and "hunter2" not in block


def test_a_store_from_another_package_is_recalled_through_a_copy(world):
    held = [Memory("n-1", LASER, "1", date="2026-01-05")]

    class Notes:
        shared, entries, close = True, held.__iter__, lambda self: None

        def search(self, query, limit):
            return search_among(held, query, limit)

    world.configure(memory={"store": "notes", "shared_paths": "."})
    world.rt.store_factories = {"notes": lambda setup: Notes()}
    world.run_once()
    assert f"[n-1] (2026-01-05, external) {LASER}" in Agent(world.home).ask(ASKED)

    held.clear()
    world.clock.now += 300
    world.run_once()
    assert Agent(world.home).ask(ASKED) == ""
