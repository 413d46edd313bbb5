import json
import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from hegi_memory.admin.doctor import examine
from hegi_memory.errors import PermanentError
from hegi_memory.hermes import dependencies
from hegi_memory.hermes.host import Host
from hegi_memory.jobs import heartbeat
from hegi_memory.util import mounts
from support.bot_api import UNAUTHORIZED
from support.hermes_db import HermesDb
from support.homes import TOKEN, changed, contents, profile
from support.world import GROUP, PROFESSOR, STUDENT

ENABLED = ["hegi-memory"]
NEWER = ("0.25.0", "0.0.0")


def context(**changes):
    calls = ("register_hook", "register_cli_command", "register_tool", "dispatch_tool")
    offered = dict.fromkeys(calls, print) | {"llm": SimpleNamespace(complete=print)}
    return SimpleNamespace(**offered | changes)


@pytest.fixture
def well(world, monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 51, 3))
    monkeypatch.setattr(mounts, "mounted", dict)
    monkeypatch.delenv("TELEGRAM_BOT_TOKEN", raising=False)
    profile(world.home.root, plugins=ENABLED)
    world.home.config.chmod(0o600)
    world.drain()
    world.stop()
    heartbeat.beat(world.home, running=True, in_gateway=True)
    return world


def ailments(world, ctx=None):
    checks = examine(world.home, Host(ctx or context()))
    assert all(check.fix for check in checks if check.status != "ok")
    return {check.name: check for check in checks if check.status != "ok"}


def only(world, name, status, ctx=None):
    found = ailments(world, ctx)
    assert {name: check.status for name, check in found.items()} == {name: status}
    return found[name]


def test_a_sound_home_passes_unchanged_and_no_secret_is_shown(well):
    before = contents(well.home.root)

    done = well.hegi("doctor", "--json")

    assert ailments(well) == {}
    assert (done.status, done.json["ok"], changed(well.home.root, before)) == (0, True, [])
    assert {tuple(check) for check in done.json["checks"]} == {("name", "status", "detail", "fix")}
    assert not [secret for secret in (TOKEN, GROUP, PROFESSOR) if secret in done.out + done.err]


def test_an_empty_home_is_told_to_run_setup_there_and_stays_empty(world, tmp_path):
    empty = tmp_path / "빈 집"

    done = world.hegi("doctor", "--json", "--runtime-home", empty)

    (failure,) = [check for check in done.json["checks"] if check["status"] == "fail"]
    assert shlex.split(failure["fix"]) == [f"HERMES_HOME={empty}", "hegi", "setup", "--apply"]
    assert (done.status, done.json["ok"], empty.exists()) == (1, False, False)


@pytest.mark.parametrize(
    ("version", "status"),
    [("0.18.0", "fail"), ("0.25.0", "warn"), ("0.0.0", "warn"), (None, "warn")],
)
def test_an_unsupported_hermes_is_named(well, monkeypatch, version, status):
    real = dependencies.version_of
    monkeypatch.setattr(
        dependencies, "version_of", lambda name: version if name == "hermes-agent" else real(name)
    )
    assert ("newer than any" in only(well, "hermes", status).detail) == (version in NEWER)


def test_a_newer_hermes_is_never_told_to_use_pip(well, monkeypatch):
    real, told = dependencies.version_of, {"hermes-agent": "0.25.0", "alembic": None}
    monkeypatch.setattr(dependencies, "version_of", lambda name: told.get(name, real(name)))
    fix = ailments(well)["dependencies"].fix
    assert "hermes plugins install" in fix and "pip" not in fix


def test_a_missing_plugin_call_is_named(well):
    found = only(well, "plugin_api", "fail", context(dispatch_tool=None, llm=None))
    assert found.detail == "Hermes lacks dispatch_tool, llm.complete"


def test_a_missing_library_is_asked_for_at_the_version_that_hermes_pins(well, monkeypatch):
    real = dependencies.version_of
    lacking = {"python-telegram-bot": None, "alembic": "1.0"}
    monkeypatch.setattr(dependencies, "version_of", lambda name: lacking.get(name, real(name)))

    command = shlex.split(only(well, "dependencies", "fail").fix)

    assert sys.executable in command
    assert command[-2:] == ["alembic<2,>=1.13", "python-telegram-bot==22.6"]


def test_setup_and_doctor_load_without_the_libraries_that_hermes_lacks(well):
    code = """if True:
        import sys
        sys.modules.update(dict.fromkeys("sqlalchemy alembic pluggy structlog telegram".split()))
        from hegi_memory.cli.main import main
        sys.exit(main(["setup", "--apply"]) or main(["doctor"]))
    """
    env = os.environ | {"HERMES_HOME": str(well.home.root)}

    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
    assert "not checked without sqlalchemy" in done.stdout


