"""An outage is a wait: nothing dies of it, one probe backs off, and the approver hears once."""

import errno
import os
import pty
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from sqlalchemy.exc import OperationalError

from hegi_memory.daemon import Daemon
from hegi_memory.db import inbox
from hegi_memory.memory import backup
from hegi_memory.memory.restore import rebuild
from support import bot_api
from support.hermes_db import PROFESSOR
from support.loopback import eventually
from support.model_server import HttpError, ModelServer

HOUR = 3600
TUESDAYS = "Releases go out on Tuesdays."


def pass_hours(world, hours):
    for _ in range(hours * 12):
        world.clock.now += 300
        world.drain()


@pytest.mark.parametrize("fault", [bot_api.BAD_GATEWAY, bot_api.UNAUTHORIZED])
def test_after_a_day_without_telegram_everything_is_sent_in_order(wired, fault):
    wired.api.fail(fault, times=10**6)
    claims = [f"Item {number} is settled." for number in range(4)]
    for claim in claims:
        wired.propose(claim)
    pass_hours(wired, 24)

    status = wired.hegi("status", "--json").json
    assert status["dead_letters"] == 0 and "telegram is down" in status["problems"][0]
    assert len(wired.api.called("sendMessage")) < 130

    wired.api.mend()
    pass_hours(wired, 1)

    texts = wired.api.texts()
    assert [claim for text in texts for claim in claims if claim in text] == claims
    assert sum("could not send" in text for text in texts) == 1
    assert wired.hegi("status", "--json").json["problems"] == []


def test_a_message_that_always_fails_holds_up_the_rest_only_for_minutes(wired):
    wired.api.fail(bot_api.BAD_GATEWAY, times=None, when=lambda call: "Cursed" in call["text"])
    wired.propose("Cursed words.")
    wired.propose("Plain words.")
    pass_hours(wired, 1)

    assert any("Plain words." in text for text in wired.api.texts())


def meet(lab, matter):
    lab.a.hear(PROFESSOR, f"Let us talk about the {matter}.")
    lab.world.clock.now = lab.a.at = lab.a.at + 2 * HOUR
    lab.world.run_once()


@pytest.mark.parametrize("status", [503, 429, 401])
def test_eight_hours_without_the_model_cost_few_calls_and_one_alert(lab, model, status):
    world, state = lab.world, {"down": True}
    model.always({"title": "Talk", "meeting_type": "other", "claims": [], "lessons": []})
    model.always(HttpError(status), when=lambda request: state["down"])
    for matter in ("camera", "budget", "survey", "poster"):
        meet(lab, matter)
    pass_hours(world, 8)

    assert len(model.requests) < 55 and world.jobs("dead") == []
    assert sum("cannot use its model" in text for text in world.chat.texts()) == 1

    state["down"] = False
    pass_hours(world, 1)

    assert [job.state for job in world.jobs(kind="meeting")] == ["done"] * 4
    assert world.hegi("status", "--json").json["problems"] == []


def test_an_approval_is_committed_while_another_jobs_call_hangs(lab, model):
    world = lab.world
    world.propose(TUESDAYS)
    reply = world.message("remember", world.chat.last)
    held = model.hold()

    def approve():
        held.wait_until_reached()
        try:
            world.hear(reply)
            return eventually(lambda: len(world.chat.posted) > 1 and world.ledger())
        finally:
            held.release()

    with ThreadPoolExecutor() as pool:
        approved = pool.submit(approve)
        meet(lab, "camera")

    assert approved.result() and world.kept() == [TUESDAYS]


def test_a_slow_judge_is_told_of_and_then_the_person_judges(world, monkeypatch):
    world.propose("Releases go out on Fridays.")
    card = world.chat.last
    world.remember(TUESDAYS)
    monkeypatch.setattr("hegi_memory.commit.workflow.SLOW_SECONDS", 0)
    monkeypatch.setattr("hegi_memory.jobs.worker.SLOW_SECONDS", 0)
    monkeypatch.setattr("hegi_memory.commit.workflow._JUDGE_SECONDS", 1)
    with ModelServer() as model:
        world.configure(analysis={"engine": "endpoint", "base_url": model.url, "model": "mock"})
        held = model.hold()
        slow, stop = world.reply("remember", card)
        held.release()

    assert "slow" in slow.text and "replace" in stop.text
    assert (world.kept(), world.jobs("dead")) == ([TUESDAYS], [])


def test_retry_all_takes_every_dead_letter_and_one_that_dies_again_is_told_again(lab, model):
    model.always(HttpError(404))
    meet(lab, "camera")
    meet(lab, "budget")
    world = lab.world
    failed = {
        check["name"]
        for check in world.hegi("doctor", "--json").json["checks"]
        if check["status"] == "fail"
    }
    assert "health" in failed and len(world.chat.texts("gave up")) == 2

    assert world.hegi("dead-letters", "retry", "--all").status == 1
    assert len(world.chat.texts("gave up")) == 4

    model.always({"title": "Talk", "meeting_type": "other", "claims": []})
    assert world.hegi("dead-letters", "retry", "--all").status == 0
    assert world.jobs("dead") == []


@pytest.mark.parametrize("harm", ["inbox", "disk"])
def test_doctor_fails_on_what_status_calls_a_problem(world, monkeypatch, harm):
    world.remember(TUESDAYS)
    world.stop()
    if harm == "inbox":
        world.home.inbox.write_bytes(b"junk" * 1000)
    else:
        monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=0))

    (problem,) = world.hegi("status", "--json").json["problems"]
    checks = world.hegi("doctor", "--json").json["checks"]

    assert harm in problem
    assert [c["status"] for c in checks if c["detail"] == problem] == ["fail"]


def test_a_restore_is_confirmed_at_a_real_terminal(world):
    world.remember(TUESDAYS)
    world.stop()
    shutil.rmtree(world.home.forest)
    command = [
        sys.executable,
        "-m",
        "hegi_memory",
        "--runtime-home",
        world.home.root,
        "restore",
        "--apply",
    ]
    for typed, status in ((b"yes\n", 1), (b"restore\n", 0)):
        ours, theirs = pty.openpty()
        os.write(ours, typed)
        assert subprocess.call(command, stdin=theirs, stdout=theirs) == status
        assert world.home.forest.exists() == (status == 0)


def test_with_a_full_disk_the_approver_is_told_straight_through_the_chat(wired, monkeypatch):
    wired.stop()
    daemon = Daemon(wired.home, wired.host, threading.Event())

    def full(self, app):
        inbox.refused[wired.home.inbox] = "No space left on device"
        self.stop.set()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Daemon, "_work", full)
    daemon.run()

    lost, stopped = wired.api.texts()
    assert "could not be saved" in lost and "Is the disk full?" in stopped


def test_a_full_disk_is_not_called_damage(world):
    world.remember(TUESDAYS)
    world.stop()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises((OperationalError, sqlite3.OperationalError)):
            backup.damage(world.home.state)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_backup_from_within_an_outage_does_not_hide_the_next(lab, model):
    world = lab.world
    model.always(HttpError(503))
    meet(lab, "camera")
    pass_hours(world, 1)
    backup.take(world.rt)
    config = world.rt.config
    world.stop()
    rebuild.restore(world.home, config, None, apply=True)
    meet(lab, "budget")
    pass_hours(world, 1)
    assert len(world.chat.texts("cannot use its model")) == 2
