"""Writes `homes.tar.xz` with release 1's code. `test_homes.py` says how to run it."""

import json
import os
import shutil
import signal
import sys
import tarfile
from pathlib import Path

from hegi_memory.util import crashpoints
from support import fleets, hermes_db
from support.sessions import Operator
from support.world import World

WORK = Path("/tmp/hegi-release-1")
HOME, KEPT = WORK / ".hermes", WORK / "kept"


def run(world, die_at=None):
    """A worker in a process of its own. Returns the points that it passed, and what it sent."""
    world.stop()
    trail, before = WORK / "trail.json", len(world.chat.posted)
    if not (child := os.fork()):
        passed = []

        def listen(name):
            passed.append(name)
            trail.write_text(json.dumps([passed, world.chat.texts()[before:]]))
            if len(passed) == die_at:
                os.kill(os.getpid(), signal.SIGKILL)

        crashpoints.listeners.append(listen)
        world.run_once()
        os._exit(0)
    os.waitpid(child, 0)
    return json.loads(trail.read_text())


def keep(world, name, sent=()):
    world.stop()
    shutil.copytree(HOME, KEPT / name, ignore=shutil.ignore_patterns("*-shm", "run.log"))
    posted = [vars(message) for message in world.chat.posted]
    facts = {"now": world.clock.now, "posted": posted, "sent": list(sent)}
    (KEPT / name / "facts.json").write_text(json.dumps(facts))


def put_back(name):
    shutil.rmtree(HOME)
    shutil.copytree(KEPT / name, HOME, ignore=shutil.ignore_patterns("facts.json"))


def kill_at_each_step(world, story, *jobs):
    """After each step's work and before its record, which for a transaction is before it."""
    keep(world, start := f"{story}/00-queued")
    passed, _ = run(world)
    for number, (point, following) in enumerate(zip(passed, [*passed[1:], ""], strict=True), 1):
        is_transaction = following == point.removesuffix("before") + "recorded"
        if point.startswith(jobs) and (is_transaction or point.endswith(".after")):
            put_back(start)
            keep(world, f"{story}/{number:02}-{point}", run(world, number)[1])
    put_back("idle")


def main(target):
    world = World(HOME)
    coder = fleets.configure(HOME / "profiles" / "coder")
    world.configure(
        profiles="all",
        agents=[{"name": "main", "db_path": HOME / "state.db"}],
        memory={"terminal_approval": True},
    )
    own, other = Operator(world), Operator(world, coder)
    secret = world.remember("The quokka clinic is on Mondays.")
    own.teaches("Always use uv, not pip.")
    other.db.at = world.clock.now
    other.teaches("Never push to main.")
    receipt = world.chat.last
    own.fixes()
    own.digest()
    world.reply("remember")
    skill = fleets.skill(coder, "release", "Makes a release.", "1. Build.\n2. Tag.")
    world.hegi("edit", "release@coder", "--text", skill.read_text().replace("Tag", "Sign"))
    world.hegi("backup")
    world.remember("The codebook lives in Zotero.")
    own.says("Always answer in metric units.")
    own.digest()
    lesson = world.chat.last
    fleets.stage(coder, action="add", target="memory", content="Figures are saved as PDF.")
    world.run_once()
    staged = world.chat.last
    world.propose("Releases go out on Tuesdays.")
    decision = world.chat.last
    own.db.close()
    other.db.close()
    world.run_once()
    keep(world, "idle")

    commit = ("inbox.", "commit.", "store.", "forest.")
    world.reply("remember", decision, drain=False)
    kill_at_each_step(world, "decision", *commit, "deliver.")
    world.reply("remember", lesson, drain=False)
    kill_at_each_step(world, "lesson", *commit)
    world.reply("remember", staged, drain=False)
    kill_at_each_step(world, "staged", "store.", "commit.backup", "commit.receipt")
    world.reply("undo", receipt, drain=False)
    kill_at_each_step(world, "undo", *commit)

    db = hermes_db.HermesDb(HOME / "state.db", at=world.clock.now - 1800)
    db.ask(hermes_db.PROFESSOR, "What is left to settle for the paper?")
    db.answer("The venue is still open.")
    db.hear(hermes_db.STUDENT, "We compared the options last week.")
    db.hear(hermes_db.PROFESSOR, "Decision: the paper goes to the spring workshop.")
    db.close()
    kill_at_each_step(world, "meeting", "collect.", "meeting.", "report.", "deliver.")

    world.configure(memory={"terminal_approval": False})
    world.hegi("forget", secret.id, "--purge")
    world.reply("remember", drain=False)
    kill_at_each_step(world, "purge", "store.", "commit.receipt", "purge.")

    db = hermes_db.HermesDb(coder / "state.db", at=world.clock.now)
    db.row(db.session("cli-9"), "user", "Always run the linter first.")
    db.close()
    world.clock.now += 86400
    kill_at_each_step(world, "digest", "sweep.", "digest.")

    def anonymous(info):
        return info.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(target, "w:xz", preset=9) as archive:
        archive.add(KEPT, "", filter=anonymous)
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main(sys.argv[1])