def test_the_semantic_extra_is_asked_for_only_once_it_is_turned_on(well, monkeypatch):
    real = dependencies.version_of
    monkeypatch.setattr(dependencies, "version_of", lambda n: None if n == "numpy" else real(n))
    assert ailments(well) == {}

    well.configure(search={"semantic": True})

    assert "numpy" in only(well, "dependencies", "fail").fix


def test_a_wrong_configuration_is_placed_and_the_rest_is_still_checked(well):
    well.home.config.write_text("enabled: true\nepisod: {}\n")
    (well.home.root / "config.yaml").write_text("plugins: {enabled: []}\n")

    found = ailments(well)

    assert set(found) == {"configuration", "plugin"}
    assert "line 2" in found["configuration"].detail
    assert "hermes plugins enable hegi-memory" in found["plugin"].fix


def test_a_gateway_without_a_worker_is_told_to_restart(well):
    well.home.heartbeat.unlink()
    (well.home.root / "gateway.pid").write_text(json.dumps({"pid": os.getpid()}))
    assert only(well, "worker", "fail").fix.endswith("hermes gateway restart")

    well.configure(enabled=False)
    assert "restart" not in ailments(well)["worker"].fix


def test_with_no_gateway_the_fix_is_a_cron_line(well):
    well.home.heartbeat.unlink()
    only(well, "worker", "warn")

    os.utime(well.home.state, (0, 0))
    fix = only(well, "worker", "fail").fix

    assert f"*/5 * * * * HERMES_HOME={well.home.root} " in fix
    program, *words = shlex.split(fix.partition("cron: ")[2])[6:]
    assert (os.path.basename(program), words) == ("hermes", ["hegi", "run-once", "--send"])


@pytest.mark.parametrize("line", ["", "TELEGRAM_BOT_TOKEN=paste-it-here", "TELEGRAM_X: 1"])
def test_a_missing_or_malformed_token_fails(well, line):
    (well.home.root / ".env").write_text(line)
    only(well, "token", "fail")


def test_an_approver_whom_hermes_ignores_fails(well):
    profile(well.home.root, plugins=ENABLED, users=STUDENT)
    assert "TELEGRAM_ALLOWED_USERS" in only(well, "approvers", "fail").fix


def test_an_approver_whom_the_bot_cannot_reach_privately_is_a_warning(well):
    with closing(sqlite3.connect(well.home.hermes_state)) as conn, conn:
        conn.execute("DELETE FROM sessions WHERE chat_type = 'dm'")
    assert "no private chat" in only(well, "private_chat", "warn").detail

    well.propose("I write in the mornings.", chat=PROFESSOR)
    assert ailments(well) == {}

    well.chat.faults.append(PermanentError("the bot was blocked"))
    well.propose("I read in the evenings.", chat=PROFESSOR)
    assert "could not be sent" in ailments(well)["private_chat"].detail


def test_a_group_whose_talk_no_agent_stores_is_a_warning_until_one_observes_it(well):
    quiet = {"require_mention": True}
    profile(well.home.root, plugins=ENABLED, telegram=quiet)
    safe, _, opening = only(well, "group", "warn").fix.partition("group_allowed_chats")
    assert "require_mention: false" in safe and "every member" in opening

    observing = {"observe_unmentioned_group_messages": True, "group_allowed_chats": [int(GROUP)]}
    profile(well.home.root, plugins=ENABLED, telegram=quiet | observing)
    assert "every member" in only(well, "group", "warn").detail

    profile(well.home.root, plugins=ENABLED, telegram=quiet | observing | {"allow_from": ["7"]})
    only(well, "approvers", "fail")

    trusted = {"allow_from": [PROFESSOR]}
    profile(well.home.root, plugins=ENABLED, telegram=quiet | observing | trusted)
    assert ailments(well) == {}


def test_an_allowlist_that_drops_members_of_the_group_is_named(well, usual_api):
    usual_api.members = 3
    assert "everyone but ***0001" in only(well, "allowlist", "warn").detail

    profile(well.home.root, plugins=ENABLED, users=f"{PROFESSOR},{STUDENT}")
    assert ailments(well) == {}

    well.configure(groups=[{"chat_id": GROUP, "members": ["700000077"]}])
    assert "***0077" in only(well, "allowlist", "warn").detail


def test_privacy_mode_is_asked_of_telegram(well, usual_api):
    usual_api.bot.privacy_mode = True
    assert "/setprivacy" in only(well, "privacy_mode", "warn").fix

    usual_api.fail(UNAUTHORIZED, "getMe")
    found = ailments(well)["privacy_mode"]
    assert "not checked" in found.detail and TOKEN not in found.detail
    assert usual_api.sent == []


