"""`config.yaml` and `.env`, as people save them."""

import os
import threading
import unicodedata
from dataclasses import astuple

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hegi_memory import limits
from hegi_memory.config import Config, load_config
from hegi_memory.config.loader import parse_config
from hegi_memory.errors import ConfigError
from hegi_memory.home import Home
from hegi_memory.util.envfile import read_env

FILE = """\
# 연구실 설정
enabled: true
timezone: Asia/Seoul
telegram:
  chat_id: "-1001000000001"
agents:
  - {name: 분석가, db_path: ~/my agents/state.db}
memory:
  professor_user_ids: ["700000001"]
  default_project: 개화 연구
"""


@pytest.fixture
def load(tmp_path):
    home = Home(tmp_path)
    home.data.mkdir()

    def load(content):
        home.config.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(home)

    return load


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "cp949": lambda text: text.encode("cp949"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("saved", SAVED_AS)
def test_however_it_was_saved_it_reads_the_same(load, saved):
    assert load(SAVED_AS[saved](FILE)) == load(FILE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"-1001000000001"', "-1001000000001"),
        ('["700000001"]', "[700000001]"),
        ('["700000001"]', "700000001"),
        ('["700000001"]', "' 700000001 '"),
        ("  - {name", "  {name"),
        ("enabled: true", "enabled: Yes"),
        ("enabled: true", "episode: {quiet_minutes: 10.00}"),
        ("memory:", "memory:\n  search_tool: ''\n  approval: {forest_cli: ''}"),
        ("enabled: true", "---\nenabled: true\nepisode:"),
    ],
)
def test_other_ways_to_write_a_value_mean_the_same(load, old, new):
    assert load(FILE.replace(old, new)) == load(FILE)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("telegram:\n  chatid: -5", ["line 2", "telegram.chatid", "did you mean `chat_id`"]),
        ("quiet_minutes: 5", ["line 1", "episode.quiet_minutes"]),
        ("enabled: true\nenabled: false", ["line 2", "enabled"]),
        ("memory:\n\tstore: mcp", ["line 2", "tab"]),
        ("memory:\n  professor_user_ids: ['@yuna']", ["line 2", "professor_user_ids"]),
        ("timezone: Seoul", ["line 1", "Asia/Seoul"]),
        ("episode: {quiet_minutes: -1}", ["episode.quiet_minutes"]),
        ("episode: {quiet_minutes: yes}", ["episode.quiet_minutes", "a number"]),
        ("telegram: {chat_id: 1001000000001}", ["telegram.chat_id", "minus sign"]),
        ("memory: {default_project: no}", ["default_project", "quotes"]),
        ("", ["no settings"]),
        ("a: " + "[" * 500 + "]" * 500, [str(limits.YAML_DEPTH)]),
        ("#" * (limits.YAML_BYTES + 1), ["limit"]),
        (
            "a0: &a0 [1,1,1,1,1,1,1,1,1]\n"
            + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)),
            [f"{limits.YAML_NODES:,}"],
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_file_is_named_with_the_place_and_the_fix(load, content, said):
    with pytest.raises(ConfigError) as caught:
        load(content)

    assert [part for part in ("config.yaml", *said) if part not in str(caught.value)] == []


@pytest.mark.parametrize(
    "key",
    [
        *("auto_commit", "auto_draft", "require_professor_approval"),
        *("approval.allow_autonomous_commit", "approval.require_reply_or_meeting_id"),
        *("approval.require_fresh_search", "approval.require_draft_validation"),
        *("approval.require_post_commit_validation", "approval.require_audit"),
        *("approval.require_index", "approval.require_backup"),
    ],
)
def test_a_safety_key_takes_only_its_safe_value(load, key):
    def file(value):
        for name in reversed(f"memory.{key}".split(".")):
            value = {name: value}
        return yaml.safe_dump(value)

    safe = "require" in key
    assert load(file(safe)) == Config()
    with pytest.raises(ConfigError, match=f"memory.{key}"):
        load(file(not safe))


@pytest.mark.parametrize("name", ["1.10", "2.5", "010", "2026-01-01"])
def test_a_name_that_looks_like_a_number_or_a_date_stays_as_typed(load, name):
    assert load(f"memory: {{default_project: {name}}}").memory.default_project == name


