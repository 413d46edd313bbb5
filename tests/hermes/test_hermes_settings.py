import json
import os
import subprocess
import sys

import pytest
import yaml

from hegi_memory.errors import ConfigError, InputError
from hegi_memory.hermes import profiles, settings


def write(home, text):
    (home / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())


def test_profiles_are_the_root_and_the_folders_that_hermes_would_list(tmp_path):
    for name in ("critic", "analyst", ".trash", "Has Space", "default"):
        (tmp_path / "profiles" / name).mkdir(parents=True)
    (tmp_path / "profiles" / "notes").write_text("")
    (tmp_path / "profiles" / "alias").symlink_to(tmp_path / "profiles" / "critic")
    critic = tmp_path / "profiles" / "critic"

    def names(key):
        return [profile.name for profile in profiles.selected(critic, key)]

    assert names("all") == ["default", "analyst", "critic"]
    assert names(()) == ["critic"]
    assert names(["Analyst", "default", "analyst"]) == ["analyst", "default"]
    with pytest.raises(ConfigError, match="no profile `critc`; it has: default, analyst, critic"):
        names(["critc"])


def test_values_resolve_as_the_installed_hermes_resolves_them(tmp_path, monkeypatch):
    pytest.importorskip("hermes_constants")
    managed = tmp_path / "managed"
    managed.mkdir()
    write(managed, "skills: {write_approval: true}\ncurator:\n")
    write(
        tmp_path,
        "\ufeffmemory: {memory_char_limit: 9}\r\ncurator: {enabled: no}\r\n"
        "skills: {write_approval: false, creation_nudge_interval: 010}\r\n"
        "memory:\r\n  write_approval: ${GATE}\r\n  memory_enabled: ${UNSET_HERE}\r\n",
    )
    monkeypatch.setenv("HERMES_MANAGED_DIR", str(managed))
    monkeypatch.setenv("GATE", "On")
    ask = "import json, hermes_cli.config as c; print(json.dumps(c.load_config(), default=str))"
    environment = {**os.environ, "HERMES_HOME": str(tmp_path)}
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", ask], env=environment))

    ours = settings.read(tmp_path)

    for section in ("memory", "skills", "curator"):
        assert ours.data[section] == {key: theirs[section][key] for key in ours.data[section]}
    assert ours.limit("memory") == theirs["memory"]["memory_char_limit"] == 2200
    assert ours.is_gated("memory") and ours.is_gated("skills") and ours.is_on("memory")
    assert ours.is_managed("skills.write_approval") and not ours.is_managed("memory.write_approval")


def test_a_profiles_own_env_file_wins_over_this_process(tmp_path, monkeypatch):
    write(tmp_path, "memory: {write_approval: '${GATE}'}")
    (tmp_path / ".env").write_text("GATE=off\n")
    monkeypatch.setenv("GATE", "on")
    assert not settings.read(tmp_path).is_gated("memory")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "a:\n  b: true\n"),
        ("# only a note", "# only a note\na:\n  b: true\n"),
        ("---\n", "---\na:\n  b: true\n"),
        ("{}\n", "{a: {b: true}}\n"),
        ("a:\n    b: 1   # why\nz: ~\n", "a:\n    b: true   # why\nz: ~\n"),
        ("a:\n   c: off\n\n# next\nz: 010\n", "a:\n   c: off\n   b: true\n\n# next\nz: 010\n"),
        ("\ufeffa:  # 메모\r\nz: 1\r\n", "\ufeffa:  # 메모\r\n  b: true\r\nz: 1\r\n"),
        ("a: {c: 1}  # flow\n", "a: {c: 1, b: true}  # flow\n"),
        ("a:\n  c: |\n    text\nz: 1\n", "a:\n  c: |\n    text\n  b: true\nz: 1\n"),
        ("a:\n  b: no\na:\n  b: no\n", "a:\n  b: no\na:\n  b: true\n"),
        ("x: &x {c: 1}\na: *x\n", "x: &x {c: 1}\na: {c: 1, b: true}\n"),
        ("a:\n  b: yes\n", "a:\n  b: yes\n"),
        ("a:\n  b:\n", "a:\n  b: true\n"),
    ],
)
def test_setting_a_key_changes_nothing_else(tmp_path, before, after):
    write(tmp_path, before)
    assert settings.rewrite(tmp_path, {"a.b": True}).after == after


def test_list_items_that_stay_keep_their_comments(tmp_path):
    write(tmp_path, "plugins:\n  enabled:\n  - one  # mine\n  - two\n  disabled:\n    - three\n")
    change = {"plugins.enabled": ["one", "three"], "plugins.disabled": []}
    after = settings.rewrite(tmp_path, change).after
    assert after == "plugins:\n  enabled:\n  - one  # mine\n  - three\n  disabled: []\n"


def test_applying_keeps_a_backup_the_mode_and_a_link(tmp_path):
    real = tmp_path / "dotfiles.yaml"
    real.write_text("a: 1\n")
    real.chmod(0o640)
    (tmp_path / "config.yaml").symlink_to(real)

    first = settings.rewrite(tmp_path, {"a": 2}).apply()
    second = settings.rewrite(tmp_path, {"a": 3}).apply()

    assert (first.read_text(), second.read_text()) == ("a: 1\n", "a: 2\n")
    assert yaml.safe_load(real.read_text()) == {"a": 3}
    assert real.stat().st_mode & 0o777 == 0o640
    assert settings.rewrite(tmp_path, {"a": 3}).apply() is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: &x\n  b: 1\nz: *x\n", "without changing other keys"),
        ("a:\n\tb: 1\n", "line 2"),
        ("- a\n", "key: value"),
        ("a: &x [*x]\n", "50,000 values"),
        ("a: " + "[" * 5000, "32 levels"),
        ("a: 한글\n".encode("cp949"), "UTF-8"),
        ("a: 1\n".encode("utf-16"), "UTF-8"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_edited_safely_is_refused_with_the_cause(tmp_path, text, cause):
    write(tmp_path, text)
    with pytest.raises(InputError, match=cause):
        settings.rewrite(tmp_path, {"a.b": True})
