import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from hegi_memory.db import migrate
from hegi_memory.hermes import activation
from hegi_memory.jobs import heartbeat
from hegi_memory.takeover import commands, migration
from hegi_memory.util.locks import FileLock
from support.homes import changed, contents, profile
from support.legacy import OldHegi
from support.world import World

CLAIM = "초고는 Zotero에 정리한다."


class Installation:
    """HEGI with its plugin folder, its running service and one report."""

    def __init__(self, folder, capsys):
        self.world, self._capsys = World(folder), capsys
        self.home, self.root = self.world.home, self.world.home.root
        profile(self.root, plugins=["notes", "hegi-telegram"])
        self.plugin = self.root / "plugins" / "예전 HEGI"
        self.plugin.mkdir(parents=True)
        (self.plugin / "plugin.yaml").write_text("name: hegi-telegram\n")
        (self.plugin / "__init__.py").write_text("def register(ctx): ...\n")
        self.unit = folder.with_name("unit")
        self.unit.mkdir()
        for state in ("active", "enabled"):
            (self.unit / state).touch()
        self.old = OldHegi(self.home)
        self.parts = self.old.meeting("first", CLAIM)

    def run(self, script, *args):
        self.world.stop()
        status = commands.main([Path(script).name, *map(str, args)])
        self.said = "".join(self._capsys.readouterr())
        return status

    def take_over(self, *flags):
        """Keeps the rollback command that it prints."""
        where = ("--runtime-home", self.root, "--hermes-python", sys.executable)
        status = self.run("migrate-existing-install.sh", *where, *flags)
        if "To roll back" in self.said:
            self.rollback = shlex.split(self.said.split("To roll back")[1].splitlines()[0])
            self.backup = Path(self.rollback[self.rollback.index("--backup-dir") + 1])
        return status

    def approve(self):
        self.world.drain()
        self.world.reply("기억해", self.parts[3])
        assert self.world.kept() == [CLAIM]

    def enabled(self):
        names = ("notes", "hegi-telegram", "hegi-memory")
        plugins = [name for name in names if activation.is_enabled(self.root, name)]
        return plugins, sorted(path.name for path in self.unit.iterdir())


HEGI = (["notes", "hegi-telegram"], ["active", "enabled"])
OURS = (["notes", "hegi-memory"], [])


@pytest.fixture
def site(tmp_path, capsys, monkeypatch):
    made = Installation(tmp_path / "우리 연구실's 100% $HOME" / "헤르메스 집", capsys)
    monkeypatch.setenv("HEGI_TEST_UNIT", str(made.unit))
    monkeypatch.setattr(migration, "_PATIENCE", 0)
    yield made
    made.world.close()


def test_both_dry_runs_show_the_plan_and_leave_the_home_identical(site):
    before = contents(site.root)
    assert site.take_over("--dry-run") == 0
    assert (changed(site.root, before), site.enabled()) == ([], HEGI)
    assert all(str(part) in site.said for part in (site.plugin, site.backup, "running, enabled"))

    site.take_over("--apply")
    before = contents(site.root)
    dry = [word.replace("--apply", "--dry-run") for word in site.rollback]
    assert site.run(*dry, "--restore-db") == 0
    assert (changed(site.root, before), site.enabled()) == ([], OURS)


def test_the_module_runs_as_the_scripts_start_it(site):
    site.world.stop()
    module = [sys.executable, "-m", commands.__name__, "migrate-existing-install.sh"]
    where = ["--runtime-home", site.root, "--hermes-python", sys.executable]

    done = subprocess.run([*module, *where], capture_output=True, encoding="utf-8")

    assert (done.returncode, done.stderr) == (0, "") and "meetings: 1" in done.stdout


def test_migrate_use_and_roll_back_by_the_printed_command(site):
    world, tables = site.world, site.old.tables()
    config, plugin = site.home.config.read_bytes(), contents(site.plugin)

    assert (site.take_over("--apply"), site.enabled()) == (0, OURS)
    manifest = json.loads((site.backup / "manifest.json").read_text())
    assert (manifest["format"], manifest["service"]["active"]) == (1, True)
    assert {"config.yaml", "state.db", "plugin/plugin.yaml"} <= set(manifest["files"])

    site.approve()
    world.configure(lessons={"digest_hours": 12})
    (site.plugin / "__init__.py").unlink()

    assert (site.run(*site.rollback), site.enabled()) == (0, HEGI)
    assert (site.home.config.read_bytes(), contents(site.plugin)) == (config, plugin)
    assert site.old.tables() == tables

    site.old.meeting("second", "Releases go out on Tuesdays.")
    assert (site.take_over("--apply"), site.enabled()) == (0, OURS)
    assert (world.states(), world.kept()) == (["committed", "pending"], [CLAIM])


