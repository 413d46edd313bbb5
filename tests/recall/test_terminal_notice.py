import sys
import time
from types import SimpleNamespace

import pytest

from hegi_memory.recall import notice
from hegi_memory.records import problems
from support.agent import Agent

DAY = 24 * 3600


@pytest.fixture
def alone(world, monkeypatch):
    world.without_telegram()
    monkeypatch.setattr(notice, "time", SimpleNamespace(time=world.clock))
    return world


def hello(world, platform="cli", chat=""):
    world.clock.now += 60
    return Agent(world.home, chat, platform).ask("hello")


def test_failures_are_told_in_one_short_notice_a_day_while_they_last(alone):
    assert hello(alone) == ""
    problems.report(alone.rt, "nas", "the NAS is not mounted " + "x" * 900)
    problems.report(alone.rt, "source", "analyst is locked")

    told = hello(alone)

    assert "the NAS is not mounted" in told and "(and 1 more)" in told and len(told) < 450
    notice._told.clear()  # as in the next `hermes chat`
    assert hello(alone) == ""
    alone.clock.now += DAY
    assert "hermes hegi status" in hello(alone) and hello(alone) == ""
    for name in ("nas", "source"):
        problems.report(alone.rt, name, None)
    alone.clock.now += DAY
    assert hello(alone) == ""


def test_a_failure_that_has_passed_is_told_once(alone):
    problems.tell_once(alone.rt, "worker", "the disk was full")

    assert "the disk was full" in hello(alone)
    alone.clock.now += DAY
    assert hello(alone) == ""


def test_a_dead_letter_is_told(alone):
    alone.propose("Releases go out on Tuesdays.", chat="")
    with alone.rt.db.write() as conn:
        dead = (
            "UPDATE jobs SET state = 'dead', step = 'archive', error = 'no space', finished_at = ?"
        )
        conn.exec_driver_sql(dead, (time.time(),))

    assert "a report job gave up at its step archive: no space" in hello(alone)


def test_a_wrong_configuration_is_told_though_no_worker_ever_ran(alone):
    alone.home.config.write_text("langauge: ko")

    assert "`langauge` is not a known key" in hello(alone)


def test_only_a_terminal_chat_hears_it_and_only_without_telegram(alone):
    problems.report(alone.rt, "nas", "the NAS is not mounted")
    assert hello(alone, "cron") == hello(alone, "discord", "5") == ""
    alone.configure(memory={"professor_user_ids": ["700000001"]})
    assert hello(alone) == ""
    alone.without_telegram()

    assert "NAS" in hello(alone, "tui")


def test_a_real_terminal_is_shown_it_without_relying_on_the_model(alone, capsys, monkeypatch):
    problems.report(alone.rt, "nas", "the NAS is not mounted")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    assert "has just been shown" in hello(alone)
    assert capsys.readouterr().err.count("needs attention: the NAS is not mounted.") == 1


def test_it_is_told_once_even_if_nothing_can_be_written(alone):
    problems.report(alone.rt, "disk", "the disk is full")
    (alone.home.data / "notice.json").mkdir()

    assert [bool(hello(alone)) for _ in range(3)] == [True, False, False]
