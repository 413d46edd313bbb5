"""`hegi backup`, `hegi restore` and the daily passes."""

import shutil
from pathlib import Path

import pytest

from hegi_memory.config import load_config
from hegi_memory.ops import backup
from hegi_memory.ops.restore.rebuild import restore
from hegi_memory.stores.embedded import EmbeddedStore
from hegi_memory.util.locks import FileLock
from support import crash
from support.forests import Forest

A, B, C = "Releases go out on Tuesdays.", "The seminar room is B204.", "Backups live in the attic."
DAY = 24 * 3600


@pytest.fixture
def world(world):
    world.configure(memory={"terminal_approval": True})
    return world


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def lose_everything(world):
    world.stop()
    world.home.state.unlink()
    shutil.rmtree(world.home.forest)


def back_up(world):
    return Path(world.hegi("backup", "--json").json["path"]).name


@pytest.mark.parametrize("full_backup_after", [0, 1, 2])
def test_a_lost_state_and_forest_come_back_whole(world, full_backup_after):
    for number, text in enumerate((A, B), 1):
        world.remember(text)
        if number == full_backup_after:
            back_up(world)
    forest, entries = files(world.home.forest / "04 stm"), world.ledger()
    lose_everything(world)

    result = world.hegi("restore", "--apply", "--json")

    assert (result.status, result.json["lost"]) == (0, [])
    assert files(world.home.forest / "04 stm") == forest
    assert (world.ledger(), world.states()) == (entries, ["committed"] * 2)
    assert world.hegi("audit").status == 0
    assert world.hegi("undo", entries[-1].memory_id).status == 0
    assert world.kept() == [A]


def test_a_damaged_state_is_saved_and_replaced(world):
    world.remember(A)
    back_up(world)
    world.home.state.write_bytes(b"rubbish" * 1000)

    saved = Path(world.hegi("restore", "--apply", "--json").json["saved"])

    assert (saved / "state.db").read_bytes() == b"rubbish" * 1000
    assert world.kept() == [A]


def test_the_dry_run_changes_nothing(world):
    world.remember(A)
    back_up(world)
    world.remember(B)
    world.stop()
    before = files(world.home.root)

    result = world.hegi("restore", "--json")

    assert (result.json["applied"], result.json["memories"]) == (False, 2)
    assert files(world.home.root) == before


def test_an_older_backup_lists_what_was_lost_and_keeps_later_removals(world):
    first = world.remember(A)
    world.remember(B)
    name = back_up(world)
    world.hegi("undo", first.id)
    world.remember(C)

    result = world.hegi("restore", "--apply", "--backup", name, "--json").json

    assert world.kept() == [B]
    assert result["removals_kept"] == [first.id]
    assert len(result["lost"]) == 1 and C in result["lost"][0]
    assert any(C.encode() in content for content in files(Path(result["saved"])).values())
    assert world.hegi("audit").status == 0
    assert sorted(world.states()) == ["committed", "superseded", "undone"]


def test_the_state_that_a_restore_saved_can_be_restored(world):
    name = back_up(world)
    world.remember(A)
    saved = world.hegi("restore", "--apply", "--backup", name, "--json").json["saved"]
    assert world.kept() == []

    world.hegi("restore", "--apply", "--backup", saved)

    assert world.kept() == [A]
    assert world.hegi("audit").status == 0


def test_what_was_pending_is_superseded_and_what_was_rejected_stays_so(world):
    world.propose(A, B)
    report = world.chat.last
    back_up(world)
    world.reply("reject 2", report)

    world.hegi("restore", "--apply")
    world.reply("remember", report)

    assert (world.kept(), world.states()) == ([], ["superseded", "rejected"])


@pytest.mark.parametrize("ran_since", [False, True])
def test_an_unfinished_approval_is_not_replayed(world, ran_since):
    world.propose(A)
    world.reply("remember", drain=False)
    world.app.intake.take_all()
    name = backup.take(world.rt).name
    if ran_since:
        world.drain()
        world.reply("undo")

    world.hegi("restore", "--apply", "--backup", name)
    world.run_once()

    assert world.kept() == []
    letters = world.hegi("dead-letters", "--json").json
    assert [(d["job"], d["in_doubt"]) for d in letters] == [("commit", True)] * (not ran_since)


