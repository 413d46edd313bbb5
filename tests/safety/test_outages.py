"""An outage is a wait: nothing dies of it, one probe backs off, and the approver hears once."""

import errno
import os
import pty
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest import mock

import pytest
from sqlalchemy.exc import OperationalError

from hegi_memory.daemon import Daemon
from hegi_memory.db import inbox
from hegi_memory.hermes import adapters, policy
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat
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


NO_CLAIMS = {"title": "Talk", "meeting_type": "other", "claims": [], "lessons": []}


def meetings(world):
    return [job.state for job in world.jobs(kind="meeting")]


@pytest.mark.parametrize("status", [200, 400, 404])
def test_a_proxys_page_in_place_of_the_model_is_an_outage(lab, model, status):
    model.always(NO_CLAIMS)
    model.serve = lambda exchange: exchange.answer(b"<html>Offline</html>", status, "text/html")
    meet(lab, "camera")
    pass_hours(lab.world, 1)
    assert len(lab.world.chat.texts()) == len(lab.world.chat.texts("cannot use its model")) == 1

    del model.serve
    pass_hours(lab.world, 1)
    assert meetings(lab.world) == ["done"]


@pytest.mark.parametrize("status", [400, 403, 409])
def test_a_proxys_page_in_place_of_telegram_is_an_outage(wired, status):
    wired.api.fail(bot_api.Fault(status, body=b"<html>Blocked</html>"), times=3)
    wired.propose(TUESDAYS)
    pass_hours(wired, 1)
    assert wired.jobs("dead") == [] and TUESDAYS in wired.api.texts()[0]


def test_meetings_that_the_model_always_fails_on_hold_up_no_others(lab, model):
    world = lab.world
    model.always(NO_CLAIMS)
    model.always(HttpError(500), when=lambda request: "cursed" in request.last)

    def hold(matter):
        lab.a.at = world.clock.now
        meet(lab, matter)

    for number in range(2):
        hold(f"cursed plan {number}")
        pass_hours(world, 1)
    for number in range(8):
        hold(f"camera {number}")
        world.clock.now += 900
        world.drain()

    assert meetings(world) == ["dead"] * 2 + ["done"] * 8 and world.problems() == {}
    assert len(world.chat.texts("cannot use its model")) == 1


def test_restarts_within_an_outage_use_up_no_attempts(lab, model):
    model.always(HttpError(503))
    meet(lab, "camera")
    for _ in range(10):
        lab.world.stop()
        lab.world.clock.now += 300
        lab.world.drain()
    assert [job.attempts for job in lab.world.jobs("queued", "waiting")] == [0]


def test_the_wait_that_the_model_names_holds_for_every_job(lab, model):
    model.always(HttpError(429, headers=[("Retry-After", "1800")]))
    meet(lab, "camera")
    meet(lab, "budget")
    before = len(model.requests)
    pass_hours(lab.world, 4)
    assert len(model.requests) - before == 8


def test_a_waiting_meeting_moves_to_the_engine_that_is_chosen_instead(lab, model):
    world = lab.world
    model.always(HttpError(503))
    meet(lab, "camera")
    pass_hours(world, 1)
    world.configure(analysis={"engine": "auto", "base_url": None})
    world.drain()
    assert meetings(world) == ["waiting"]

    world.configure(analysis={"engine": "rules"})
    world.drain()
    assert meetings(world) == ["done"] and world.problems() == {}


def test_an_adapter_that_is_down_is_an_outage_and_the_order_is_kept(world):
    link = adapters.Link(world.home, gateway=SimpleNamespace(adapters={}))
    world.chat.send = lambda message: link.adapter("discord")
    for number in range(3):
        world.propose(f"Item {number} is settled.")
        pass_hours(world, 1)
    assert any("not connected" in problem for problem in world.problems().values())

    del world.chat.send
    pass_hours(world, 1)
    assert re.findall(r"Item (\d)", "".join(world.chat.texts())) == ["0", "1", "2"]
    assert len(world.chat.texts("could not send")) == 1


def test_files_that_vanish_under_a_running_worker_are_made_again_or_told_of(world):
    world.remember(TUESDAYS)
    world.stop()
    daemon = Daemon(world.home, Host(), threading.Event())
    with ThreadPoolExecutor() as pool:
        pool.submit(daemon.run)
        try:
            eventually(lambda: heartbeat.read(world.home)["running"])
            world.home.policy.write_text("junk")
            eventually(lambda: policy.current(world.home))
            world.home.state.unlink()
            eventually(lambda: world.chat.texts("hegi restore"), timeout=20)
        finally:
            daemon.stop.set()


def test_only_a_backup_whose_bytes_changed_is_checked_again(world, monkeypatch):
    world.remember(TUESDAYS)
    rotten, _ = backup.take(world.rt), backup.take(world.rt)
    with (rotten / "state.db").open("r+b") as file:
        file.seek(4096)
        file.write(b"junk" * 1024)
    checked = mock.Mock(wraps=backup.damage)
    monkeypatch.setattr(backup, "damage", checked)

    assert list(backup.damaged(world.home)) == [rotten] and checked.call_count == 1


def test_a_read_only_backup_is_unpacked_into_files_that_can_be_written(world):
    world.remember(TUESDAYS)
    for file in backup.take(world.rt).rglob("*.*"):
        file.chmod(0o400)
    scratch = Home(world.home.root / "scratch")
    with rebuild._unpacked(backup.regular(world.home)[-1], scratch):
        # By their modes, since root could write to them all the same.
        assert {file.stat().st_mode & 0o200 for file in scratch.data.rglob("*.*")} == {0o200}