@pytest.mark.parametrize(
    ("setting", "words"),
    [({"ignored_threads": [7, 9]}, "topic 7, topic 9"), ({"allowed_topics": "4"}, "topic but 4")],
)
def test_topics_that_no_agent_hears_are_named(well, setting, words):
    profile(well.home.root, plugins=ENABLED, telegram=setting)
    assert words in only(well, "topics", "warn").detail


def test_a_platform_with_conversations_and_no_operator_is_named(well):
    with closing(HermesDb(well.home.hermes_state)) as db:
        for user in ("41", "42"):
            db.session(f"d{user}", "discord", chat_id=f"9{user}", chat_type="dm", user_id=user)
    assert "discord:ID" in only(well, "operators", "warn").fix

    well.configure(memory={"professor_user_ids": [PROFESSOR, "discord:41"]})
    assert ailments(well) == {}


def test_each_unreadable_source_is_named(well, tmp_path):
    (tmp_path / "junk.db").write_bytes(b"junk" * 100)
    paths = [well.home.hermes_state, tmp_path / "gone.db", tmp_path / "junk.db", well.home.state]
    well.configure(agents=[{"name": str(n), "db_path": path} for n, path in enumerate(paths)])

    checks = [check for check in examine(well.home, Host()) if check.name == "sources"]

    assert [check.status for check in checks] == ["ok", "fail", "fail", "fail"]
    assert all(str(path) in check.detail for path, check in zip(paths, checks, strict=True))


@pytest.mark.parametrize(
    ("revision", "fix"), [("0001", "hegi migrate --apply"), ("9999", "Upgrade")]
)
def test_a_schema_of_another_release_fails(well, revision, fix):
    with closing(sqlite3.connect(well.home.state)) as conn, conn:
        conn.execute("UPDATE alembic_version SET version_num = ?", (revision,))
    assert fix in only(well, "schema", "fail").fix


def test_a_corrupt_state_fails(well):
    well.home.state.write_bytes(b"junk" * 100)
    assert "restore" in only(well, "schema", "fail").fix


def test_files_that_others_can_read_get_a_chmod(well):
    well.home.config.chmod(0o644)
    assert shlex.split(only(well, "modes", "warn").fix) == ["chmod", "go=", str(well.home.config)]


def test_a_missing_nas_warns_and_an_archive_that_cannot_be_made_fails(well, tmp_path):
    well.configure(archive={"nas_root": tmp_path / "nas"})
    only(well, "paths", "warn")

    well.configure(archive={"nas_root": None, "local_spool": well.home.config / "archive"})
    only(well, "paths", "fail")


@pytest.mark.parametrize(
    ("kind", "where"), [("nfs4", "network"), ("fuse.sshfs", "network"), ("9p", "WSL")]
)
def test_a_home_on_a_remote_drive_is_a_warning(well, kind, where):
    mounts.mounted = lambda: {Path("/"): "ext4", well.home.root: kind}
    assert where in only(well, "drive", "warn").detail


@pytest.mark.parametrize(("version", "status"), [((3, 31, 1), "fail"), ((3, 45, 0), "warn")])
def test_an_old_sqlite_is_named(well, monkeypatch, version, status):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    only(well, "sqlite", status)


def test_the_old_service_and_the_old_plugin_compete(well, monkeypatch, tmp_path):
    monkeypatch.setenv("HEGI_TEST_UNIT", str(tmp_path))
    (tmp_path / "enabled").touch()
    profile(well.home.root, plugins=[*ENABLED, "hegi-telegram"])

    found = ailments(well)

    assert found["old_service"].fix == "systemctl --user disable --now hegi.service"
    assert found["old_plugin"].fix.endswith("hermes plugins disable hegi-telegram")


def test_a_model_override_that_hermes_refuses_fails(well):
    well.configure(analysis={"engine": "hermes", "model": "other"})
    assert "allow_model_override" in only(well, "engine", "fail").fix


def test_profiles_that_do_not_recall_are_named_until_they_are_joined(well):
    critic = profile(well.home.root / "profiles" / "critic")
    profile(well.home.root / "profiles" / "coder")
    assert only(well, "profiles", "warn").detail.endswith(": coder, critic")

    well.hegi("setup", "--all-profiles", "--apply")

    assert ailments(well) == {}
    assert well.hegi("doctor", "--runtime-home", critic).status == 0
    well.home.config.unlink()
    assert well.hegi("doctor", "--runtime-home", critic).status == 1


def test_a_half_governed_profile_is_a_warning(well):
    profile(well.home.root, plugins=ENABLED, memory={"write_approval": True})
    assert "hegi govern" in only(well, "posture", "warn").fix


def test_a_check_that_breaks_hides_no_other(well, monkeypatch):
    monkeypatch.setattr("hegi_memory.admin.doctor._file_system", lambda path: 1 / 0)
    only(well, "drive", "fail")
