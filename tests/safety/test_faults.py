"""What goes wrong around the worker: the disk, the store, the database, the clock, a rival."""

import ctypes
import os
import resource
import shutil
import sqlite3
import struct
import threading
from contextlib import closing, contextmanager, suppress

import pytest
from sqlalchemy.exc import OperationalError

from hegi_memory.daemon import Daemon
from hegi_memory.db import marks
from hegi_memory.hermes.host import Host
from hegi_memory.jobs import heartbeat
from hegi_memory.stores.embedded import EmbeddedStore
from hegi_memory.util import crashpoints
from support import crash
from support.bot_api import BotApi
from support.loopback import eventually
from support.world import PROFESSOR

TUESDAYS, ZOTERO = "Releases go out on Tuesdays.", "The codebook lives in Zotero."
YEAR = 365 * 24 * 3600


def approve(world, text=TUESDAYS):
    world.propose(text)
    world.reply("remember", drain=False)


def assert_kept_once(world, *texts):
    assert (world.kept(), len(world.ledger())) == (sorted(texts), len(texts))
    assert len(world.chat.texts("✓ Remembered")) >= len(texts)
    assert world.hegi("audit", "--json").json["problems"] == []


@contextmanager
def disk_full_from(point):
    """The system refuses this process every write to a file, from that crash point on."""
    limits, reached = resource.getrlimit(resource.RLIMIT_FSIZE), []

    def listen(name):
        if name == point:
            reached.append(name)
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))

    crashpoints.listeners.append(listen)
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        crashpoints.listeners.remove(listen)
    assert reached


@contextmanager
def running(world):
    """The worker as a gateway runs it."""
    world.stop()
    daemon = Daemon(world.home, Host(in_gateway=True), threading.Event())
    thread = threading.Thread(target=daemon.run)
    thread.start()
    try:
        yield daemon
        assert thread.is_alive()
    finally:
        daemon.stop.set()
        thread.join()


@pytest.mark.parametrize(
    "point",
    [
        *("inbox.take.before", "inbox.take.recorded", "commit.search.before"),
        *("commit.draft.before", "commit.approve.before", "commit.commit.before"),
        *("store.write.before", "store.write.after", "commit.commit.after"),
        *("commit.index.before", "commit.backup.before", "commit.receipt.before"),
    ],
)
def test_a_disk_that_fills_at_any_point_loses_and_doubles_nothing(world, point):
    approve(world)

    with disk_full_from(point), suppress(OperationalError):
        world.drain()
    world.retry_all()

    assert_kept_once(world, TUESDAYS)
    assert len(world.chat.texts("✓")) == 1


