#!/usr/bin/env python3
"""Runs a real gateway through many messages and approvals, and samples its process (Linux).

Every message and reply goes through Hermes's Telegram adapter, against the tests' stand-ins. Each
batch is one meeting in a topic of its own. Run it with the Python that `scripts/test.sh` builds.
"""

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.progress import track

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

from rows import stock
from support.bot_api import FORUM, PROFESSOR, STUDENT
from support.lab import OBSERVING, Lab

DECISIONS = 10
"""In each meeting, each approved by a reply of its own."""


def sample(pid):
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return {
        "resident_mb": round(int(status["VmRSS"].split()[0]) / 1024, 1),
        "threads": int(status["Threads"]),
        "open_files": len(os.listdir(f"/proc/{pid}/fd")),
    }


def hold_a_meeting(lab, topic, talk, decisions):
    """Returns the last part of its report."""
    texts = [f"I looked at {' '.join(words)} again." for words in talk]
    texts += [f"Decision: use {' '.join(words[:5])}." for words in decisions]
    for number, text in enumerate(texts):
        speaker = STUDENT if number < len(talk) and number % 2 else PROFESSOR
        last = lab.api.message(speaker, FORUM, text, topic=topic)
        # In a topic that the bot opened, Hermes would take every message for a reply to it.
        last["reply_to_message"]["from"] = PROFESSOR
        lab.bot.push(message=last)

    def report():
        query = "SELECT report_id FROM proposals WHERE state = 'pending'"
        pending = [row[0] for row in lab.rows(query)]
        is_whole = len(pending) == len(decisions) and len(set(pending)) == 1
        ends = [m for m in lab.api.sent if m["message_id"] > last["message_id"] and is_whole]
        return next((m for m in ends if m["text"].endswith(f" · {pending[0]}")), None)

    return lab.until(report, "the report")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--approvals", type=int, default=500)
    args = parser.parse_args()
    meetings = max(1, args.approvals // DECISIONS)
    size = args.messages // meetings
    words, samples = stock.claims(random.Random(1), meetings * size), []
    with (
        tempfile.TemporaryDirectory() as folder,
        Lab(Path(folder, "home"), config=OBSERVING) as lab,
    ):
        lab.configure(episode={"minimum_agents": 0, "quiet_minutes": 0.05})
        lab.start()
        lab.until(lambda: lab.hegi("status")["worker"]["running"])
        for number in track(range(meetings), "Meetings", console=Console(stderr=True)):
            said = words[number * size :][:size]
            report = hold_a_meeting(lab, 10 + number, said[DECISIONS:], said[:DECISIONS])
            for proposal in range(1, DECISIONS + 1):
                # In private, where Telegram's limit for groups does not hold the receipts back.
                command = f"/memory remember {proposal} {report['text'][-10:]}"
                lab.ask(command, chat={"id": PROFESSOR["id"], "type": "private"})
            lab.until_idle()
            samples.append(sample(lab.process.pid))
        status = lab.hegi("status")
    tenths = {
        f"after_{round(100 * (at + 1) / meetings)}%": samples[at]
        for at in sorted({max(0, meetings * tenth // 10 - 1) for tenth in range(1, 11)})
    }
    counts = {name: status[name] for name in ("messages", "proposals", "dead_letters")}
    print(json.dumps({**counts, **tenths}, indent=2))


if __name__ == "__main__":
    main()
