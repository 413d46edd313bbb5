import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from hegi_memory.admin import diagnostic
from hegi_memory.errors import PermanentError
from hegi_memory.jobs import heartbeat
from hegi_memory.memory import bytecopy
from support import homes
from support.homes import TOKEN, changed, contents, profile
from support.world import BOT, GROUP, PROFESSOR

CLAIM = "Releases go out on Tuesdays."


@pytest.fixture
def used(world):
    profile(world.home.root)
    world.remember(CLAIM)
    world.propose("초고는 Zotero에 정리한다.")
    world.stop()
    return world


def tamper(world, *statements):
    with closing(sqlite3.connect(world.home.state)) as conn, conn:
        for statement in statements:
            conn.execute(statement)


def in_another_process(path, query):
    code = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1])\n"
    code += "print(c.execute(sys.argv[2]).fetchone()[0]); c.close()"
    return subprocess.check_output(
        [sys.executable, "-S", "-c", code, path, query], text=True
    ).strip()


def test_it_counts_the_queues_and_leaves_the_home_byte_identical(used):
    used.reply("remember", drain=False)
    before = contents(used.home.root)

    done = used.hegi("run-once", "--diagnostic", "--json")

    assert (done.status, done.json["schema"], done.json["problems"]) == (0, "current", [])
    assert done.json["queues"]["proposals"] == {"committed": 1, "pending": 1}
    assert done.json["queues"]["inbox"] == {"reply": 1}
    assert changed(used.home.root, before) == []
    assert "Nothing was written" in done.err


def test_it_sees_rows_in_the_log_of_a_killed_worker_and_leaves_that_log_alone(used):
    conn = sqlite3.connect(used.home.state, isolation_level=None)
    conn.execute("UPDATE proposals SET state = 'rejected' WHERE state = 'pending'")
    homes.leave_log_behind(used.home.state, conn)
    before = contents(used.home.root)

    found = used.hegi("run-once", "--diagnostic", "--json").json

    assert found["queues"]["proposals"] == {"committed": 1, "rejected": 1}
    assert changed(used.home.root, before) == []


@pytest.mark.skipif(not hasattr(os, "O_NOATIME"), reason="this system has no O_NOATIME")
def test_it_does_not_even_move_the_access_time(used):
    os.utime(used.home.state, (0, time.time()))
    assert used.hegi("run-once", "--diagnostic").status == 0
    assert used.home.state.stat().st_atime == 0


def test_a_worker_that_has_ended_is_not_taken_for_alive():
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as worker:
        assert psutil.pid_exists(worker.pid)
        worker.communicate(b"\n")
    assert not psutil.pid_exists(worker.pid)


def test_it_creates_nothing_in_a_home_that_was_never_used(world, tmp_path):
    done = world.hegi("run-once", "--diagnostic", "--json", "--runtime-home", tmp_path / "none")
    assert (done.status, done.json["schema"], (tmp_path / "none").exists()) == (0, "empty", False)


def test_it_loads_no_pipeline_model_store_or_channel(used):
    code = "import sys; from hegi_memory.cli.main import main\n"
    code += "main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "run-once", "--diagnostic", "--json"]
    done = subprocess.run(
        [*command, "--runtime-home", used.home.root], capture_output=True, text=True
    )

    loaded = done.stdout.splitlines()[-1].split()
    parts = ("app", "runtime", "stores", "channels", "analysis", "report", "util.log")
    assert "hegi_memory.admin.diagnostic" in loaded
    assert not {"telegram", "httpx", *(f"hegi_memory.{part}" for part in parts)} & set(loaded)


