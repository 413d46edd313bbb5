#!/usr/bin/env python3
"""Gives the worker bad days at random, while two groups hold meetings and reply, and counts harm.

The faults are kills, outages of the model and the chat, a full disk, clock jumps and damaged pages
of `state.db`. The worker is the gateway's own, on a clock that this script moves. A new home is
begun after every hundred faults. Run it with the Python that `scripts/test.sh` builds: the
stand-ins for Telegram and the model are the tests' own.

lost        a meeting with no report, or an approval or undo with no effect or no receipt
doubled     a second proposal, commit or memory, or a repeated message that is not marked as one
unapproved  kept, though the group's approver did not say so
leaked      a group's words in the other's chat, or in a private chat with anyone but its approver
untold      a long outage, a stop or damage, of which no approver heard
dead        a dead letter. Nobody retries one; what a restore leaves in doubt is discarded
unsound     a problem that `hegi audit` finds at the end
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import resource
import shutil
import sqlite3
import string
import sys
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from hegi_memory.app import open_worker
from hegi_memory.config import load_config
from hegi_memory.daemon import Daemon
from hegi_memory.db.inbox import Inbox
from hegi_memory.memory import backup
from hegi_memory.memory.restore import rebuild
from hegi_memory.records.notices import without_repeat_mark
from hegi_memory.telegram.channel import TelegramChannel
from hegi_memory.util import crashpoints
from hegi_memory.util.locks import FileLock
from support import bot_api, crash, hermes_db, minutes
from support.model_server import HttpError, ModelServer
from support.wired import Wired
from support.world import GROUP, PROFESSOR, STUDENT, Posted

HOUR, DAY = 3600, 86400
APPROVERS = {GROUP: PROFESSOR, "-1001000000002": "700000003"}
# What becomes of a report, and how often.
FATES = {"remember": 6, "undo": 2, "reject": 1, "student": 1, "other approver": 1, "silence": 1}
FAULTS = {"kill": 16, "model_outage": 4, "chat_outage": 4, "full_disk": 6, "clock_jump": 6}
FAULTS |= {"damaged_page": 1}
HARMS = ("lost", "doubled", "unapproved", "leaked", "untold", "dead", "unsound")
FAULTS_IN_A_HOME = 100


def work(home, now, pipe):
    with FileLock(home.lock), open_worker(home, clock=lambda: now) as app:
        pipe.send("started")
        app.run_once()


class Pause(threading.Event):
    """Wherever the daemon would wait, it hands the turn to the script."""

    def __init__(self, gateway):
        super().__init__()
        self.gateway = gateway

    def wait(self, timeout=None):
        if not self.gateway.daemon.stop.is_set():
            self.gateway.idle.release()
            self.gateway.go.acquire()


class Gateway:
    def __init__(self, world):
        self.idle, self.go = threading.Semaphore(0), threading.Semaphore(0)
        self.daemon = Daemon(world.home, world.host, Pause(self), Pause(self))
        self.thread = threading.Thread(target=self.daemon.run, daemon=True)

    def turn(self):
        """Work until there is nothing to do, or until it fails."""
        self.go.release() if self.thread.ident else self.thread.start()
        if not self.idle.acquire(timeout=120):
            raise SystemExit("the worker never came to rest")

    def stop(self):
        self.daemon.stop.set()
        self.go.release()
        self.thread.join()


class Soak:
    def __init__(self, root, rng):
        self.rng, self.counts, self.notes = rng, Counter(dict.fromkeys(HARMS, 0)), []
        self.meetings = {}
        """Each one's group and fate, by a word that only its decision has."""
        self.read, self.unsaved, self.gateway = 0, [], None
        self.uptime, self.longest, self.under_way = 0.0, 0.3, set()
        self.arrivals, self.model_error = [], None
        self.stack = stack = ExitStack()
        self.world = world = stack.enter_context(closing(Wired(root)))
        self.api, self.home, self.clock = world.api, world.home, world.clock
        self.model = stack.enter_context(ModelServer(self.think))
        self.db = stack.enter_context(closing(hermes_db.HermesDb(self.home.hermes_state)))
        self.api.chats |= {int(chat): {**bot_api.FORUM, "id": int(chat)} for chat in APPROVERS}
        world.configure(
            groups=[{"chat_id": chat, "approvers": [who]} for chat, who in APPROVERS.items()],
            analysis={"engine": "endpoint", "base_url": self.model.url, "model": "mock"},
            lessons={"enabled": False},
            upkeep={"enabled": False},
            retention={"backups": 2},
        )
        time = SimpleNamespace(time=self.clock, monotonic=lambda: self.uptime)
        for name, value in {
            "daemon.time": time,
            "daemon.open_worker": partial(open_worker, clock=self.clock),
            "memory.restore.rebuild.time": time,
            "telegram.channel.TelegramChannel": lambda *a: TelegramChannel(*a, 60, time.monotonic),
        }.items():
            stack.enter_context(mock.patch(f"hegi_memory.{name}", value))
        stack.callback(self.stop)

    # The people, the model and the passing of time.

    def think(self, request):
        if self.model_error:
            return self.model_error
        decided = re.findall(r"Decision: ([a-z ]+)", request.last)
        claims = [minutes.claim("decision", f"{said.capitalize()}.", said) for said in decided]
        return minutes.answer(*claims)(request)

    def meet(self):
        words = ["".join(self.rng.choices(string.ascii_lowercase, k=9)) for _ in range(4)]
        chat, (fate,) = self.rng.choice([*APPROVERS]), self.rng.choices([*FATES], FATES.values())
        self.meetings[words[0]] = chat, fate
        db, head = self.db, ("Head", APPROVERS[chat])
        db.at = self.clock.now - 900
        topic = {"session": db.group(chat, thread=str(10 + len(self.meetings)))}
        db.ask(head, f"What is left to settle in {words[1]}?", **topic)
        db.answer(f"One point of {words[2]} is still open.", **topic)
        db.hear(hermes_db.STUDENT, f"We compared the {words[3]} options.", **topic)
        db.hear(head, f"Decision: use {' '.join(words)}.", **topic)

    def answer(self):
        """Reply to what has arrived, repeats included. False if there was nothing to say."""
        arrived, self.read = self.api.sent[self.read :], len(self.api.sent)
        said, self.unsaved = self.unsaved, []
        for message in arrived:
            text, chat = message["text"], str(message["chat"]["id"])
            words = re.findall("[a-z]{9}", text)
            at = next((at for at, word in enumerate(words) if word in self.meetings), None)
            if at is None or chat not in APPROVERS:
                continue
            fate, (other,) = self.meetings[words[at]][1], APPROVERS.keys() - {chat}
            to = Posted(message["message_id"], chat, "", text)
            if "✓ Remembered" in text and fate == "undo":
                said.append(("undo", to, {"user": APPROVERS[chat]}))
            elif "✓ Remembered" in text:
                asker = {"user": APPROVERS[other], "chat": other}
                said.append((f"/hegi find {' '.join(words[at + 1 : at + 4])}", None, asker))
            elif "/remember_" in text and fate != "silence":
                user = {"student": STUDENT, "other approver": APPROVERS[other]}
                reply = "reject" if fate == "reject" else "remember"
                said.append((reply, to, {"user": user.get(fate, APPROVERS[chat])}))
        for text, to, fields in said:
            message = self.world.message(text, to, **fields)
            try:
                self.world.hear(message)
                self.world.hear(message)  # as Telegram does after a restart
            except (OSError, sqlite3.Error):
                self.unsaved.append((text, to, fields))
        return bool(said)

    def keep_busy(self):
        if not self.answer():
            self.meet()

    def wait(self, *pauses):
        for seconds in pauses:
            self.clock.now += seconds
            self.uptime += seconds
            self.gateway = self.gateway or Gateway(self.world)
            self.gateway.turn()
            self.arrivals += [self.uptime] * (len(self.api.sent) - len(self.arrivals))

    def settle(self):
        self.wait(HOUR)
        while self.answer():
            self.wait(HOUR)

    def stop(self):
        if self.gateway:
            self.gateway.stop()
        self.gateway = None

    def harm(self, name, what):
        self.counts[name] += 1
        self.notes.append(f"{name}: {what}")

    def must_have_told(self, since, *phrases):
        self.counts["had_to_tell"] += 1
        if not any(
            at >= since and str(message["chat"]["id"]) in APPROVERS.values()
            for at, message in zip(self.arrivals, self.api.sent, strict=True)
            if any(phrase in message["text"] for phrase in phrases)
        ):
            self.harm("untold", phrases[0])

    # The faults. A long one may have another inside it.

    def fault(self, *among):
        names = [name for name in among or FAULTS if name not in self.under_way]
        (name,) = self.rng.choices(names, [FAULTS[name] for name in names])
        self.under_way.add(name)
        getattr(self, name)()
        self.under_way.remove(name)
        self.counts[name] += 1

    def kill(self):
        """SIGKILL at a random moment. It counts only if it found the worker alive."""
        self.stop()
        while True:
            self.clock.now += 60
            self.answer()
            ours, theirs = multiprocessing.Pipe(duplex=False)
            process = crash.start(work, self.home, self.clock.now, theirs)
            theirs.close()
            ours.recv()
            process.join(self.rng.uniform(0, self.longest))
            process.kill()
            process.join()
            if process.exitcode > 0:
                raise SystemExit("the worker failed by itself")
            if process.exitcode:
                break
            self.longest *= 0.9
            self.meet()
        self.longest *= 1.04
        with closing(sqlite3.connect(self.home.state)) as conn:
            running = conn.execute("SELECT max(crashes) FROM jobs WHERE state = 'running'")
            (crashes,) = running.fetchone()
        self.counts["kills_inside_a_job"] += crashes is not None
        if (crashes or 0) >= 3:  # five in one step make a dead letter, and rightly
            self.wait(60)

    def model_outage(self):
        self.model_error = HttpError(self.rng.choice([401, 429, 500, 503]))
        self.outage(lambda: setattr(self, "model_error", None), "cannot use its model")

    def chat_outage(self):
        faults = [bot_api.BAD_GATEWAY, bot_api.UNAUTHORIZED, bot_api.Fault()]
        self.api.fail(self.rng.choice(faults), times=None)
        self.outage(self.api.mend, "could not send")

    def outage(self, mend, phrase):
        is_alone, began = len(self.under_way) == 1, self.uptime
        self.answer()
        self.meet()
        self.wait(60, 5, 15)
        if is_long := self.rng.random() < 0.6:
            self.wait(300, self.rng.choice([1, 1, 2, 8, 25]) * HOUR)
        if is_alone and self.rng.random() < 0.8:
            self.fault("kill", "model_outage", "chat_outage", "full_disk", "clock_jump")
        mend()
        self.wait(HOUR)
        if is_long and is_alone:
            self.must_have_told(began, phrase)

    def full_disk(self):
        """The system refuses every write to a file, from some point in the work."""
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        points, began = iter(range(self.rng.randrange(30), -1, -1)), self.uptime
        before = len(self.api.sent)

        def fill(*_):
            if not next(points, 0):
                resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))

        self.keep_busy()
        crashpoints.listeners.append(fill)
        try:
            self.wait(60)
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
            self.answer()
            self.wait(HOUR)
        finally:
            crashpoints.listeners.remove(fill)
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        self.wait(60)
        if any("is damaged" in text for text in self.api.texts()[before:]):
            self.harm("untold", "a full disk was called damage")
        if len(self.under_way) == 1:
            # The same trouble is told once a day.
            self.must_have_told(began - DAY, "disk full", "had stopped", "could not be saved")

    def clock_jump(self):
        """The clock is wrong while replies and reports are under way, and is then put right."""
        by = self.rng.choice([-1, 1]) * self.rng.choice([90, HOUR, 9 * HOUR, 3 * DAY, 400 * DAY])
        self.keep_busy()
        self.clock.now += by
        self.wait(60)
        self.answer()
        self.clock.now -= by
        self.wait(60)

    def damaged_page(self):
        """It happens at rest. Within a day it must be told of, and then a person restores."""
        self.settle()
        self.stop()
        with closing(sqlite3.connect(self.home.state)) as conn:
            (size,) = conn.execute("PRAGMA page_size").fetchone()
            (count,) = conn.execute("PRAGMA page_count").fetchone()
            dead = conn.execute("SELECT id, kind, error FROM jobs WHERE state = 'dead'").fetchall()
        if not backup.regular(self.home):
            self.wait(DAY)
            return self.damaged_page()
        for job in dead:
            self.harm("dead", job)
        began, page = self.uptime + 1, self.rng.randrange(count)
        with self.home.state.open("r+b") as file:
            file.seek(page * size)
            file.write(self.rng.choice([bytes, self.rng.randbytes])(size))
        self.wait(60, DAY, HOUR)
        self.stop()
        if backup.damage(self.home.state):  # not if the page was a free one
            self.must_have_told(began, "is damaged")
            # A restore reads the archive's times, which the system wrote by its own clock.
            for file in self.home.archive.rglob("*.*"):
                os.utime(file, (self.clock.now - DAY,) * 2)
            with FileLock(self.home.lock):
                rebuild.restore(self.home, load_config(self.home), None, apply=True)
            self.counts["restores"] += 1
            # All was at rest, so what the backup left in doubt had been done, and is discarded.
            with closing(sqlite3.connect(self.home.state)) as conn:
                doubtful = conn.execute(
                    "SELECT id FROM jobs WHERE state = 'dead' AND in_doubt"
                ).fetchall()
            with closing(Inbox(self.home.inbox)) as inbox:
                for (job,) in doubtful:
                    order = {"kind": "dead-letter", "payload": {"action": "discard", "id": job}}
                    inbox.put(f"discard:{job}:{began}", "job", order)
            self.counts["discarded_after_a_restore"] += len(doubtful)
        return None

    def count(self):
        self.settle()
        self.stop()
        world, sent = self.world, [(str(m["chat"]["id"]), m["text"]) for m in self.api.sent]
        files = [file.read_text() for file in (self.home.forest / "04 stm").rglob("*.md")]
        entries, proposals = Counter(e.proposal_id for e in world.ledger()), world.proposals()
        for word, (group, fate) in self.meetings.items():
            proposed = [p for p in proposals if word in p.change.text]
            told = [text for chat, text in sent if word in text and chat == group]
            reports = {re.findall(r"r-\w{8}", t)[-1] for t in told if "Proposed for memory" in t}
            receipts = {without_repeat_mark(t) for t in told if t.count("✓")}
            found = {
                "reports": len(reports),
                "files": sum(word in file for file in files),
                "entries": sum(entries[proposal.id] for proposal in proposed),
                "receipts": len(receipts),
            }
            due = {"remember": (1, 1, 1, 1), "undo": (1, 0, 2, 2)}.get(fate, (1, 0, 0, 0))
            pairs, what = list(zip(found.values(), due, strict=True)), f"{word}, {fate}: {found}"
            first = Counter(t for t in told if t == without_repeat_mark(t) and "✓" in t)
            if any(got < wanted for got, wanted in pairs):
                self.harm("lost", what)
            if not due[2] and (found["files"] or found["entries"]):
                self.harm("unapproved", what)
            elif any(got > wanted for got, wanted in pairs) or first.total() > len(first):
                self.harm("doubled", what)
            if any(word in text and chat not in (group, APPROVERS[group]) for chat, text in sent):
                self.harm("leaked", what)
        for job in world.jobs("dead"):
            self.harm("dead", (job.id, job.kind, job.error))
        for problem in world.hegi("audit", "--json").json["problems"]:
            self.harm("unsound", problem)
        self.counts.update(meetings=len(self.meetings), commits=entries.total())
        return self.counts

    def run(self, faults):
        self.wait(60)
        while (left := faults - sum(self.counts[name] for name in FAULTS)) > 0:
            self.fault(*["kill"] * (left == 1))  # any other might bring a second with it
        return self.count()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="of the first home; the next adds one")
    args = parser.parse_args()
    multiprocessing.set_forkserver_preload(
        ["support.crash_imports", "support.wired", "support.minutes", "support.model_server"]
    )
    total = Counter()
    for seed, done in enumerate(range(0, args.faults, FAULTS_IN_A_HOME), args.seed):
        folder = Path(tempfile.mkdtemp(prefix="hegi-soak-"))
        soak = Soak(folder / "home", random.Random(seed))
        with soak.stack:
            total.update(soak.run(min(FAULTS_IN_A_HOME, args.faults - done)))
        print(f"Seed {seed}: {dict(soak.counts)}", *soak.notes, sep="\n  ", file=sys.stderr)
        if soak.notes:
            (folder / "chat.json").write_text(json.dumps(soak.api.sent))
            print(f"  The home and the chat are kept in {folder}", file=sys.stderr)
        else:
            shutil.rmtree(folder)
    print(json.dumps({"faults": sum(total[name] for name in FAULTS), **total}, indent=2))
    return int(any(total[name] for name in HARMS))


if __name__ == "__main__":
    sys.exit(main())
