"""`hegi lessons`."""

import pytest

from hegi_memory.cli.invocation import Invocation
from support.world import PROFESSOR

UV = "Use uv instead of pip in this repo."
OLD = "Never push straight to main."


@pytest.fixture
def bare(world, operator):
    """A home with no configuration, and lessons from ten days ago and from just now."""
    world.home.config.unlink()
    world.home.data.rmdir()
    operator.db.row(operator.session(), "user", OLD, at=world.clock.now - 10 * 86400)
    operator.db.row(operator.db.private(), "user", UV, at=world.clock.now - 1)
    return world


def texts(result):
    assert result.status == 0, result.err
    return [proposal["text"] for proposal in result.json]


def test_a_dry_run_is_the_default_wins_over_execute_and_writes_nothing(bare, operator):
    operator.db.close()
    before = {path: path.read_bytes() for path in bare.home.root.rglob("*")}

    assert texts(bare.hegi("lessons", "--json")) == [UV]
    assert texts(bare.hegi("lessons", "--execute", "--dry-run", "--full", "--json")) == [OLD, UV]
    assert "Nothing was filed" in bare.hegi("lessons", "--quick").out
    assert {path: path.read_bytes() for path in bare.home.root.rglob("*")} == before


def test_execute_files_each_lesson_once_and_writes_no_memory(bare, operator):
    assert texts(bare.hegi("lessons", "--execute", "--json")) == [UV]
    assert texts(bare.hegi("lessons", "--execute", "--full", "--json")) == [OLD]

    again = bare.hegi("lessons", "--execute", "--full", typed="remember\n").out

    assert again.startswith("Read 0 new rows") and "`hegi review`: 2" in again
    assert not (operator.home / "memories").exists()


def test_rows_that_a_quick_run_passed_over_are_left_for_a_full_one(bare, operator):
    bare.hegi("lessons", "--execute", "--full")
    operator.db.row(operator.session(), "user", "Call me Jo.", at=bare.clock.now - 3 * 86400)

    assert texts(bare.hegi("lessons", "--execute", "--json")) == []
    assert texts(bare.hegi("lessons", "--execute", "--full", "--json")) == ["Call me Jo."]


def test_somebody_at_the_terminal_is_walked_through_a_diff_of_each(bare, operator, monkeypatch):
    monkeypatch.setattr(Invocation, "interactive", True)

    done = bare.hegi("lessons", "--execute", "--full", "--json", typed="reject\nremember\n")

    assert f"+++ MEMORY.md (default)\n   +{UV}" in done.err
    assert [proposal["state"] for proposal in done.json] == ["rejected", "committed"]
    assert operator.entries("memory") == [UV]


def test_with_telegram_the_terminal_only_sends_the_digest(world, operator, monkeypatch):
    monkeypatch.setattr(Invocation, "interactive", True)
    operator.says(UV)

    assert "from the approver: 1" in world.hegi("lessons", "--execute", typed="remember\n").out
    assert (world.states(), world.chat.last.chat_id) == (["pending"], PROFESSOR)


def test_a_missing_or_broken_database_is_named(world):
    missing = world.hegi("lessons")
    world.home.hermes_state.write_text("no database, but long enough to be taken for one")
    broken = [world.hegi("lessons", flag) for flag in ("--dry-run", "--execute")]

    assert (missing.status, "state.db does not exist" in missing.err) == (1, True)
    assert [(b.status, "not a SQLite database" in b.err) for b in broken] == [(1, True)] * 2


def test_try_shows_lessons_and_leaves_their_home_alone(bare, operator, tmp_path):
    kept = tmp_path / "kept"

    done = bare.hegi("try", operator.db.path, "--reply", "remember", "--keep", kept, "--json")

    assert [(p["text"], p["state"]) for p in done.json["proposals"]] == [
        (OLD, "committed"),
        (UV, "committed"),
    ]
    assert UV in (kept / "memories/MEMORY.md").read_text()
    assert not (operator.home / "memories").exists()
