"""A job of ten recorded steps, from its enqueueing to the end of its last step, from idle.

Ours goes through the inbox and wakes the gateway's worker, as an approval does. The baseline is a
DBOS queue on SQLite as it comes; `dbos_fast_poll` polls it every 10 ms, and `dbos_no_queue` starts
the workflow directly. huey runs a pipeline of ten tasks, and `bare` is eleven `sqlite3` inserts.
All use WAL and `synchronous=FULL`. For the peers: `pip install dbos huey`. Without DBOS, the
baseline is `bare`.
"""

import importlib.util
import itertools
import random
import sqlite3
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

from hegi_memory import app
from hegi_memory.daemon import Daemon
from hegi_memory.db.inbox import Inbox
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs.service import Service, Workflow
from hegi_memory.model.orders import Order, Priority
from hegi_memory.util.files import private_file

_STEPS = 10
_done = threading.Event()


def measure(scale: float = 1.0) -> dict:
    rounds = max(3, round(30 * scale))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        found = {"ours": _ours(folder, rounds), "bare": _bare(folder, rounds)}
        if importlib.util.find_spec("huey"):
            found["huey"] = _huey(folder, rounds)
        if importlib.util.find_spec("dbos"):
            found |= _dbos(folder, rounds)
    against = "dbos" if "dbos" in found else "bare"
    ratio = found["ours"] / found[against]
    return {**found, "baseline": found[against], "ratio": ratio, "unit": "ms", "against": against}


def _median(enqueue, rounds: int) -> float:
    chance, times = random.Random(1), []
    for _ in range(rounds + 1):
        time.sleep(chance.uniform(0.2, 1.2))  # Idle, and at no fixed phase of anyone's polling.
        _done.clear()
        start = time.perf_counter()
        enqueue()
        assert _done.wait(60)
        times.append((time.perf_counter() - start) * 1000)
    time.sleep(0.2)
    return statistics.median(times[1:])


class _Ten(Order, kind="ten", priority=Priority.APPROVAL, on_request=True):
    pass


def _ours(folder: Path, rounds: int) -> float:
    def ten(rt, run):
        for step in range(_STEPS):
            run.step(str(step), lambda: 1)
        _done.set()

    def enqueue():
        inbox.put(f"bench:{next(keys)}", "job", {"kind": "ten", "payload": {}})
        wake.set()

    service = Service(workflows=[Workflow(_Ten, ten)])
    extension = type("Bench", (), {"hegi_proposers": hookimpl(lambda self: [service])})()
    app.extensions().register(extension)
    home, wake, keys = Home(folder / "home"), threading.Event(), itertools.count()
    private_file(home.config).write_text("enabled: true\n")
    daemon = Daemon(home, Host(in_gateway=True), wake)
    worker = threading.Thread(target=daemon.run)
    worker.start()
    try:
        with closing(Inbox(home.inbox)) as inbox:
            return _median(enqueue, rounds)
    finally:
        daemon.stop.set()
        worker.join()
        app.extensions().unregister(extension)


def _wal(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    return db


def _bare(folder: Path, rounds: int) -> float:
    def insert():
        for step in range(_STEPS + 1):
            db.execute("INSERT INTO steps VALUES (?)", (step,))
        _done.set()

    with closing(_wal(folder / "bare.db")) as db:
        db.execute("CREATE TABLE steps (step)")
        return _median(insert, rounds)


def _huey(folder: Path, rounds: int) -> float:
    from huey import SqliteHuey

    huey = SqliteHuey(filename=str(folder / "huey.db"), fsync=True)
    step, end = huey.task(name="step")(lambda *_: 1), huey.task(name="end")(lambda *_: _done.set())

    def enqueue():
        pipeline = step.s()
        for _ in range(_STEPS - 1):
            pipeline = pipeline.then(step)
        huey.enqueue(pipeline.then(end))

    consumer = huey.create_consumer(periodic=False)
    consumer._set_signal_handlers = lambda: None
    consumer.start()
    try:
        return _median(enqueue, rounds)
    finally:
        consumer.stop(graceful=True)


def _dbos(folder: Path, rounds: int) -> dict:
    from dbos import DBOS

    _wal(folder / "dbos.db").close()
    url = f"sqlite:///{folder / 'dbos.db'}"
    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR"})

    @DBOS.step()
    def step():
        return 1

    @DBOS.workflow()
    def ten():
        for _ in range(_STEPS):
            step()
        _done.set()

    DBOS.launch()
    try:
        found = {"dbos_no_queue": _median(lambda: DBOS.start_workflow(ten), rounds)}
        usual = DBOS.register_queue("usual")
        found["dbos"] = _median(lambda: usual.enqueue(ten), rounds)
        fast = DBOS.register_queue("fast", polling_interval_sec=0.01)
        return found | {"dbos_fast_poll": _median(lambda: fast.enqueue(ten), rounds)}
    finally:
        DBOS.destroy()
