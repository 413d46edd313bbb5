#!/usr/bin/env python3
"""Kills a busy worker at random moments, then counts what was lost, doubled or unapproved.

Meetings, replies and undos keep arriving between the kills. Run it with the Python that
`scripts/test.sh` builds: the stand-in for Telegram is the tests' own.
"""

import argparse
import json
import multiprocessing
import random
import sqlite3
import string
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import track

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from hegi_memory.app import open_worker
from hegi_memory.records.notices import without_repeat_mark
from hegi_memory.util.locks import FileLock
from support import crash, hermes_db
from support.bot_api import FORUM, BotApi
from support.world import STUDENT, Posted, World

# What becomes of a report, and how often.
FATES = {"remember": 6, "undo": 2, "reject": 1, "a student's remember": 1, "silence": 1}


def work(home, pipe):
    with FileLock(home.lock):
        pipe.send("started")
        with open_worker(home) as app:
            app.run_once()


class Soak:
    def __init__(self, world, api, db, rng):
        self.world, self.api, self.db, self.rng = world, api, db, rng
        self.fates = {}
        """By a word that only that meeting's decision has."""
        self.read = 0
        self.landed = Counter()

    def hold_a_meeting(self):
        words = ["".join(self.rng.choices(string.ascii_lowercase, k=9)) for _ in range(4)]
        self.fates[words[0]] = self.rng.choices(list(FATES), FATES.values())[0]
        self.db.at = time.time() - 1800
        topic = {"session": self.db.group(thread=str(10 + len(self.fates)))}
        self.db.ask(hermes_db.PROFESSOR, f"What is left to settle in {words[1]}?", **topic)
        self.db.answer(f"One point of {words[2]} is still open.", **topic)
        self.db.hear(hermes_db.STUDENT, f"We compared the {words[3]} options.", **topic)
        self.db.hear(hermes_db.PROFESSOR, f"Decision: use {' '.join(words)}.", **topic)

    def answer(self):
        """Reply to what has arrived, repeats included, and send each reply twice."""
        arrived, self.read = self.api.sent[self.read :], len(self.api.sent)
        for message in arrived:
            text = message["text"]
            word = next((word for word in self.fates if word in text), None)
            fate = self.fates.get(word)
            if "✓ Remembered" in text and fate == "undo":
                self.reply("undo", message)
            elif "/remember_" in text and fate == "a student's remember":
                self.reply("remember", message, user=STUDENT)
            elif "/remember_" in text and fate != "silence":
                self.reply("reject" if fate == "reject" else "remember", message)

    def reply(self, words, to, **fields):
        self.world.clock.now = time.time()
        posted = Posted(to["message_id"], str(to["chat"]["id"]), "", to["text"])
        message = self.world.message(words, posted, **fields)
        self.world.hear(message)
        self.world.hear(message)

    def run(self, seconds=None):
        """Start a worker, and kill it after that long. False if it finished first."""
        ours, theirs = multiprocessing.Pipe(duplex=False)
        process = crash.start(work, self.world.home, theirs)
        ours.recv()
        process.join(seconds)
        process.kill()
        process.join()
        if process.exitcode > 0:
            raise SystemExit("the worker failed by itself")
        return process.exitcode != 0

    def note_where_it_died(self):
        with closing(sqlite3.connect(self.world.home.state)) as conn:
            row = conn.execute("SELECT kind FROM jobs WHERE state = 'running'").fetchone()
        self.landed[row[0] if row else "between jobs"] += 1

    def finish(self):
        """Let it do the rest, as an operator would: a job that died five times is retried."""
        retried = Counter()
        while True:
            self.run()
            dead = self.world.jobs("dead")
            retried.update(job.kind for job in dead)
            for job in dead:
                retry = {"kind": "dead-letter", "payload": {"action": "retry", "id": job.id}}
                self.world.app.intake.inbox.put(f"retry:{job.id}", "job", retry)
            is_idle = not (dead or self.world.jobs("queued")) and self.read == len(self.api.sent)
            self.world.stop()
            if is_idle:
                return retried
            self.answer()

    def count(self):
        files = [file.read_text() for file in (self.world.home.forest / "04 stm").rglob("*.md")]
        entries = Counter(entry.proposal_id for entry in self.world.ledger())
        proposed = {
            w: [p for p in self.world.proposals() if w in p.change.text] for w in self.fates
        }
        lost = doubled = unapproved = 0
        for word, fate in self.fates.items():
            kept = sum(word in file for file in files)
            recorded = sum(entries[proposal.id] for proposal in proposed[word])
            due = {"remember": (1, 1), "undo": (0, 2)}.get(fate)
            lost += not proposed[word] or bool(due and (kept < due[0] or recorded < due[1]))
            doubled += len(proposed[word]) > 1 or bool(due and (kept > due[0] or recorded > due[1]))
            unapproved += not due and bool(kept or recorded)
        texts = [text for text in self.api.texts() if "✓" in text or "/remember_" in text]
        first = Counter(text for text in texts if without_repeat_mark(text) == text)
        arrived = set(map(without_repeat_mark, texts))
        assert not self.world.chat.posted, "a message bypassed the stand-in for Telegram"
        return {
            "meetings": len(self.fates),
            "commits": sum(entries.values()),
            "lost": lost,
            "doubled": doubled,
            "unapproved": unapproved,
            "missing_messages": 4 * len(self.fates) + sum(entries.values()) - len(arrived),
            "unmarked_repeats": sum(first.values()) - len(first),
            "audit_problems": len(self.world.hegi("audit", "--json").json["problems"]),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    with tempfile.TemporaryDirectory() as folder, BotApi() as api:
        world = World(Path(folder, "home"))
        api.chats[FORUM["id"]] = FORUM
        crash.connect(world, api)
        world.configure(lessons={"enabled": False}, upkeep={"enabled": False})
        with closing(world), closing(hermes_db.HermesDb(world.home.hermes_state)) as db:
            soak = Soak(world, api, db, rng)
            soak.run()
            longest = 0.5
            for _ in track(range(args.kills), "Killing", console=Console(stderr=True)):
                soak.answer()
                # A kill counts only if it found the worker alive.
                while not soak.run(rng.uniform(0, longest)):
                    soak.hold_a_meeting()
                    soak.answer()
                    longest *= 0.9
                longest *= 1.04
                soak.note_where_it_died()
            result = {"kills": args.kills, "during": soak.landed, "retried": soak.finish()}
            result |= soak.count()
    print(json.dumps(result, indent=2))
    faults = ("lost", "doubled", "unapproved", "missing_messages", "unmarked_repeats")
    return int(any(result[name] for name in (*faults, "audit_problems")))


if __name__ == "__main__":
    sys.exit(main())
