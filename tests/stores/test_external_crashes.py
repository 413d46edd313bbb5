"""A real worker process dies by SIGKILL at each point of a commit to an external forest."""

import shutil
from functools import partial

import pytest

from support import crash
from support.bot_api import BotApi
from support.forests import host_of
from support.loopback import eventually

TUESDAYS = "Releases go out on Tuesdays."


@pytest.fixture
def api(world):
    with BotApi() as api:
        crash.connect(world, api)
        yield api


def approve(world, forest, store):
    forest.serve(world, store)
    world.propose(TUESDAYS)
    world.reply("remember", drain=False)
    world.stop()
    return partial(crash.work, world, host=partial(host_of, forest.folder))


def assert_committed_once(world, forest, store):
    assert len(forest.leaves()) == len(world.ledger()) == 1
    assert world.kept() == [TUESDAYS] and world.states() == ["committed"]
    assert {job.state for job in world.jobs()} == {"done"}
    assert {"validate", "audit", "backup"} <= {call["name"] for call in forest.calls()}
    if store == "mcp":
        assert len(forest.drafts()) == len(forest.calls("commit")) == 1 and forest.calls("index")
    world.stop()


@pytest.mark.parametrize("store", ["forest-cli", "mcp"])
def test_a_kill_at_any_point_ends_in_one_memory_and_finished_maintenance(
    world, forest, api, store, tmp_path
):
    work = approve(world, forest, store)
    folders = {world.home.root: tmp_path / "home-before", forest.folder: tmp_path / "forest-before"}
    for folder, copy in folders.items():
        shutil.copytree(folder, copy)
    # The point after a step's record leaves the same state as the one before the next step.
    points = [p for p in work() if p[0].startswith(("commit.", store)) and "recorded" not in p[0]]
    assert {"commit.commit.after", "commit.backup.before"} <= {name for name, _ in points}
    assert sum(name.startswith(store) for name, _ in points) >= 4
    for point in points:
        for folder, copy in folders.items():
            shutil.rmtree(folder)
            shutil.copytree(copy, folder)
        sent = len(api.sent)
        work(point)
        work()
        print("killed at", point)
        assert_committed_once(world, forest, store)
        assert sum("✓" in message["text"] for message in api.sent[sent:]) == 1


@pytest.mark.parametrize(("store", "call"), [("forest-cli", "apply-structured"), ("mcp", "commit")])
def test_a_command_that_outlives_its_worker_is_waited_for(world, forest, api, store, call):
    approve(world, forest, store)
    forest.fail(call, "pause")
    host = partial(host_of, forest.folder)
    worker = crash.start(crash.run_worker, world.home, host)
    eventually((forest.folder / "paused").exists)
    worker.kill()
    worker.join()

    forest.serve(world, store, timeout_seconds=0.3)
    world.drain()
    assert "started earlier still runs" in world.jobs("queued")[0].error
    assert len(forest.calls(call)) == 1

    (forest.folder / "paused").unlink()
    forest.serve(world, store, timeout_seconds=120)
    world.retry_all()
    assert_committed_once(world, forest, store)