def test_a_file_of_the_users_own_is_left_alone(world):
    mine = (world.home.forest / world.remember(A).path).with_name("mine.md")
    name = back_up(world)
    mine.write_text("# Mine\n\nThe printer is on floor 3.\n")

    world.hegi("restore", "--apply", "--backup", name)

    assert "floor 3" in mine.read_text()


def test_restore_refuses_without_terminal_approval_or_the_lock(world):
    world.remember(A)
    world.stop()
    with FileLock(world.home.lock):
        assert "stop the gateway" in world.hegi("restore", "--apply").err
    world.configure(memory={"terminal_approval": "auto"})

    result = world.hegi("restore", "--apply")

    assert result.status == 1 and "terminal_approval" in result.err
    assert backup.folders(world.home) == []


def test_a_damaged_backup_is_refused_with_nothing_changed(world):
    world.remember(A)
    (world.home.backups / back_up(world) / "state.db").write_bytes(b"rubbish" * 1000)
    before = files(world.home.root)

    result = world.hegi("restore", "--apply")

    assert result.status == 1 and "is damaged" in result.err
    assert files(world.home.root) == before


def _restore(home):
    restore(home, load_config(home), None, apply=True)


@pytest.mark.parametrize("point", ["restore.forest.after", "restore.state.after"])
def test_a_killed_restore_can_be_run_again(world, point):
    world.remember(A)
    back_up(world)
    world.remember(B)
    lose_everything(world)

    crash.work(world, (point, 1), job=_restore)
    world.hegi("restore", "--apply")

    assert world.kept() == [A, B]
    assert world.hegi("audit").status == 0


def test_daily_backups_are_bounded_and_old_jobs_are_pruned(world):
    world.configure(retention={"backups": 2, "jobs_days": 3})
    world.remember(A)

    for _ in range(6):
        world.run_once()
        world.clock.now += DAY + 1

    assert len(backup.folders(world.home)) == 2
    assert list((world.home.backups / "changes").iterdir()) == []
    assert world.jobs(kind="commit") == []
    assert world.problems() == {}
    assert world.proposals()[0].candidate.evidence[0].quote == A


def test_a_loss_is_told_and_never_pushes_the_good_backups_out(world):
    world.configure(retention={"backups": 1})
    world.remember(A)
    name = back_up(world)
    lose_everything(world)

    for _ in range(3):
        world.run_once()
        world.clock.now += DAY + 1

    assert [path.name for path in backup.folders(world.home)] == [name]
    assert world.chat.texts("hegi restore")
    assert world.hegi("restore", "--apply").status == 0
    assert world.kept() == [A]
    world.run_once()
    assert world.problems() == {}


def test_a_commit_that_never_reached_its_backup_does_not_void_the_later_ones(world, monkeypatch):
    world.propose(A)
    with monkeypatch.context() as broken:
        broken.setattr(EmbeddedStore, "index", lambda *_: 1 / 0)
        world.reply("remember")
        world.retry_all()
    world.remember(B)
    lose_everything(world)

    world.hegi("restore", "--apply")

    assert world.kept() == [A, B]


def test_a_damaged_commit_backup_costs_no_file_of_the_forest(world):
    world.remember(A)
    world.remember(B)
    world.stop()
    world.home.state.unlink()
    min((world.home.backups / "changes").iterdir()).write_text("{}")

    (lost,) = world.hegi("restore", "--apply", "--json").json["lost"]

    assert (B in lost, world.kept()) == (True, [A, B])


@pytest.mark.parametrize("has_full_backup", [False, True])
def test_only_approved_files_are_overwritten_and_each_is_listed(world, tmp_path, has_full_backup):
    forest = Forest(tmp_path / "theirs")
    forest.plant("lab/notes/lamp", "The lamp is checked first.")
    world.configure(memory={"approval": {"forest_root": forest.root}})
    memory = world.remember(A)
    if has_full_backup:
        back_up(world)
    forest.write("01 xltm/XLTM.md", "# Me\n\nTen years of principles.\n")
    before = files(forest.root)
    forest.write(memory.path, "Edited by hand.")

    for how in ("--dry-run", "--apply"):
        assert world.hegi("restore", how, "--json").json["overwritten"] == [memory.path]

    assert files(forest.root) == before