@pytest.mark.parametrize(
    "command", [["run-once", "--diagnostic"], ["export-diagnostics"], ["doctor"]]
)
@pytest.mark.parametrize("name", ["state.db", "hegi/state.db"])
def test_a_writer_in_the_same_process_keeps_its_locks_and_its_log(used, command, name):
    path = used.home.root / name
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("CREATE TABLE probe AS SELECT 1 AS n")

        used.hegi(*command)
        assert in_another_process(path, "SELECT count(*) FROM probe") == "1"
        writer.execute("INSERT INTO probe VALUES (2)")

        assert path.with_name("state.db-wal").exists()
        assert in_another_process(path, "SELECT count(*) FROM probe") == "2"


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "newer release"),
        ("UPDATE alembic_version SET version_num = '0001'", "migrate --apply"),
        ("UPDATE ledger SET approved_by = '1'", "ledger entry 1 was altered"),
        ("UPDATE proposals SET state = 'committed'", "not in the ledger"),
        ("DELETE FROM approvals", "have no approval"),
        ("DELETE FROM reports", "point at a row that is gone"),
        ("UPDATE job_steps SET state = 'intent'", "unsettled effect"),
        ("DROP TABLE marks", "no such table: marks"),
    ],
)
def test_damage_is_found(used, damage, told):
    tamper(used, damage)

    done = used.hegi("run-once", "--diagnostic")

    assert done.status == 1
    assert told in done.out


def test_an_approval_that_lost_its_job_is_found(used):
    tamper(used, "UPDATE approvals SET outcome = NULL", "DELETE FROM jobs")
    assert "no job to finish them" in used.hegi("run-once", "--diagnostic").out


def test_corrupt_files_and_a_wrong_configuration_are_all_told(used):
    for path in (used.home.state, used.home.inbox):
        path.write_bytes(b"junk" * 2000)
    used.configure(memory={"auto_commit": True})

    problems = used.hegi("run-once", "--diagnostic", "--json").json["problems"]

    assert len(problems) == 3
    assert "auto_commit" in problems[0]


@pytest.mark.parametrize(("worker", "status"), [(True, 0), (False, 1)])
def test_a_write_meanwhile_is_a_failure_only_when_no_worker_runs(used, monkeypatch, worker, status):
    if worker:
        heartbeat.beat(used.home, running=True)
    monkeypatch.setattr(diagnostic, "_inspect_inbox", lambda *_: used.home.log.write_text("more"))

    assert used.hegi("run-once", "--diagnostic").status == status


def test_a_copy_that_a_writer_moved_under_is_made_again(tmp_path, monkeypatch):
    source, copies = tmp_path / "a.db", tmp_path / "copies"
    copies.mkdir()
    source.write_bytes(b"before")
    (tmp_path / "a.db-wal").write_bytes(b"log")
    read = bytecopy._read

    def checkpoint_after_the_first_read(path, copy=None):
        digest = read(path, copy)
        source.write_bytes(b"after")
        (tmp_path / "a.db-wal").unlink(missing_ok=True)
        return digest

    monkeypatch.setattr(bytecopy, "_read", checkpoint_after_the_first_read)
    bytecopy.copy_database(source, copies)

    assert {path.name: path.read_bytes() for path in copies.iterdir()} == {"a.db": b"after"}


def test_the_export_is_private_and_holds_no_token_id_path_or_text(used, tmp_path):
    used.configure(analysis={"base_url": "https://user:hunter2@models.invalid/v1"})
    used.chat.faults.append(PermanentError(f"{TOKEN} may not post `{CLAIM}` in {GROUP}"))
    used.propose("The cluster is booked on Fridays.")
    output = tmp_path / "report.json"

    assert used.hegi("export-diagnostics", "--output", output).status == 0

    text = output.read_text()
    private = (TOKEN, BOT, GROUP[1:], PROFESSOR, "Tuesdays", "Zotero", "hunter2", str(tmp_path))
    assert [secret for secret in private if secret in text] == []
    assert homes.mode(output) == 0o600
    assert json.loads(text)["queues"]["jobs"]["dead"] == 1
    assert json.loads(text)["configuration"]["telegram"]["chat_id"] == "(set)"


def test_the_export_goes_into_the_home_by_default_whatever_is_broken(used):
    used.home.config.write_text(f"telegram: {{chat_id: '{GROUP} {CLAIM}'}}")
    used.home.state.write_bytes(b"junk" * 2000)

    assert used.hegi("export-diagnostics").status == 0

    text = (used.home.data / "diagnostics.json").read_text()
    assert (json.loads(text)["problems"], json.loads(text)["configuration"]) == (2, None)
    assert GROUP not in text


def test_the_export_overwrites_no_other_kind_of_file(used):
    before = contents(used.home.root)

    done = used.hegi("export-diagnostics", "--output", used.home.state)

    assert (done.status, changed(used.home.root, before)) == (2, [])
