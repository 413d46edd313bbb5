"""`hegi audit`, and adopting what someone else did to the forest."""

import sqlite3
from contextlib import closing

import pytest

from hegi_memory.memory import catalogue
from support.world import GROUP, PROFESSOR, STUDENT

A, B = "Releases go out on Tuesdays.", "The seminar room is B204."


def tamper(world, *statements):
    world.stop()
    with closing(sqlite3.connect(world.home.state)) as conn, conn:
        for statement in statements:
            conn.execute(statement)


def approved(world):
    with world.rt.db.read() as conn:
        return sorted(
            m.text for m in world.memories() if catalogue.of(conn).is_approved(world.rt.forest, m)
        )


def add(file):
    file.with_name("mine.md").write_text("# Mine\n\nThe printer is on floor 3.\n")


def edit(file):
    file.write_text(file.read_text().replace("Tuesdays", "Mondays"))


def test_an_untouched_forest_passes(world):
    world.remember(A)
    world.remember(B)
    world.reply("undo")

    result = world.hegi("audit", "--json")

    assert (result.status, result.json) == (0, {"ok": True, "memories": 1, "problems": []})


@pytest.mark.parametrize(
    ("statements", "problem"),
    [
        (["UPDATE ledger SET approved_by = '1' WHERE seq = 1"], "entry 1 was altered"),
        (["UPDATE ledger_texts SET body = replace(body, 'Tues', 'Mon')"], "text of ledger entry 1"),
        (["DELETE FROM ledger WHERE seq = 1"], "entry 2 does not follow"),
        (["DELETE FROM ledger WHERE seq = 2"], "backups hold ledger entry 2"),
    ],
)
def test_a_changed_ledger_is_found(world, statements, problem):
    world.remember(A)
    world.remember(B)
    tamper(world, *statements)

    result = world.hegi("audit", "--json")

    assert result.status == 1
    assert any(problem in line for line in result.json["problems"])


@pytest.mark.parametrize(
    ("change", "how", "before", "after"),
    [
        (add, "added", [A], [A, "The printer is on floor 3."]),
        (edit, "edited", [], ["Releases go out on Mondays."]),
        (lambda file: file.unlink(), "removed", [], []),
    ],
)
def test_an_outside_change_is_found_offered_and_adopted(world, change, how, before, after):
    change(world.home.forest / world.remember(A).path)

    problems = world.hegi("audit", "--json").json["problems"]
    assert any(f"{how} outside the ledger" in line for line in problems)
    assert [p.candidate.kind for p in world.proposals("pending")] == ["adopt"]
    assert approved(world) == before

    world.clock.now += 60
    world.reply("forget" if how == "removed" else "remember")

    assert approved(world) == after
    problems = world.hegi("audit", "--json").json["problems"]
    assert not [line for line in problems if "outside the ledger" in line]


def test_an_outside_file_blocks_no_commit_and_is_offered_once(world):
    file = world.home.forest / world.remember(A).path
    file.with_name("copy.md").write_text(f"# Copy\n\n{B}\n")
    world.run_once()
    world.run_once()

    world.propose(B)
    world.reply("remember")

    assert approved(world) == [A, B]
    assert len(world.chat.texts("changed outside HEGI")) == 1


def test_a_file_that_changes_again_after_it_was_shown_is_not_adopted(world):
    file = world.home.forest / world.remember(A).path
    edit(file)
    world.run_once()
    file.write_text(file.read_text().replace("Mondays", "Sundays"))

    world.reply("remember")

    assert approved(world) == []


def test_the_offer_is_withdrawn_when_the_file_is_put_back(world):
    file = world.home.forest / world.remember(A).path
    original = file.read_bytes()
    edit(file)
    world.run_once()

    file.write_bytes(original)
    world.run_once()

    assert world.states() == ["committed", "superseded"]
    assert approved(world) == [A]


def test_a_flood_of_files_takes_one_approval(world):
    folder = (world.home.forest / world.remember(A).path).parent
    for number in range(30):
        (folder / f"note-{number}.md").write_text(f"# Note\n\nShelf {number} is full.\n")
    world.run_once()

    world.reply("remember")

    assert len(approved(world)) == 31
    assert len(world.ledger()) == 2


def copy(world, memory, name="conflicted copy", old="", new=""):
    file = world.home.forest / memory.path
    made = file.with_name(f"{file.stem} ({name}).md")
    made.write_text(file.read_text().replace(old, new))
    return made


def notes(world, *texts):
    folder = world.home.forest / "04 stm" / "lab" / "notes"
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate([*texts, *(f"Shelf {n} is full." for n in range(12))]):
        (folder / f"note-{number:02}.md").write_text(f"# Note\n\n{text}\n")


MONDAYS = A.replace("Tues", "Mon")


@pytest.mark.parametrize(
    ("day", "answer", "after"),
    [("Tues", "merge", [A]), ("Mon", "replace", [MONDAYS]), ("Mon", "keep both", [MONDAYS, A])],
)
def test_a_conflict_copy_is_stopped_and_each_answer_works(world, day, answer, after):
    copy(world, world.remember(A), old="Tues", new=day)
    world.run_once()
    assert f"{answer} 1" in world.chat.last.text

    (stop,) = world.reply("remember")
    assert approved(world) == [A]
    assert f"{answer} 1" in stop.text
    assert "✓" in world.reply(answer)[0].text

    assert approved(world) == after
    assert world.hegi("audit", "--json").json["problems"] == []


def test_files_that_clash_leave_their_batch(world):
    world.remember(A)
    notes(world, A, MONDAYS, B, B, "The printer is on floor 3.", "The printer is on floor 4.")
    world.run_once()
    world.run_once()
    (report,) = [m for m in world.chat.posted if "outside HEGI" in m.text]

    world.reply("remember", report)

    rest = [text for text in approved(world) if "Shelf" not in text]
    assert (rest, len(approved(world))) == ([A, "The printer is on floor 3.", B], 15)
    assert len(world.proposals("stopped")) == 4


def test_a_batch_that_a_newer_memory_clashes_with_is_offered_afresh(world):
    world.remember(B)
    notes(world, MONDAYS)
    world.run_once()
    report = world.chat.last
    world.remember(A)

    world.reply("remember", report)
    assert approved(world) == [A, B]
    world.reply("remember")

    assert len(approved(world)) == 14
    assert MONDAYS not in approved(world)


def test_a_copy_keeps_its_audience_and_any_other_file_is_the_approvers(world):
    world.configure(memory={"professor_user_ids": [PROFESSOR, STUDENT]})
    world.propose(A, chat=STUDENT)
    world.reply("remember", user=STUDENT)
    copy(world, world.memories()[0], old=f"private:{STUDENT}", new=f"group:{GROUP}")
    add(world.home.forest / world.remember(B).path)

    world.run_once()

    offered = {p.change.audience for p in world.proposals("pending")}
    assert offered == {f"private:{STUDENT}", "terminal"}
    assert {m.chat_id for m in world.chat.posted if A in m.text} == {STUDENT}
