import os
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from hegi_memory.cli.invocation import Invocation
from hegi_memory.config import load_config
from hegi_memory.hermes import activation
from hegi_memory.home import Home
from support import homes
from support.forests import Forest
from support.hermes_db import GROUP, HermesDb
from support.homes import TOKEN, changed, contents, profile
from support.world import PROFESSOR, STUDENT

OTHER_GROUP = "-1001000000777"


@pytest.fixture
def new(world):
    return homes.unconfigured(world)


@pytest.fixture
def root(new):
    return new.home.root


def test_it_finds_the_group_the_approver_and_the_agents_in_that_group(new, root):
    profile(root)
    critic = profile(root / "profiles" / "critic")
    profile(root / "profiles" / "coder", token=None)
    before = contents(root)

    done = new.hegi("setup", "--apply", "--project", "조류 연구")

    config = load_config(new.home)
    assert (done.status, config.telegram.chat_id, config.conversations.approvers) == (
        0,
        GROUP,
        (PROFESSOR,),
    )
    assert [(agent.name, agent.db_path) for agent in config.agents] == [
        ("default", root / "state.db"),
        ("critic", critic / "state.db"),
    ]
    assert config.memory.default_project == "조류 연구"
    assert changed(root, before) == ["hegi", "hegi/config.yaml"]
    assert (homes.mode(new.home.data), homes.mode(new.home.config)) == (0o700, 0o600)
    assert "hermes plugins enable hegi-memory" in done.out


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--all-profiles"], ["--json"]])
def test_a_dry_run_writes_nothing_and_shows_no_whole_id(new, root, flags):
    profile(root)
    profile(root / "profiles" / "critic")
    before = contents(root)

    done = new.hegi("setup", *flags)

    assert (done.status, changed(root, before)) == (0, [])
    assert "***0001" in done.out
    assert not [secret for secret in (GROUP[1:], PROFESSOR, TOKEN) if secret in done.out + done.err]


def test_a_dry_run_reads_the_log_of_a_killed_gateway_and_leaves_it_alone(new, root):
    profile(root, groups=())
    db = HermesDb(root / "state.db")
    db.hear(("Seo", PROFESSOR), "Hello.")
    homes.leave_log_behind(db.path, db.conn)
    (root / "state.db-shm").write_bytes(bytes(32768))
    before = contents(root)

    assert new.hegi("setup", "--json").json["group"] == "***0001"
    assert changed(root, before) == []


@pytest.mark.parametrize("users", [f"{PROFESSOR},{STUDENT}", "*", "", "@professor"])
def test_it_never_guesses_who_may_approve(new, root, users):
    profile(root, users=users)

    done = new.hegi("setup", "--apply")

    assert (done.status, new.home.data.exists()) == (2, False)
    assert "--professor-user-id" in done.err
    assert PROFESSOR not in done.err


@pytest.mark.parametrize(
    ("name", "line"),
    [
        (".env", f"GATEWAY_ALLOWED_USERS={STUDENT}"),
        ("config.yaml", f"platforms: {{telegram: {{allow_from: [{STUDENT}]}}}}"),
    ],
)
def test_allowlists_that_name_different_people_choose_nobody(new, root, name, line):
    profile(root)
    with (root / name).open("a") as file:
        file.write(f"\n{line}\n")

    done = new.hegi("setup", "--apply")

    assert (done.status, done.err.count("***"), new.home.data.exists()) == (2, 2, False)


@pytest.mark.parametrize("name", ["TELEGRAM_BOT_TOKN", "TELEGRAM_TOKEN", "telegram_bot_token"])
def test_a_misspelt_token_name_is_not_taken_for_no_telegram(new, root, name):
    profile(root)
    (root / ".env").write_text(f"A=1\n\n{name}={TOKEN}\n")

    done = new.hegi("setup", "--apply")

    assert (done.status, new.home.data.exists()) == (2, False)
    assert f"line 3: Hermes does not read {name}; did you mean TELEGRAM_BOT_TOKEN?" in done.err


def test_several_groups_are_listed_and_one_is_chosen_by_its_last_digits(new, root):
    profile(root, groups=(GROUP, OTHER_GROUP))

    asked = new.hegi("setup", "--apply")
    assert (asked.status, new.home.data.exists()) == (2, False)
    assert all(part in asked.err for part in ("--chat-id", "***0001", "***0777", "Lab 7"))

    assert new.hegi("setup", "--apply", "--chat-id", "0777").status == 0
    assert load_config(new.home).telegram.chat_id == OTHER_GROUP