def test_restore_db_puts_the_old_database_back_and_saves_the_new_one(site):
    tables = site.old.tables()
    site.take_over("--apply")
    site.approve()

    assert site.run(*site.rollback, "--restore-db") == 0

    assert (migrate.inspect(site.home.state), site.old.tables()) == ("older", tables)
    (saved,) = site.home.backups.glob("rollback-*/state.db")
    assert migrate.inspect(saved) == "current"


def test_a_purge_reaches_the_backup_and_a_rollback_still_accepts_it(site):
    site.take_over("--apply")
    site.approve()
    site.world.configure(memory={"terminal_approval": True})

    assert site.world.hegi("forget", site.world.memories()[0].id, "--purge").status == 0

    assert b"Zotero" not in (site.backup / "state.db").read_bytes()
    assert (site.run(*site.rollback), site.enabled()) == (0, HEGI)


def test_a_backup_with_any_file_changed_missing_or_added_is_refused(site):
    site.take_over("--apply")
    files = {path: path.read_bytes() for path in site.backup.rglob("*") if path.is_file()}
    assert len(files) == 7

    def is_refused():
        before = contents(site.root)
        status = site.run(*site.rollback, "--restore-db")
        return (status, changed(site.root, before), site.enabled()) == (1, [], OURS)

    for path, whole in files.items():
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        assert is_refused() and path.name in site.said
        path.unlink()
        assert is_refused() and path.name in site.said
        path.write_bytes(whole)
    (site.backup / "plugin" / "extra.py").touch()
    assert is_refused()


def test_the_old_service_is_not_enabled_beside_a_living_worker(site):
    site.take_over("--apply")
    with FileLock(site.home.lock):
        before = contents(site.root)
        assert (site.run(*site.rollback), changed(site.root, before)) == (1, [])

    heartbeat.beat(site.home, running=True, in_gateway=True)
    assert (site.run(*site.rollback), site.enabled()) == (1, OURS)
    assert "hermes gateway stop" in site.said

    assert site.run(*site.rollback[:-1]) == 0
    assert site.enabled() == (HEGI[0], [])


def test_a_backup_of_another_home_or_of_a_plain_migration_is_refused(site, tmp_path):
    site.take_over("--apply")
    (plain,) = site.home.backups.glob("migrate-*")

    assert site.run(*site.rollback, "--runtime-home", tmp_path) == 2
    assert site.run(*site.rollback, "--backup-dir", plain) == 2
    assert site.enabled() == OURS


def test_a_repeat_keeps_the_backup_that_holds_hegi(site):
    site.take_over("--apply")
    first, before = site.rollback, contents(site.root)

    assert site.take_over("--apply") == 0

    assert (site.rollback, changed(site.root, before)) == (first, [])


def test_a_kept_service_keeps_its_database_until_it_is_stopped(site):
    with FileLock(site.home.lock):
        assert site.take_over("--apply", "--keep-old-service") == 0

    assert (site.enabled(), migrate.inspect(site.home.state)) == ((OURS[0], HEGI[1]), "older")
    assert "--enable-old-service" not in site.rollback
    assert "disable --now hegi.service" in site.said
    assert "hermes hegi migrate --apply" in site.said


def test_if_the_service_cannot_be_stopped_hegi_stays_in_charge(site):
    (site.unit / "refuses").touch()

    assert site.take_over("--apply") == 1

    assert "Access denied" in site.said
    assert (site.enabled()[0], migrate.inspect(site.home.state)) == (HEGI[0], "older")


@pytest.mark.parametrize(
    ("name", "text"),
    [("hegi/config.yaml", "memory: {auto_commit: true}"), ("config.yaml", "plugins: [")],
)
def test_a_wrong_file_stops_it_before_anything_is_changed(site, name, text):
    (site.root / name).write_text(text)
    before = contents(site.root)

    assert (site.take_over("--apply"), changed(site.root, before)) == (2, [])
    assert str(site.root / name) in site.said
