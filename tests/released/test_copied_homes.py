"""A copy of a Hermes root acts on itself alone, and a root that was moved goes on working."""

import fcntl
import json
import shutil
from pathlib import Path

import pytest

from hegi_memory.home import Home
from support import fleets
from support.agent import Agent
from support.sessions import KEY_ERROR, Operator
from support.world import GROUP, PROFESSOR, World

UV, MAIN = "Always use uv, not pip.", "Never push to main."
METRIC, PDF = "Always answer in metric units.", "Figures are saved as PDF."
RELEASED_AT = Path("/tmp/hegi-release-1")


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def write_today(root):
    """The story of release 1's `idle` home."""
    world, coder = World(root), fleets.configure(root / "profiles" / "coder")
    main = {"name": "main", "db_path": "state.db"}
    world.configure(profiles="all", agents=[main], memory={"terminal_approval": True})
    own, other = Operator(world), Operator(world, coder)
    world.remember("The quokka clinic is on Mondays.")
    for operator, lesson in ((own, UV), (other, MAIN), (own, None)):
        operator.db.at = world.clock.now
        operator.says(lesson) if lesson else operator.fixes()
        operator.digest()
        world.reply("remember 1 shared")
    skill = fleets.skill(coder, "release", "Makes a release.", "1. Build.\n2. Tag.")
    world.hegi("edit", "release@coder", "--text", skill.read_text().replace("Tag", "Sign"))
    world.hegi("backup")
    world.hegi("upkeep", "--execute")
    own.says(METRIC)
    own.digest()
    fleets.stage(coder, action="add", target="memory", content=PDF)
    own.digest()
    own.db.close()
    other.db.close()
    world.close()
    facts = {"now": world.clock.now, "posted": list(map(vars, world.chat.posted)), "sent": []}
    (root / "facts.json").write_text(json.dumps(facts))


@pytest.fixture(scope="module")
def todays(tmp_path_factory):
    write_today(root := tmp_path_factory.mktemp("today") / ".hermes")
    return root


def test_nothing_stored_names_the_root(todays):
    named = str(todays.parent).encode()
    assert [path for path, held in contents(todays).items() if held and named in held] == []


@pytest.fixture(scope="module")
def released(kept):
    """Release 1's home, where it was written: its hashes cover that path."""
    with open(f"{RELEASED_AT}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another run of these tests may want the place too
        shutil.rmtree(RELEASED_AT, ignore_errors=True)
        yield shutil.copytree(kept / "idle", RELEASED_AT / ".hermes")
        shutil.rmtree(RELEASED_AT)


def use(world):
    """Recall, approve, edit, forget, undo, purge and restore, each with its effect on this root."""
    root, coder = world.home.root, world.home.root / "profiles" / "coder"
    skill, error = (
        coder / "skills/release/SKILL.md",
        root / "memories/error-bank/python/keyerror.md",
    )

    def hegi(*args):
        result = world.hegi(*args, "--json")
        assert result.status == 0, result
        return result.json

    def card(words):
        return next(message for message in world.chat.posted if words in message.text)

    hegi("migrate", "--apply")
    world.configure(recall={"timeout_seconds": 60})
    world.reply("remember 1 shared", card(METRIC))
    known = len(world.proposals())
    world.run_once()  # nothing is read a second time
    assert [one.text for one in world.proposals()[known:] if one.change.op == "add"] == []
    (uv,), (main,) = hegi("recall", "uv pip"), hegi("recall", "push main")
    assert (uv["path"], main["path"]) == tuple(str(p / "memories/MEMORY.md") for p in (root, coder))
    assert "quokka" in Agent(world.home, GROUP).ask("When is the quokka clinic?")
    assert "row.get" in Agent(world.home, PROFESSOR).ask(KEY_ERROR)

    assert "Remembered" in world.reply("remember", card(PDF))[0].text
    assert fleets.remembered(root, "USER.md") == [METRIC]
    assert fleets.remembered(coder) == [MAIN, PDF] and not list(coder.glob("pending/*/*.json"))

    hegi("undo", main["id"])
    hegi("undo", "release@coder")
    hegi("undo", "python/keyerror")
    assert fleets.remembered(coder) == [PDF] and "Tag" in skill.read_text() and not error.exists()
    hegi("forget", "release@coder")
    assert not skill.exists()
    hegi("undo", "release@coder")
    assert skill.exists()
    hegi("edit", uv["id"], "--text", "Always use uv for Python.")
    assert fleets.remembered(root) == ["Always use uv for Python."]

    for query in ("uv Python", "quokka"):
        hegi("forget", hegi("recall", query)[0]["id"], "--purge")
    left = [path for path, held in contents(root).items() if held and b"quokka" in held]
    assert fleets.remembered(root) == [] and left == [root / "facts.json"]
    assert Path(hegi("backup")["path"]).is_relative_to(root)
    world.home.state.unlink()
    hegi("restore", "--apply")
    hegi("undo", hegi("recall", "figures PDF")[0]["id"])
    assert fleets.remembered(coder) == []
    assert hegi("audit")["ok"] and world.jobs("dead", "queued", "waiting") == []


@pytest.mark.parametrize("written", ["todays", "released"])
def test_a_copy_never_touches_its_original(request, open_home, tmp_path, written):
    original = request.getfixturevalue(written)
    before = contents(original)

    use(open_home(shutil.copytree(original, tmp_path / "copy")))

    assert contents(original) == before


@pytest.mark.parametrize("written", ["today", "by release 1"])
def test_a_root_that_was_in_use_can_be_moved(kept, open_home, tmp_path, written):
    first = tmp_path / "first"
    if written == "today":
        write_today(first)
    else:
        world = open_home(shutil.copytree(kept / "idle", first))
        world.hegi("migrate", "--apply")
        world.remember("The lab closes in August.")
        world.stop()

    use(open_home(first.rename(tmp_path / "moved")))


def test_a_copied_profile_recalls_from_the_copied_curator(todays, open_home, tmp_path):
    first = shutil.copytree(todays, tmp_path / "first")
    world = open_home(first)
    assert world.hegi("setup", "--join", first / "profiles" / "coder", "--apply").status == 0
    copy = open_home(shutil.copytree(first, tmp_path / "copy"))
    copy.remember("Releases go out on Tuesdays.")

    for root, count in ((first, 0), (copy.home.root, 1)):
        joined = root / "profiles" / "coder"
        assert (
            len(world.hegi("recall", "Tuesdays", "--json", "--runtime-home", joined).json) == count
        )


def test_so_does_one_that_release_1_joined(released, open_home, tmp_path):
    world = open_home(shutil.copytree(released, tmp_path / "copy"))
    joined = Home(world.home.root / "profiles" / "coder")
    joined.data.mkdir()
    joined.config.write_text(f"recall: {{home: {released}, timeout_seconds: 60}}")
    world.hegi("migrate", "--apply")
    world.remember("The lab closes in August.")

    assert "August" in Agent(joined).ask("When does the lab close?")


def test_a_cloned_profile_names_and_changes_itself(tmp_path):
    world = World(tmp_path / "profiles" / "curator")
    world.without_telegram()
    fleets.skill(world.home.root, "release", "Makes a release.", "1. Build.")
    assert world.hegi("forget", "release").status == 0
    world.close()
    before = contents(world.home.root)
    clone = shutil.copytree(world.home.root, tmp_path / "profiles" / "clone")

    result = world.hegi("undo", "release", "--runtime-home", clone)

    assert result.status == 0 and (clone / "skills/release/SKILL.md").exists()
    assert contents(world.home.root) == before
