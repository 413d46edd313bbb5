"""An approval through the hook while the worker writes flat out, beside a bare `sqlite3` insert.

The worker is a thread of the same process, as in a gateway, and it empties the inbox meanwhile.
The bare insert puts the same row in a file of its own, with the same journal and sync settings.
The home has 50 conversations.
"""

import sqlite3
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from hegi_memory.approve.hook import ApprovalHook
from hegi_memory.jobs import queue
from hegi_memory.jobs.service import Workflow
from hegi_memory.model.orders import Order
from rows import stock
from support.world import STUDENT, World

_TALK = "I reran the model on the second corpus, and the figures in table 3 hardly moved."


def measure(scale: float = 1.0) -> dict:
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder, "home"))) as world:
        world.configure(groups=stock.groups()[1:])
        world.propose("Releases go out on Tuesdays.")
        report, hook = world.chat.last, ApprovalHook(world.home, lambda: None)
        # An approver's reply to a report is always saved, so that it can be answered.
        students_reply = world.message(_TALK, report, user=STUDENT)
        ordinary = {
            "ordinary_us": _microseconds(hook, _event(world.message(_TALK))),
            "ordinary_reply_us": _microseconds(hook, _event(students_reply)),
        }
        events = [_event(world.message("remember", report)) for _ in range(int(10 + 500 * scale))]
        stop, ours, baseline = threading.Event(), [], []
        worker = threading.Thread(target=_write_flat_out, args=(world, stop))
        worker.start()
        with closing(_bare(Path(folder, "bare.db"))) as bare:
            for number, event in enumerate(events):
                row = (str(number), "reply", report.text + " " * 300)
                ours.append(_timed(hook, event))
                insert = "INSERT INTO inbox (key, kind, body) VALUES (?, ?, ?)"
                baseline.append(_timed(bare.execute, insert, row))
        stop.set()
        worker.join()
        world.drain()
        assert len(world.kept()) == 1
    return {
        "ours": statistics.median(ours),
        "baseline": statistics.median(baseline),
        "ratio": statistics.median(ours) / statistics.median(baseline),
        "unit": "ms",
        "worst_ours": max(ours),
        "worst_baseline": max(baseline),
        **ordinary,
    }


def _event(message) -> SimpleNamespace:
    source = SimpleNamespace(platform="telegram")
    return SimpleNamespace(raw_message=message, text=message.text, source=source)


def _timed(call, *arguments) -> float:
    time.sleep(0.02)  # An event loop is idle before a message comes.
    start = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - start) * 1000


def _microseconds(hook: ApprovalHook, event: SimpleNamespace) -> float:
    start = time.perf_counter()
    for _ in range(20_000):
        hook(event)
    return (time.perf_counter() - start) / 20_000 * 1e6


class _Write(Order, kind="write"):
    pass


def _write_flat_out(world: World, stop: threading.Event) -> None:
    def write(rt, run):
        for step in range(10):
            run.step(str(step), lambda: "x" * 2000)

    world.app.worker.workflows["write"] = Workflow(_Write, write)
    while not stop.is_set():
        with world.rt.db.write() as conn:
            queue.enqueue(conn, _Write(), now=time.time())
        world.drain()


def _bare(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode = TRUNCATE")
    db.execute("CREATE TABLE inbox (seq INTEGER PRIMARY KEY, key TEXT UNIQUE, kind, body)")
    return db