def test_groups_on_any_platform_are_offered_and_added_by_name(new, root):
    profile(root, groups=(GROUP, OTHER_GROUP))
    with (root / ".env").open("a") as env:
        env.write(
            "\nDISCORD_ALLOWED_USERS=4455\nSLACK_ALLOWED_USERS=U1,U2\nEMAIL_ALLOWED_USERS=a@b"
        )
    db = HermesDb(root / "state.db")
    ops = db.session("ops", "discord", chat_id="1180", chat_type="group", display_name="#Ops")
    db.answer("Hello.", session=ops)
    db.close()

    assert "#Ops" in new.hegi("setup", "--apply", "--chat-id", "0001").err
    assert new.hegi("setup", "--apply", "--group", "#ops").status == 0
    assert new.hegi("setup", "--apply", "--group", "#dev").status == 2
    assert list(load_config(new.home).conversations.by_chat) == [GROUP, "discord:1180"]

    assert "no minutes" not in new.hegi("setup", "--apply", "--group", "all").err
    known = load_config(new.home).conversations
    assert list(known.by_chat) == [GROUP, "discord:1180", OTHER_GROUP]
    assert known.approvers == (PROFESSOR, "discord:4455")


def test_flags_name_a_group_that_no_agent_has_heard_and_several_approvers(new, root):
    profile(root, users="*")

    flags = ["--professor-user-id", f"{PROFESSOR}, {STUDENT}", "--professor-user-id", "55555"]
    assert new.hegi("setup", "--apply", "--chat-id", "-42", *flags).status == 0

    config = load_config(new.home)
    assert (config.telegram.chat_id, config.conversations.approvers) == (
        "-42",
        (PROFESSOR, STUDENT, "55555"),
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--chat-id", "999"], "no known group"),
        (["--professor-user-id", "@seo"], "numeric Telegram user id"),
        (["--professor-user-id", " "], "--professor-user-id"),
        (["--no-telegram", "--chat-id", GROUP], "does not go with"),
        (["--curator-env", "nowhere.env"], "does not set TELEGRAM_BOT_TOKEN"),
        (["--hermes-root", "nowhere"], "is not a folder"),
        (["--join", "nowhere"], "run setup there first"),
    ],
)
def test_a_wrong_flag_is_named_and_nothing_is_written(new, root, flags, cause):
    profile(root)

    done = new.hegi("setup", "--apply", *flags)

    assert (done.status, new.home.data.exists()) == (2, False)
    assert cause in done.err


def test_several_bots_and_none_in_this_home_is_a_question(new, root):
    profile(root, token=None)
    analyst = profile(root / "profiles" / "analyst")
    profile(root / "profiles" / "critic")

    assert "--curator-env" in new.hegi("setup", "--apply").err
    assert new.hegi("setup", "--apply", "--curator-env", analyst / ".env").status == 0
    assert load_config(new.home).telegram.curator_env == analyst / ".env"


def test_one_agent_and_no_telegram_is_a_valid_set_up(new, root):
    profile(root, token=None, plugins=["hegi-memory"])

    assert new.hegi("setup", "--apply").status == 0

    assert load_config(new.home).terminal_may_approve
    assert new.hegi("doctor").status == 0


def test_a_second_run_keeps_comments_and_other_keys_and_backs_up_only_a_change(new, root):
    profile(root)
    new.home.data.mkdir()
    old = "# 우리 연구실\nepisode:\n  quiet_minutes: 3  # short\n".encode("cp949")
    new.home.config.write_bytes(old)

    first = new.hegi("setup", "--apply", "--json").json
    second = new.hegi("setup", "--apply", "--json").json

    (backup,) = new.home.data.glob("*.bak")
    assert (first["backup"], second["backup"]) == (str(backup), None)
    assert (backup.read_bytes(), homes.mode(backup)) == (old, 0o600)
    assert new.home.config.read_text("utf-8").startswith(old.decode("cp949"))
    assert load_config(new.home).conversations.approvers == (PROFESSOR,)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_an_env_file_from_a_windows_editor_gives_the_same_settings(new, root, encoding):
    profile(root, token=None)
    lines = [
        f'export TELEGRAM_BOT_TOKEN="{TOKEN}"  # 봇',
        f"TELEGRAM_ALLOWED_USERS = '{PROFESSOR}, '",
        f"TELEGRAM_HOME_CHANNEL={GROUP} ",
    ]
    (root / ".env").write_bytes("\r\n".join(lines).encode(encoding))

    assert new.hegi("setup", "--apply").status == 0

    config = load_config(new.home)
    assert (config.telegram.chat_id, config.conversations.approvers) == (GROUP, (PROFESSOR,))


