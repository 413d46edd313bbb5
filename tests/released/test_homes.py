"""Homes that release 1 wrote, with its worker killed at each step of each kind of job.

To write them again, run `PYTHONPATH=tests python make_homes.py homes.tar.xz` in a checkout of
release 1, with that release installed.
"""

import re
import shutil
import sqlite3
import tarfile
import threading
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from hegi_memory.daemon import Daemon
from hegi_memory.hermes.host import Host
from support import fleets

ARCHIVE = Path(__file__).with_name("homes.tar.xz")
with tarfile.open(ARCHIVE) as archive:
    FILES = [name.lstrip("/") for name in archive.getnames()]
HOMES = [name.removesuffix("/facts.json") for name in FILES if name.endswith("/facts.json")]
COMMITS_BEFORE = 6
# What each story's one commit is, and how its receipt begins.
COMMITS = {
    "decision": ("add", "embedded", "✓ Remembered"),
    "lesson": ("add", "user", "✓ Remembered"),
    "staged": ("add", "memory", "✓ Remembered"),
    "undo": ("revert", "memory", "✓ Undone"),
    "purge": ("remove", "embedded", "✓ "),
}


def rows(world, query):
    with closing(sqlite3.connect(world.home.state)) as conn:
        return conn.execute(query).fetchall()


def holding(root, words):
    return [path for path in root.rglob("*") if path.is_file() and words in path.read_bytes()]


@pytest.mark.parametrize("name", [name for name in HOMES if name != "idle"])
def test_every_job_is_finished_once_at_another_path(kept, open_home, tmp_path, name):
    root, story = shutil.copytree(kept / name, tmp_path / "elsewhere"), name.partition("/")[0]
    world, coder = open_home(root), root / "profiles" / "coder"
    before = len(world.chat.posted)

    assert world.hegi("migrate", "--apply").status == 0
    world.drain()  # as in a gateway, the inbox comes before the first poll
    if name == "purge/00-queued":  # a `remember` that was not yet taken no longer removes anything
        assert "forget 1" in world.chat.last.text
        world.reply("forget", next(m for m in reversed(world.chat.posted) if m.report))
    world.run_once()
    world.retry_all()

    assert rows(world, "SELECT kind, state FROM jobs WHERE state != 'done'") == []
    sent = [*world.sent_before, *world.chat.texts()[before:]]
    made = rows(world, f"SELECT op, store FROM ledger WHERE seq > {COMMITS_BEFORE}")
    if story in COMMITS:
        op, store, receipt = COMMITS[story]
        assert made == [(op, store)]
        last = "(SELECT max(id) FROM jobs WHERE kind = 'commit')"
        steps = {step for (step,) in rows(world, f"SELECT name FROM job_steps WHERE job_id={last}")}
        assert steps >= {"commit", "validate", "audit", "index", "backup", "receipt"}
        assert list(world.home.backups.glob(f"changes/{COMMITS_BEFORE + 1:08}-*"))
        receipts = [text for text in sent if text.startswith(receipt)]
        assert len(receipts) == 1
    else:
        assert made == []
        taught = "spring workshop" if story == "meeting" else "run the linter"
        assert len([one for one in world.proposals() if taught in one.text]) == 1
        assert any(taught in text for text in sent)
    assert len(world.hegi("recall", "Tuesdays", "--json").json) == (story == "decision")
    assert fleets.remembered(root, "USER.md") == ["Always answer in metric units."] * (
        story == "lesson"
    )
    assert fleets.remembered(coder) == {
        "staged": ["Never push to main.", "Figures are saved as PDF."],
        "undo": [],
    }.get(story, ["Never push to main."])
    assert bool(list(coder.glob("pending/*/*.json"))) == (story != "staged")
    assert (holding(root, b"quokka") == [root / "facts.json"]) == (story == "purge")
    assert world.hegi("audit", "--json").json["ok"]


def test_the_homes_name_no_other_path(kept):
    tops = re.compile(rb"/(?:tmp|home|root|usr|opt|var|work|Users|dev|mnt|srv)/[\w.-]+")
    contents = {path.read_bytes() for path in kept.rglob("*") if path.is_file()}
    assert {top for content in contents for top in tops.findall(content)} == {
        b"/tmp/hegi-release-1"
    }


def test_a_gateways_worker_upgrades_the_state_itself_after_a_backup(kept, open_home, tmp_path):
    world = open_home(shutil.copytree(kept / "idle", tmp_path / "elsewhere"))
    daemon = Daemon(world.home, Host(), threading.Event())
    with mock.patch.object(Daemon, "_work", lambda self, app: self.stop.set()):
        daemon.run()

    assert world.hegi("recall", "Zotero", "--json").json[0]["date"]
    assert len(list(world.home.backups.glob("migrate-*/state.db"))) == 1
    assert rows(world, "SELECT count(*) FROM memories WHERE said_on != ''")[0][0] > 1
