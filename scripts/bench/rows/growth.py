"""What one more meeting costs after a year of daily meetings, and after ten. Times are CPU times.

Each meeting has eight messages, a decision that is approved, and a task that nobody closes. The
first weeks go through the real worker, with the `rules` engine, and so does each measured week. To
save ten minutes, the weeks between are copies of the first: their rows and archive files with other
ids, words and dates, and their memories committed to the real store and ledger. Two things read
everything, so each has a figure of its own: the daily pass, and a poll at which every other duty is
due. The baseline is the first year.
"""

import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from hegi_memory.memory import backup, increments, ledger
from hegi_memory.model.memory import Draft
from hegi_memory.testing import contract
from hegi_memory.util import codec
from hegi_memory.util.files import private_file
from hegi_memory.util.text import digest
from rows import stock
from support.hermes_db import PROFESSOR, STUDENT, HermesDb
from support.world import World

DAY, WEEK = 86400, 7
# A process of its own starts the command, since a child's peak begins at its parent's size.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss / 1024, used.ru_utime + used.ru_stime)"""
_LIVED = 4 * WEEK
_COPIED = ("meetings", "actions", "reports", "proposals", "report_items", "deliveries")
_COPIED += ("delivered", "approvals")
_VARIES = re.compile(
    r"(?P<id>\b(?:mtg|[aprm])-)(?P<hex>[0-9a-f]{8,})|(?P<day>20\d\d-\d\d-\d\d)"
    r"|\b(?P<epoch>1\d{9})\b|\b(?P<word>(?:[bdfgklmnprtvz][aiou]){3})\b"
)


class Years:
    def __init__(self, world: World, db: HermesDb, days: int) -> None:
        self.world, self.db, self.days = world, db, 0
        self.claims = iter(stock.claims(random.Random(1), 8 * (_LIVED + 2 * WEEK)))
        world.clock.now -= (days + _LIVED + 2 * WEEK) * DAY
        world.run_once()
        self.daily = self.put_aside("maintenance")
        for _ in range(_LIVED):
            world.clock.now += DAY
            self.meet()
        with world.rt.db.read() as conn:
            self.rows = {t: conn.exec_driver_sql(f"SELECT * FROM {t}").all() for t in _COPIED}
        self.drafts = [json.dumps(codec.dump(entry.record.draft)) for entry in world.ledger()]
        self.files = {file.name: file.read_text() for file in world.home.archive.rglob("*.*")}

    def put_aside(self, *names: str) -> list:
        worker = self.world.app.worker
        named = [duty for duty in worker.duties if duty.name in names]
        worker.duties = [duty for duty in worker.duties if duty not in named]
        return named

    def live_a_week(self) -> dict:
        days = []
        for _ in range(WEEK):
            self.world.clock.now += DAY
            duties = _cpu(self.world.run_once)
            # A gateway does these by the clock. Any other worker does them at every poll.
            timed = self.put_aside("forest", "exposure")
            days.append((_cpu(self.meet), _cpu(self.world.run_once), duties))
            self.world.app.worker.duties += timed
        medians = map(statistics.median, zip(*days, strict=True))
        return dict(zip(("meeting_ms", "idle_poll_ms", "every_duty_ms"), medians, strict=True))

    def meet(self) -> None:
        world, db, read = self.world, self.db, len(self.world.chat.posted)
        db.at = world.clock.now - 3600
        for who in (PROFESSOR, STUDENT) * 3:
            db.hear(who, f"I looked at {' '.join(next(self.claims))} again.")
        db.hear(STUDENT, f"I will write the {' '.join(next(self.claims)[:4])} by Friday.")
        db.hear(PROFESSOR, f"Decision: use {' '.join(next(self.claims)[:6])}.")
        world.run_once()
        (report,) = (m for m in world.chat.posted[read:] if "Proposed for memory" in m.text)
        (receipt,) = world.reply("remember", report)
        assert receipt.text.startswith("✓"), receipt.text
        self.days += 1

    def copy_the_first_weeks(self) -> None:
        world, days = self.world, self.days
        letters = "bdfgklmnprtvz"
        cipher = str.maketrans(letters, "".join(random.Random(days).sample(letters, len(letters))))

        def other(found: re.Match) -> str:
            if found["id"]:
                return found["id"] + digest(f"{days}{found[0]}")[: len(found["hex"])]
            if found["day"]:
                return str(date.fromisoformat(found[0]) + timedelta(days))
            return str(int(found[0]) + days * DAY) if found["epoch"] else found[0].translate(cipher)

        def moved(name: str, value):
            if name in ("id", "delivery_id", "message_id") and str(value).isdigit():
                return int(value) + days * 1000
            if isinstance(value, float):
                return value + days * DAY
            return _VARIES.sub(other, value) if isinstance(value, str) else value

        store = world.rt.store(world.rt.forest)
        drafts = [codec.load(Draft, json.loads(moved("", draft))) for draft in self.drafts]
        commits = [store.commit(contract.stage(store, draft)) for draft in drafts]
        with world.rt.db.write() as conn:
            for table, rows in self.rows.items():
                insert = f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(rows[0]))})"
                conn.exec_driver_sql(insert, [tuple(map(moved, row._fields, row)) for row in rows])
            for draft, commit in zip(drafts, commits, strict=True):
                last = ledger.append(conn, draft, commit, draft.provenance.approved_at)
            increments.note_saved(conn, last)
        for name, text in self.files.items():
            name = moved("", name.replace("_", " ")).replace(" ", "_")
            private_file(world.home.archive / name[:7] / name).write_text(moved("", text))
        world.clock.now += _LIVED * DAY
        self.days += _LIVED

    def live_until(self, day: int) -> dict:
        while self.days + WEEK < day:
            self.copy_the_first_weeks()
        self.world.rt.store(self.world.rt.forest).index(None)
        self.world.run_once()
        week = self.live_a_week()
        self.world.app.worker.duties += self.daily
        daily_pass = _cpu(self.world.run_once)
        home = self.world.home
        assert not self.world.jobs("dead") and not self.world.problems(), self.world.problems()
        with self.world.rt.db.read() as conn:
            commits = conn.exec_driver_sql("SELECT count(*) FROM ledger").scalar()
        self.world.stop()
        self.put_aside("maintenance")
        page = home.root / "page.html"
        view = ["-m", "hegi_memory", "--runtime-home", home.root, "view", "--output", page]
        used = subprocess.check_output([sys.executable, "-c", _PEAK, sys.executable, *view])
        peak, seconds = map(float, used.split())
        kept = {"state": home.state, "archive": home.archive}
        kept["backup"] = backup.regular(home)[-1].path
        return {
            "meetings": self.days,
            "commits": commits,
            **week,
            "daily_pass_ms": daily_pass,
            **{f"{name}_kb_each": _size(path) / self.days / 1e3 for name, path in kept.items()},
            "view_peak_mb": peak,
            "view_s": seconds,
            "page_mb": page.stat().st_size / 1e6,
        }


def _cpu(work) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def measure(scale: float = 1.0) -> dict:
    first, last = round(365 * scale), round(3650 * scale)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(World(Path(folder, "home"))) as world,
        closing(HermesDb(world.home.hermes_state)) as db,
    ):
        years = Years(world, db, last)
        early, late = years.live_until(first), years.live_until(last)
    ours, baseline = late["meeting_ms"], early["meeting_ms"]
    headline = {"ours": ours, "baseline": baseline, "ratio": ours / baseline, "unit": "ms"}
    return {**headline, "early": early, "late": late}
