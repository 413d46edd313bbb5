"""Runs the real worker in a process of its own, which can die by SIGKILL at a named point."""

import multiprocessing
import os
import signal
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from hegi_memory.app import open_worker
from hegi_memory.util import crashpoints
from hegi_memory.util.locks import FileLock
from support.world import Posted

# Forked from a server that has done the imports, a worker starts in milliseconds.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["support.crash_imports"])


def start(target, *args):
    """Run a picklable function in a new process."""
    process = _PROCESSES.Process(target=target, args=args)
    # Python 3.11 and 3.12 do not give the server `sys.path`, and it passes over a failed preload.
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        process.start()
    return process


def work(world, die_at=None, *, host=None, job=None, may_survive=False):
    """Do all that is due, and return the crash points that were passed.

    A point is `(name, n)`, its nth passing. `host` is a picklable function that makes a `Host`,
    and `job` one that is given the home and runs instead of the worker.
    """
    world.stop()
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = start(_child, world.home, die_at, host, job, theirs)
    theirs.close()
    passed = []
    try:
        while True:
            passed.append(ours.recv())
    except EOFError:
        process.join()
    dies = die_at in passed if may_survive else die_at
    assert process.exitcode == (-signal.SIGKILL if dies else 0), f"at {die_at}, after {passed}"
    return passed


def distinct(points):
    """A step's record leaves the same state as the point before the next step: keep one."""
    following = [name for name, _ in points[1:]] + [""]
    return [
        point
        for point, after in zip(points, following, strict=True)
        if not (point[0].endswith(".recorded") and after.endswith(".before"))
    ]


def connect(world, api):
    """Let workers in other processes send to this `BotApi`, through the real channel."""
    (world.home.root / ".env").write_text(f"TELEGRAM_BOT_TOKEN={api.bot.token}\n")
    world.configure(telegram={"api_base_url": api.url})


def reply(world, text, to):
    """Give the hook the professor's reply to one of the `BotApi`'s messages."""
    posted = Posted(to["message_id"], str(to["chat"]["id"]), "", to["text"])
    world.clock.now = max(world.clock.now, time.time())
    return world.hear(world.message(text, posted))


def run_worker(home, host=None):
    with FileLock(home.lock), open_worker(home, host and host()) as app:
        app.run_once()


def _child(home, die_at, host, job, report):
    seen = Counter()

    def listen(name):
        seen[name] += 1
        report.send((name, seen[name]))
        if (name, seen[name]) == die_at:
            os.kill(os.getpid(), signal.SIGKILL)

    crashpoints.listeners.append(listen)
    if job:
        job(home)
    else:
        run_worker(home, host)
