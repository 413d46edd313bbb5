"""Every command that has `--dry-run`, one added later included, on a home that gives it work."""

import argparse
import sqlite3
import time
from contextlib import closing

import pytest

from hegi_memory.cli import parser
from support import homes
from support.hermes_db import PROFESSOR, HermesDb
from support.homes import changed, contents, profile
from support.world import World

ARGUMENTS = {
    "checkpoint": ["--dry-run", "--session", "talk"],
    "govern": ["--dry-run", "--posture", "governed"],
    "setup": ["--dry-run", "--all-profiles", "--project", "other"],
    "doctor": [],
    "status": [],
}


def dry_commands():
    (group,) = (a for a in parser.build()._actions if isinstance(a, argparse._SubParsersAction))
    names = [name for name, c in group.choices.items() if "--dry-run" in c._option_string_actions]
    return [name for name in names if name != "run-once"]  # a rehearsal may fill the buffer


@pytest.fixture(scope="module", params=["stopped", "killed"])
def used(request, tmp_path_factory):
    with closing(World(tmp_path_factory.mktemp("dry") / "헤르메스 집")) as world:
        root = profile(world.home.root, plugins=["hegi-memory"])
        profile(root / "profiles" / "critic")
        (root / "memories").mkdir()
        entries = ["The notes are in /no/such/folder/notes.md.", "Use tabs.", "Use tabs always."]
        (root / "memories" / "MEMORY.md").write_text("\n§\n".join(entries), "utf-8")
        world.remember("Releases go out on Tuesdays.")
        assert world.hegi("backup").status == 0
        world.propose("초고는 Zotero에 정리한다.")
        world.stop()
        db = HermesDb(root / "state.db", at=time.time() - 7200)
        db.row(db.session("talk"), "user", "No, always use pnpm instead of npm.")
        db.row("talk", "assistant", "Understood.")
        db.hear(PROFESSOR, "Good evening.")
        if request.param == "killed":
            homes.leave_log_behind(db.path, db.conn)
            conn = sqlite3.connect(world.home.state, isolation_level=None)
            conn.execute("INSERT INTO marks VALUES ('last', '1')")
            homes.leave_log_behind(world.home.state, conn)
        db.close()
        yield world


@pytest.mark.parametrize("name", [*dry_commands(), "doctor", "status"])
def test_a_dry_run_leaves_the_home_byte_identical(used, name):
    for index in used.home.root.rglob("*.db-shm"):  # so that a reader which rebuilds it shows
        index.write_bytes(bytes(32768))
    before = contents(used.home.root)

    done = used.hegi(name, *ARGUMENTS.get(name, ["--dry-run"]))

    assert (done.status, changed(used.home.root, before)) == (0, []), done.err