@pytest.mark.parametrize("line", ['{}="{}', "{}: {}", "set {}={}", '$env:{}="{}"', "{}＝{}"])
def test_a_mistyped_token_line_is_placed_and_not_taken_for_no_telegram(new, root, line):
    profile(root)
    (root / ".env").write_text(f"# 봇\n\n{line.format('TELEGRAM_BOT_TOKEN', TOKEN)}\n", "utf-8")

    done = new.hegi("setup", "--apply")

    assert (done.status, new.home.data.exists(), TOKEN in done.err) == (2, False, False)
    assert f"{root / '.env'}, line 3: TELEGRAM_BOT_TOKEN" in done.err


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("```yaml\nenabled: true\n```\n", "```"),
        ("enabled: true\nlanguage:\xa0ko\nv3: {}", "no-break"),
    ],
)
def test_pasted_settings_that_cannot_be_read_get_the_likely_fix(world, text, fix):
    world.home.config.write_text(text, "utf-8")
    assert fix in world.hegi("setup").err


def test_a_new_approver_replaces_the_old_one(world):
    profile(world.home.root)

    world.hegi("setup", "--apply", "--professor-user-id", STUDENT)

    assert load_config(world.home).conversations.approvers == (STUDENT,)


def test_a_broken_file_is_not_overwritten(world):
    world.home.config.write_text("telegram: [")

    done = world.hegi("setup", "--apply")

    assert (done.status, world.home.config.read_text()) == (2, "telegram: [")


def test_a_corrupt_database_is_named_and_the_rest_is_found(new, root):
    profile(root)
    (profile(root / "profiles" / "critic") / "state.db").write_bytes(b"junk" * 100)

    done = new.hegi("setup", "--apply")

    assert (done.status, load_config(new.home).telegram.chat_id) == (0, GROUP)
    assert f"{Path('critic/state.db')}: not a SQLite database" in done.err


def test_a_profile_joins_the_curator_and_cannot_be_joined_in_turn(world):
    root = profile(world.home.root)
    critic, coder = (profile(root / "profiles" / name) for name in ("critic", "coder"))
    before = contents(root)

    assert world.hegi("setup", "--runtime-home", critic, "--join", root, "--apply").status == 0
    chained = world.hegi("setup", "--runtime-home", coder, "--join", critic, "--apply")
    itself = world.hegi("setup", "--join", root, "--apply")

    assert (chained.status, itself.status) == (2, 2)
    assert load_config(Home(critic)).recall.home == root
    assert changed(root, before) == ["profiles/critic/hegi", "profiles/critic/hegi/config.yaml"]


def test_a_curator_may_name_the_profile_instead_and_stays_the_curator(world):
    root = profile(world.home.root)
    critic = profile(root / "profiles" / "critic")
    before = contents(root)

    assert [world.hegi("setup", "--join", critic, "--apply").status for _ in range(2)] == [0, 0]

    assert load_config(Home(critic)).recall.home == root
    assert changed(root, before) == ["profiles/critic/hegi", "profiles/critic/hegi/config.yaml"]


@pytest.mark.parametrize("store", ["forest-cli", "mcp"])
def test_a_forest_that_the_user_runs_is_adopted_only_by_flag_and_checked_unchanged(
    new, root, store, tmp_path, monkeypatch
):
    forest = Forest(tmp_path / "theirs")
    profile(root, mcp_servers=forest.mcp_servers() if store == "mcp" else {})
    monkeypatch.setenv("MEMORY_FOREST_ROOT", str(forest.root))
    monkeypatch.setenv("MEMORY_FOREST_QUEUE_ROOT", str(forest.queue))
    monkeypatch.setenv("PATH", str(forest.folder / "bin"), prepend=os.pathsep)
    before = contents(forest.root)

    def verdicts():
        checks = new.hegi("doctor", "--json").json["checks"]
        return [check["status"] for check in checks if check["name"] == "store"]

    assert f"--forest {forest.root}" in new.hegi("setup", "--apply").err
    memory = load_config(new.home).memory
    assert (memory.store, memory.approval.forest_root) == ("embedded", None)
    assert "is not a Memory Forest" in new.hegi("setup", "--apply", "--forest", tmp_path).err

    assert new.hegi("setup", "--apply", "--forest", forest.root).status == 0

    memory = load_config(new.home).memory
    assert (memory.store, memory.approval.forest_root) == (store, forest.root)
    assert (verdicts(), changed(forest.root, before)) == (["ok"], [])
    Path(forest.command).unlink()
    assert verdicts() == ["fail"]


