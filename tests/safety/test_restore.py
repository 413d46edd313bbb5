"""`hegi backup`, `hegi restore` and the daily passes."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hegi_memory.config import load_config
from hegi_memory.memory import backup
from hegi_memory.memory.restore.rebuild import restore
from hegi_memory.stores.embedded import EmbeddedStore
from hegi_memory.util.locks import FileLock
from support import crash
from support.agent import Agent
from support.forests import Forest
from support.world import PROFESSOR

A, B, C = "Releases go out on Tuesdays.", "The seminar room is B204.", "Backups live in the attic."
LONG = "긴 문장의 끝, the tail of it. " * 300 + "End."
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

    assert result.status == 1 and "at a terminal" in result.err
    assert backup.folders(world.home) == []


def spoil(path, table=None):
    """Overwrite the first page of a table or index, or else what the last page of `LONG` holds."""
    with closing(sqlite3.connect(path)) as conn:
        root = conn.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()
    data = bytearray(path.read_bytes())
    start = (root[0] - 1) * 4096 if table else data.rindex(b"tail of it") // 4096 * 4096 + 4
    end = start // 4096 * 4096 + 4096
    data[start:end] = b"\xff" * (end - start)
    path.write_bytes(data)


def failed_checks(world):
    checks = world.hegi("doctor", "--json").json["checks"]
    return [c["name"] for c in checks if c["status"] == "fail" and "is damaged" in c["detail"]]


@pytest.mark.parametrize("fill", [b"\0", b"\xff"])
def test_no_damaged_page_goes_unnoticed(world, tmp_path, fill):
    world.remember(A)
    world.propose(LONG)
    sound = world.home.backups / back_up(world) / "state.db"
    with closing(sqlite3.connect(sound)) as conn:
        conn.execute("VACUUM")
    data, copy = sound.read_bytes(), tmp_path / "copy.db"

    for start in range(0, len(data), 4096):
        copy.write_bytes(data[:start] + fill * 4096 + data[start + 4096 :])
        harm = backup.damage(copy)
        assert harm and "tail" not in harm, start // 4096
    assert backup.damage(sound) == ""


@pytest.mark.parametrize("page", ["lessons", "messages_by_time", None])
def test_a_damaged_state_is_told_of_and_pushes_no_backup_out(world, page):
    world.configure(retention={"backups": 1})
    world.remember(A)
    name = back_up(world)
    world.remember(B)
    world.propose(LONG)
    world.stop()
    spoil(world.home.state, page)

    for _ in range(4):
        world.run_once()
        world.clock.now += DAY + 1

    assert [path.name for path in backup.folders(world.home)] == [name]
    (told,) = [message for message in world.chat.posted if "is damaged" in message.text]
    assert told.chat_id == PROFESSOR and "hegi restore" in told.text
    # `status` counts by that index, so it cannot get as far as the failed backup.
    naming_it = ["schema"] if page == "messages_by_time" else ["schema", "health"]
    assert failed_checks(world) == naming_it and world.hegi("backup").status == 1
    assert world.hegi("restore", "--apply", "--json").json["lost"] == []
    assert (world.kept(), failed_checks(world)) == ([A, B], [])


def test_a_copy_that_comes_out_damaged_does_not_count(world, monkeypatch):
    world.configure(retention={"backups": 1})
    world.remember(A)
    name, copy = back_up(world), backup.copy_database
    monkeypatch.setattr(backup, "copy_database", lambda a, b: (copy(a, b), spoil(b, "lessons")))

    assert world.hegi("backup").status == 1
    assert [path.name for path in backup.folders(world.home)] == [name]


ROT = {
    "a page": lambda folder: spoil(folder / "state.db", "ledger"),
    "emptied": lambda folder: (folder / "state.db").write_bytes(b""),
    "gone": lambda folder: (folder / "state.db").unlink(),
    "the manifest": lambda folder: (folder / "manifest.json").write_bytes(b"\0"),
}


@pytest.mark.parametrize("how", ROT)
def test_restore_passes_over_a_backup_that_has_rotted(world, how):
    names = [(world.remember(text), back_up(world))[1] for text in (A, B)]
    world.remember(C)
    ROT[how](world.home.backups / names[1])
    assert failed_checks(world) == ["backups"]
    assert world.hegi("restore", "--apply", "--backup", names[1]).status != 0
    lose_everything(world)

    result = world.hegi("restore", "--apply", "--json").json

    assert (result["backup"], result["damaged"], result["lost"]) == (names[0], names[1:], [])
    assert world.kept() == sorted([A, B, C])


def test_a_rotted_backup_is_told_of_and_replaced_before_a_sound_one(world):
    world.configure(retention={"backups": 2})
    world.remember(A)
    sound, rotten = back_up(world), back_up(world)
    spoil(world.home.backups / rotten / "state.db", "lessons")

    new = back_up(world)
    world.drain()

    assert [path.name for path in backup.folders(world.home)] == [sound, new]
    assert (len(world.chat.texts("had become damaged")), failed_checks(world)) == (1, [])


@pytest.mark.parametrize("page", ["lessons", "ledger"])
def test_with_every_copy_damaged_a_readable_ledger_is_enough(world, page):
    world.remember(A)
    copy = world.home.backups / back_up(world) / "state.db"
    world.remember(B)
    world.stop()
    for path in (copy, world.home.state):
        spoil(path, page)
    before = files(world.home.root)

    result = world.hegi("restore", "--apply")

    if page == "ledger":
        assert "is damaged" in result.err and files(world.home.root) == before
    else:
        assert (world.kept(), world.hegi("audit").status) == ([A, B], 0)


HARM = {
    "deleted": Path.unlink,
    "emptied": lambda file: file.write_text(""),
    "edited": lambda file: file.write_text(file.read_text().replace("Tuesdays", "Fridays")),
    "garbled": lambda file: file.write_bytes(b"\xff\xfe\xfd"),
}


@pytest.mark.parametrize("how", HARM)
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_file_that_was_harmed_before_the_backup_comes_back_as_approved(world, how, is_lost):
    file = world.home.forest / world.remember(A).path
    world.remember(B)
    before = files(world.home.forest / "04 stm")
    HARM[how](file)
    back_up(world)
    if is_lost:
        lose_everything(world)

    assert world.hegi("restore", "--apply").status == 0

    assert files(world.home.forest / "04 stm") == before
    assert (world.kept(), world.hegi("audit").status) == ([A, B], 0)


@pytest.mark.parametrize("backed_up", ["before", "after", "after, then lost", "never"])
def test_a_tag_and_a_new_name_outlive_a_restore_with_no_second_file(world, backed_up):
    file = world.home.forest / world.remember(A).path
    if backed_up == "before":
        back_up(world)
    file.write_text(file.read_text().replace("---\n", "---\ntags: [ops]\n", 1).rstrip())
    file.rename(file.with_name("Release day.md"))
    before = files(world.home.forest / "04 stm")
    if backed_up.startswith("after"):
        back_up(world)
    if backed_up.endswith("lost"):
        lose_everything(world)

    assert world.hegi("restore", "--apply", "--json").json["overwritten"] == []

    assert files(world.home.forest / "04 stm") == before
    assert (world.kept(), world.hegi("audit").status) == ([A], 0)


def test_a_renamed_file_that_was_reworded_gets_its_words_back_under_its_new_name(world):
    file = world.home.forest / world.remember(A).path
    approved, renamed = file.read_bytes(), file.rename(file.with_name("Release day.md"))
    HARM["edited"](renamed)
    back_up(world)

    world.hegi("restore", "--apply")

    assert files(file.parent) == {Path(renamed.name): approved}


@pytest.mark.parametrize("renamed", ["before", "after", "before and after"])
def test_a_renamed_memory_that_was_undone_since_the_backup_stays_gone(world, renamed):
    memory = world.remember(A)
    file = world.home.forest / memory.path
    if "before" in renamed:
        file = file.rename(file.with_name("Release day.md"))
    back_up(world)
    if "after" in renamed:
        file.rename(file.with_name("Tuesdays.md"))
    assert world.hegi("undo", memory.id).status == 0

    world.hegi("restore", "--apply")

    assert files(file.parent) == {}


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

    lost, unread = world.hegi("restore", "--apply", "--json").json["lost"]

    assert (B in lost, "entry 1" in unread, world.kept()) == (True, True, [A, B])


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


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_doctor_fails_on_a_state_that_lacks_what_the_backups_hold(world, lose, has_run):
    def schema():
        checks = world.hegi("doctor", "--json").json["checks"]
        return next(check["status"] for check in checks if check["name"] == "schema")

    world.remember(A)
    world.stop()
    lose(world.home.state)
    if has_run:
        world.run_once()

    assert schema() == "fail"
    world.hegi("restore", "--apply")
    assert (schema(), world.kept()) == ("ok", [A])


def test_the_next_turn_recalls_what_came_back_and_a_purge_is_not_called_lost(world):
    world.configure(recall={"timeout_seconds": 60})
    edited, purged = world.remember(A), world.remember(B)
    name = back_up(world)
    world.hegi("edit", edited.id, C)
    world.hegi("forget", purged.id, "--purge")

    lost = world.hegi("restore", "--backup", name, "--apply", "--json").json["lost"]

    assert A in Agent(world.home).ask("When do releases go out?")
    assert [line.rpartition(": ")[2] for line in lost] == [C]
    assert world.kept() == [A]