def test_the_terminal_may_approve_only_until_telegram_is_configured(load):
    assert load("enabled: true").terminal_may_approve
    assert not load(FILE).terminal_may_approve
    assert load(FILE + "  terminal_approval: true\n").terminal_may_approve


def test_any_bytes_give_a_configuration_or_a_clear_error(load):
    words = [b"memory:", b"telegram:", b"agents:", b"\n", b"  ", b"- ", b"[", b"]", b"{", b"}"]
    words += [b"chat_id: ", b"1", b"&a ", b"*a", b"!!binary ", b"<<: ", b"? ", b"2026-13-45", b"~"]

    @given(st.binary(max_size=40) | st.lists(st.sampled_from(words)).map(b"".join))
    def check(content):
        try:
            assert isinstance(load(content), Config)
        except ConfigError as error:
            assert "config.yaml" in str(error)

    check()


def test_an_env_file_may_refer_to_its_own_variables(tmp_path):
    (tmp_path / ".env").write_text("BOT=a:b\nKEY=${BOT}\n")

    assert read_env(tmp_path / ".env")["KEY"] == "a:b"


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("line", ["KEY=a:b", 'export KEY="a:b"', "KEY = 'a:b'  # 토큰"])
def test_an_env_file_reads_the_same_however_it_was_saved(tmp_path, saved, line):
    (tmp_path / ".env").write_bytes(SAVED_AS[saved](f"{line}\n# 설명\n"))

    assert read_env(tmp_path / ".env") == {"KEY": "a:b"}


def test_an_env_file_may_be_a_secret_managers_pipe(tmp_path):
    os.mkfifo(path := tmp_path / ".env")
    threading.Thread(target=path.write_text, args=["KEY=a:b\n"], daemon=True).start()

    assert read_env(path) == {"KEY": "a:b"}


def test_each_group_has_its_own_settings_or_the_usual_ones(tmp_path):
    groups = [
        {"chat_id": -2, "project": "dementia", "approvers": 21, "members": "22, Slack:U2"},
        {"platform": "Discord", "chat_id": 118, "language": "ko", "timezone": "Asia/Seoul"},
        {"platform": "matrix", "chat_id": "!r:x.org", "approvers": ["@a:x.org", "telegram:11"]},
        {"chat_id": -1, "members": [12]},
    ]
    memory = {"professor_user_ids": [11, "discord:44"], "default_project": "lab"}
    values = {"telegram": {"chat_id": -1}, "groups": groups, "memory": memory, "language": "en"}
    config = parse_config(values, Home(tmp_path))

    assert [astuple(one) for one in config.conversations.groups] == [
        (("-1",), ("11", "discord:44"), ("12",), "lab", "en", ""),
        (("-2",), ("21",), ("22", "slack:U2"), "dementia", "en", ""),
        (("discord:118",), ("11", "discord:44"), (), "lab", "ko", "Asia/Seoul"),
        (("matrix:!r:x.org",), ("matrix:@a:x.org", "11"), (), "lab", "en", ""),
    ]
    again = parse_config(config.model_dump(mode="json", by_alias=True), Home(tmp_path))
    assert again.conversations == config.conversations


def test_an_approver_on_any_platform_turns_terminal_approval_off(tmp_path):
    config = parse_config({"memory": {"professor_user_ids": "discord:44"}}, Home(tmp_path))

    assert (config.terminal_may_approve, config.uses_telegram) == (False, False)


@pytest.mark.parametrize(
    ("groups", "said"),
    [
        ([{"chat_id": -2}, {"chat_id": "-2"}], "`groups` must list each group once"),
        ([{"project": "x"}], "`groups.0.chat_id` is missing"),
        ([{"chat_id": "C024"}], "`groups.0.chat_id` must be Telegram's numeric id"),
        ([{"chat_id": -2, "approvers": "@kim"}], "`groups.0.approvers.0` must be a numeric"),
        ([{"chat_id": -2, "members": "slack:"}], "`groups.0.members.0` must be one id"),
    ],
)
def test_a_wrong_group_is_named(tmp_path, groups, said):
    with pytest.raises(ConfigError, match=said):
        parse_config({"groups": groups}, Home(tmp_path))
