import re
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import inspect

from hegi_memory import daemon
from hegi_memory.db import migrate
from hegi_memory.db.database import Database
from hegi_memory.db.inbox import Inbox
from hegi_memory.db.schema import metadata
from hegi_memory.hermes.host import Host
from hegi_memory.jobs import heartbeat
from hegi_memory.memory import saved_homes
from hegi_memory.takeover import migration
from hegi_memory.util.locks import FileLock
from support import crash, homes
from support.homes import changed, contents
from support.legacy import OldHegi
from support.loopback import eventually

CLAIM = "Releases go out on Tuesdays."


@pytest.fixture
def old(world):
    made = OldHegi(world.home)
    made.parts = made.meeting("first", CLAIM)
    return made


def built(path, make):
    with closing(Database(path)) as db, db.write() as conn:
        make(conn)
        conn.exec_driver_sql("DROP TABLE IF EXISTS alembic_version")
        seen = inspect(conn)
        aspects = (
            *(seen.get_columns, seen.get_foreign_keys),
            *(seen.get_unique_constraints, seen.get_check_constraints),
        )
        tables = {
            name: {repr(part) for aspect in aspects for part in aspect(name)}
            | {repr(seen.get_pk_constraint(name))}
            for name in seen.get_table_names()
        }
        # The inspector leaves out triggers, an index's expression and AUTOINCREMENT.
        query = "SELECT name, type, sql FROM sqlite_master WHERE sql IS NOT NULL"
        return tables, {
            name: "AUTOINCREMENT" in sql if kind == "table" else re.sub(r"\s+", " ", sql).strip()
            for name, kind, sql in conn.exec_driver_sql(query)
        }


def rows(path):
    with closing(sqlite3.connect(path)) as conn:
        return list(conn.iterdump())


@contextmanager
def gateway_worker(home):
    worker = daemon.Daemon(home, Host(in_gateway=True), threading.Event())
    thread = threading.Thread(target=worker.run)
    thread.start()
    try:
        yield
    finally:
        worker.stop.set()
        thread.join()


def test_the_migrations_produce_the_declared_tables(tmp_path):
    tables, others = built(tmp_path / "migrated.db", migrate.upgrade)

    assert (tables, others) == built(tmp_path / "declared.db", metadata.create_all)
    assert set(tables) == set(metadata.tables)


@pytest.mark.parametrize("revision", [migrate.revisions()[0], migrate.revisions()[-2]])
def test_an_earlier_release_is_backed_up_and_upgraded_with_its_rows(world, revision):
    with closing(Database(world.home.state)) as db, db.write() as conn:
        migrate.upgrade(conn, revision)
        conn.exec_driver_sql("INSERT INTO marks VALUES ('kept', '[1]')")
    before = rows(world.home.state)
    refused = world.hegi("proposals")
    assert (refused.status, "hegi migrate --apply" in refused.err) == (1, True)

    assert world.hegi("migrate", "--apply", "--json").json["applied"]

    (folder,) = world.home.backups.iterdir()
    assert set(saved_homes.verify(folder)["files"]) == {"config.yaml", "state.db"}
    assert (homes.mode(folder), homes.mode(folder / "state.db")) == (0o700, 0o600)
    assert rows(folder / "state.db") == before
    assert [row for row in rows(world.home.state) if "'kept'" in row]
    assert world.remember(CLAIM)


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_dry_run_tells_what_would_come_over_and_leaves_the_home_identical(world, old, flags):
    before = contents(world.home.root)

    done = world.hegi("migrate", "--json", *flags)

    assert (done.json["needed"], done.json["applied"]) == (True, False)
    assert done.json["carried"]["meetings"] == 1
    assert changed(world.home.root, before) == []


def test_a_repeat_changes_no_byte_and_makes_no_second_backup(world, old):
    world.hegi("migrate", "--apply")
    before = contents(world.home.root)

    again = world.hegi("migrate", "--apply")

    assert (again.status, changed(world.home.root, before)) == (0, [])
    assert "needs no migration" in again.out


def test_a_home_with_no_state_needs_nothing_and_gets_nothing(world):
    before = contents(world.home.root)
    assert (world.hegi("migrate", "--apply").status, changed(world.home.root, before)) == (0, [])


def test_killed_at_any_point_it_is_all_or_nothing_and_a_repeat_finishes_it(world, old, tmp_path):
    old.approval("first", "processing")
    pristine, before = (
        shutil.copytree(world.home.data, tmp_path / "pristine"),
        rows(world.home.state),
    )
    points = crash.work(world, job=migration.apply)
    # The first passing of the others is the rehearsal, on a copy.
    real = [point for point in points if point[1] == 2 or point[0] == "migrate.backup.before"]
    assert len(real) == 4

    for point in real:
        shutil.rmtree(world.home.data)
        shutil.copytree(pristine, world.home.data)
        crash.work(world, point, job=migration.apply)
        assert (rows(world.home.state) == before) == (point[0] != "migrate.commit.after")

        assert world.hegi("migrate", "--apply").status == 0

        assert (world.states(), len(world.jobs("dead"))) == (["stopped"], 1), point
        assert all(saved_homes.verify(folder) for folder in world.home.backups.iterdir())
        world.stop()


@pytest.mark.parametrize("command", [["migrate"], ["migrate", "--apply"], ["run-once", "--send"]])
def test_a_database_from_a_newer_release_is_refused_untouched(world, command):
    with closing(sqlite3.connect(world.home.state)) as conn:
        conn.execute("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    before = contents(world.home.root)

    done = world.hegi(*command)

    assert (done.status, changed(world.home.root, before)) == (1, [])
    assert f"{world.home.state} is from a newer release" in done.err


def test_a_corrupt_database_is_named_and_left_as_it_is(world):
    world.home.state.write_bytes(b"junk" * 2000)
    before = contents(world.home.root)

    done = world.hegi("migrate", "--apply")

    assert (done.status, changed(world.home.root, before)) == (1, [])
    assert str(world.home.state) in done.err


def test_it_refuses_while_another_worker_holds_the_home(world, old, monkeypatch):
    monkeypatch.setattr(migration, "_PATIENCE", 0)
    with FileLock(world.home.lock):
        before = contents(world.home.root)
        done = world.hegi("migrate", "--apply")

    assert (done.status, changed(world.home.root, before)) == (1, [])


def test_the_worker_waits_for_the_migration_while_the_hook_accepts(world, old, monkeypatch):
    monkeypatch.setattr(daemon, "_RESTART_SECONDS", 0.1)
    before = rows(world.home.state)
    with gateway_worker(world.home):
        eventually(lambda: "migrate --apply" in heartbeat.read(world.home)["detail"], "the advice")

        assert world.hear(world.message("기억해", old.parts[3]))["action"] == "skip"
        with closing(Inbox(world.home.inbox)) as inbox:
            assert len(inbox.letters()) == 1
        assert (rows(world.home.state), world.chat.posted) == (before, [])

        assert world.hegi("migrate", "--apply").status == 0
        eventually(lambda: world.chat.texts(CLAIM), "the receipt")

    assert (world.kept(), len(world.ledger())) == ([CLAIM], 1)