def test_a_locked_database_shows_in_status_and_is_told_of_afterwards(world, monkeypatch):
    monkeypatch.setattr("hegi_memory.db.database.BUSY_SECONDS", 0.05)
    monkeypatch.setattr("hegi_memory.daemon._RESTART_SECONDS", 0.05)
    approve(world)

    with closing(sqlite3.connect(world.home.state, isolation_level=None)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        with running(world):
            eventually(lambda: "locked" in heartbeat.read(world.home)["detail"])
            assert "database is locked" in world.hegi("status").out
            rival.execute("ROLLBACK")
            eventually(lambda: world.chat.texts("✓") and world.chat.texts("database is locked"))

    assert len(world.chat.texts("database is locked")) == 1
    assert_kept_once(world, TUESDAYS)


@pytest.mark.parametrize(
    "table", ["sqlite_master", "jobs", "problems", "job_steps", "ix_deliveries_request"]
)
def test_damage_that_stops_the_worker_or_its_messages_still_reaches_the_approver(world, table):
    world.remember(ZOTERO)
    with world.rt.db.write() as conn:
        marks.put(conn, "maintenance", 1)
    world.stop()
    with closing(sqlite3.connect(world.home.state)) as conn:
        roots = dict(conn.execute("SELECT name, rootpage - 1 FROM sqlite_master"))
    with world.home.state.open("r+b") as file:
        file.seek(roots.get(table, 0) * 4096)
        file.write(b"\xff" * 4096)

    with running(world):
        eventually(lambda: world.chat.texts("is damaged"))

    assert world.chat.last.chat_id == PROFESSOR


def work_without_privilege(home):
    if os.geteuid() == 0:  # With its capabilities, root writes whatever the modes say.
        assert ctypes.CDLL(None).capset(struct.pack("Ii", 0x20080522, 0), bytes(24)) == 0
    crash.run_worker(home)


def test_a_read_only_store_delays_the_commit_visibly(world):
    world.remember(ZOTERO)
    approve(world)
    folders = [path for path in world.home.forest.rglob("*") if path.is_dir()]
    for folder in folders:
        folder.chmod(0o500)

    crash.work(world, job=work_without_privilege)

    assert "Permission denied" in world.hegi("status").out
    assert (world.kept(), len(world.ledger())) == ([ZOTERO], 1)
    for folder in folders:
        folder.chmod(0o700)
    world.retry_all()
    assert_kept_once(world, TUESDAYS, ZOTERO)


def test_a_vanished_store_is_not_taken_for_an_empty_one(world, tmp_path):
    world.remember(ZOTERO)
    approve(world)
    shutil.move(world.home.forest, tmp_path / "unmounted")

    world.retry_all()

    assert len(world.chat.texts("Stopped")) == len(world.chat.texts("is gone")) == 1
    assert not world.home.forest.exists()
    shutil.move(tmp_path / "unmounted", world.home.forest)
    world.reply("remember")
    assert_kept_once(world, TUESDAYS, ZOTERO)


def test_a_store_that_answers_too_late_blocks_no_other_job_and_commits_once(world, monkeypatch):
    world.configure(memory={"approval": {"timeout_seconds": 0.3}})
    release, write = threading.Event(), EmbeddedStore.write
    monkeypatch.setattr(EmbeddedStore, "write", lambda *args: (release.wait(), write(*args)))
    approve(world)
    try:
        world.propose(ZOTERO)
        assert ZOTERO in world.chat.last.text
        world.retry_all()
        (letter,) = world.jobs("dead")
        assert (letter.in_doubt, len(world.chat.texts("again on a guess"))) == (True, 1)
    finally:
        release.set()

    eventually(lambda: not world.rt.store(world.rt.forest)._deadline.is_stuck)
    world.configure(memory={"approval": {"timeout_seconds": 120}})
    assert world.hegi("dead-letters", "retry", letter.id).status == 0
    assert_kept_once(world, TUESDAYS)


def test_a_discarded_commit_can_be_approved_again(world, monkeypatch):
    approve(world)
    with monkeypatch.context() as broken:
        broken.setattr(EmbeddedStore, "plan", lambda *_: 1 / 0)
        world.retry_all()
    (letter,) = world.hegi("dead-letters", "--json").json
    assert (letter["step"], letter["in_doubt"]) == ("commit", False)

    assert world.hegi("dead-letters", "discard", letter["id"], "--json").json == []

    assert (world.kept(), world.states()) == ([], ["stopped"])
    world.reply("remember", world.chat.posted[0])
    assert_kept_once(world, TUESDAYS)


@pytest.mark.parametrize("jump", [YEAR, -YEAR, -120])
@pytest.mark.parametrize("when", ["before the reply", "after the reply"])
def test_a_clock_that_jumps_loses_no_approval(world, jump, when):
    world.propose(TUESDAYS)
    report = world.chat.last

    world.clock.now += jump * (when == "before the reply")
    world.reply("remember", report, drain=False)
    world.clock.now += jump * (when == "after the reply")
    world.run_once()

    assert_kept_once(world, TUESDAYS)


def run_daemon(home):
    Daemon(home, Host(in_gateway=True), threading.Event()).run()


def test_of_two_workers_on_one_home_one_works_and_the_other_takes_over(world):
    with BotApi() as api:
        crash.connect(world, api)
        world.propose(TUESDAYS, ZOTERO)
        report = world.chat.last
        world.stop()
        workers = [crash.start(run_daemon, world.home) for _ in range(2)]
        try:
            world.reply("remember 1", report, drain=False)
            api.wait_for("Remembered proposal 1")
            holder = heartbeat.read(world.home)["pid"]
            next(worker for worker in workers if worker.pid == holder).kill()
            world.reply("remember 2", report, drain=False)
            api.wait_for("Remembered proposal 2")
            assert heartbeat.read(world.home)["pid"] in {w.pid for w in workers} - {holder}
        finally:
            for worker in workers:
                worker.kill()
                worker.join()

    assert (world.kept(), len(world.ledger())) == ([TUESDAYS, ZOTERO], 2)