def test_all_profiles_enables_and_joins_each_but_one_with_a_store_of_its_own(world):
    root = profile(world.home.root)
    critic = profile(root / "profiles" / "critic", plugins=["notes"])
    own = profile(root / "profiles" / "own")
    (own / "hegi").mkdir()
    (own / "hegi" / "config.yaml").write_text("enabled: true\n")
    folder = root / "plugins" / "hegi-memory"
    folder.mkdir(parents=True)
    untouched = contents(own)

    done = world.hegi("setup", "--all-profiles", "--apply")

    assert load_config(Home(critic)).recall.home == root
    assert activation.is_enabled(root, "hegi-memory")
    settings = (critic / "config.yaml").read_text()
    assert yaml.safe_load(settings)["plugins"]["enabled"] == ["notes", "hegi-memory"]
    assert settings.startswith("# Mine.")
    assert (critic / "plugins" / "hegi-memory").resolve() == folder
    assert "Left profile own alone" in done.err
    assert changed(own, untouched) == []

    settled = contents(root)
    world.hegi("setup", "--all-profiles", "--apply")
    assert changed(root, settled) == []


def test_uninstall_disables_the_plugin_and_keeps_every_file(world):
    root = profile(world.home.root, plugins=["notes", "hegi-memory"])
    world.remember("Releases go out on Tuesdays.")
    world.stop()
    before = contents(world.home.data)

    assert world.hegi("uninstall").status == 2
    assert activation.is_enabled(root, "hegi-memory")
    assert world.hegi("uninstall", "--keep-data").status == 0

    assert not activation.is_enabled(root, "hegi-memory")
    assert activation.is_enabled(root, "notes")
    assert changed(world.home.data, before) == []


@pytest.fixture
def two_people(root):
    profile(root, users=f"{PROFESSOR},{STUDENT},800009999,900009999", groups=(GROUP, OTHER_GROUP))
    with closing(HermesDb(root / "state.db")) as db:
        db.hear(("Minjun", STUDENT), "안녕하세요, 오늘 세미나는 몇 시인가요?")
        db.hear(("Minjun", STUDENT), "자료는 미리 올려 두겠습니다.")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        *[(given, PROFESSOR) for given in ("0001", "***0001", "seo yuna", PROFESSOR)],
        *[(given, None) for given in ("9999", "4242", "***42424", "Nobody")],
    ],
)
def test_an_approver_is_resolved_from_a_name_or_suffix_or_refused(new, two_people, given, meant):
    done = new.hegi("setup", "--apply", "--chat-id", GROUP, "--professor-user-id", given)

    assert done.status == (0 if meant else 2)
    assert load_config(new.home).conversations.approvers == ((meant,) if meant else ())


def test_at_a_terminal_it_asks_saves_and_sends_one_message(new, two_people, usual_api, monkeypatch):
    monkeypatch.setattr(Invocation, "interactive", True)
    assert new.hegi("setup", typed="1 2\n1\nn\n").status == 0
    assert (new.home.data.exists(), usual_api.sent) == (False, [])

    done = new.hegi("setup", typed="7\n1, 2\n1\ny\n")

    known = load_config(new.home).conversations
    assert (list(known.by_chat), known.approvers) == ([GROUP, OTHER_GROUP], (PROFESSOR,))
    assert all(words in done.out for words in ("***0002  Minjun", "no number 7", "Then minutes"))
    (sent,) = usual_api.sent
    assert str(sent["chat"]["id"]) == GROUP and "10분" in sent["text"]


@pytest.mark.parametrize("groups", ["all", "Lab 1, Lab 7", f"{GROUP} 2", "Lab 1, Lab 9\n,\n1 2"])
def test_a_wrong_answer_is_asked_for_again_and_names_will_do(new, two_people, monkeypatch, groups):
    monkeypatch.setattr(Invocation, "interactive", True)

    done = new.hegi("setup", typed=f"{groups}\nSeo Yun\nSeo Yuna\ny\n")

    known = load_config(new.home).conversations
    assert (list(known.by_chat), known.approvers) == ([GROUP, OTHER_GROUP], (PROFESSOR,))
    assert "`Seo Yun` fits nobody" in done.out and "pressed Start" in done.out


def test_a_person_who_stops_is_told_only_that(new, two_people, monkeypatch):
    monkeypatch.setattr(Invocation, "interactive", True)

    done = new.hegi("setup", typed="\n")

    assert (done.status, done.err) == (2, "hegi: stopped, and nothing was written\n")
    assert not new.home.data.exists()


def test_a_script_sends_its_message_once_and_a_failure_is_told(new, root, usual_api):
    profile(root)
    runs = [new.hegi("setup", flag, "--json") for flag in ("--dry-run", "--apply", "--apply")]
    assert ([run.json["sent"] for run in runs], len(usual_api.sent)) == ([False, True, False], 1)

    done = new.hegi("setup", "--apply", "--chat-id", "-42")

    assert done.status == 0 and "was not sent" in done.err
