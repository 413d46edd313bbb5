"""`hegi fleet` and `hegi govern`."""

import os
import time

import pytest
import yaml

from support import fleets, homes

DAY = 86400
GATED = {"write_approval": True}


def profile(world, name="critic", **settings):
    return fleets.configure(world.home.root / "profiles" / name, **settings)


def fleet(world):
    result = world.hegi("fleet", "--json")
    assert result.status == 0, result.err
    return {found["name"]: found for found in result.json["profiles"]}


def codes(found):
    assert all(finding["fix"] for finding in found["findings"])
    return [finding["code"] for finding in found["findings"]]


def test_every_profile_is_measured_and_nothing_is_changed(world):
    made = fleets.generate(world.home.root, most_skill_files=26, messages=700)
    fleets.stage(made["critic"], action="add", content="A note.")
    before = homes.contents(world.home.root)

    found = fleet(world)

    assert list(found) == fleets.NAMES
    for place, (name, home) in enumerate(made.items()):
        files = [path for path in (home / "skills").rglob("*") if path.is_file()]
        memory = sum(path.stat().st_size for path in (home / "memories").iterdir())
        expected = {
            "skill_files": 26 - 2 * place,
            "skill_bytes": sum(path.stat().st_size for path in files),
            "memory_bytes": memory,
            "state_bytes": (home / "state.db").stat().st_size,
            "messages": round(100 * (13 - place) / 13),
            "staged": int(name == "critic"),
            "posture": "open",
        }
        assert {key: found[name][key] for key in expected} == expected
        assert found[name]["skills_to_memory"] == round(expected["skill_bytes"] / memory, 1)
        assert "over_budget" in codes(found[name])
    assert f"{found['default']['budget_used']:.0%}" in world.hegi("fleet").out
    assert homes.changed(world.home.root, before) == []


def test_the_budget_is_in_characters_against_the_profiles_own_limit(world):
    fleets.remember(
        profile(world, memory={"user_char_limit": 100}), "가" * 47, "나" * 45, file="USER.md"
    )

    found = fleet(world)["critic"]

    assert (found["budget_used"], found["memory_bytes"]) == (0.95, 280)
    assert codes(found) == ["nearly_full", "ungoverned"]


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("config.yaml", b"memory: [unclosed", "config_unreadable"),
        ("state.db", b"not a database" * 20, "state_unreadable"),
        ("memories/MEMORY.md", b"\x80\x81\xfe" * 9, "memory_unreadable"),
        ("memories/USER.md", "\ufeffA note.".encode(), "memory_format"),
        ("skills", b"a file", "skills_unreadable"),
        ("pending/memory/0000000a.json", b"{", "staged_unreadable"),
    ],
)
def test_a_broken_profile_is_a_finding_and_the_others_are_still_measured(
    world, name, content, code
):
    path = profile(world) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    fleets.remember(profile(world, "tutor"), "A note.")

    found = fleet(world)

    assert code in codes(found["critic"])
    assert found["tutor"]["memory_bytes"] == 7


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("config.yaml", "config_unreadable"),
        ("state.db", "state_unreadable"),
        ("memories/MEMORY.md", "memory_unreadable"),
        ("pending/memory/0000000a.json", "staged_unreadable"),
    ],
)
def test_a_pipe_in_place_of_a_file_is_a_finding_and_is_not_waited_for(world, name, code):
    path = profile(world) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    os.mkfifo(path)

    assert code in codes(fleet(world)["critic"])


def test_a_linked_skill_counts_once_and_the_archive_not_at_all(world, tmp_path):
    home = profile(world)
    fleets.skill(home, "own")
    fleets.skill(home, "old", folder=".archive")
    (home / "skills" / "linked").symlink_to(fleets.skill(tmp_path, "linked").parent)
    (home / "skills" / "own" / "loop").symlink_to(home / "skills")

    assert fleet(world)["critic"]["skill_files"] == 2


def test_the_worker_takes_a_snapshot_a_week_and_the_change_shows(world):
    home = profile(world)
    world.clock.now -= 15 * DAY
    for days, size in ((0, 220), (1, 330), (6, 440), (1, 550)):
        world.clock.now += days * DAY
        fleets.remember(home, "x" * size)
        world.run_once()

    snapshots = world.hegi("fleet", "--json").json["snapshots"]

    assert [taken["profiles"]["critic"]["memory_bytes"] for taken in snapshots] == [220, 440]
    assert "memory +110 B, budget +5%" in world.hegi("fleet").out


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"memory": {"user_profile_enabled": False}}, "USER.md is switched off"),
        ({"display": {"memory_notifications": "off"}}, "review still writes"),
        ({"display": {"memory_notifications": False}}, "review still writes"),
        ({"memory": GATED}, "skill writes are not"),
        ({"skills": GATED}, "memory writes are not"),
        ({"memory": {"memory_enabled": False, "user_profile_enabled": False}}, "the curator"),
        ({"memory": {**GATED, "provider": "honcho"}, "skills": GATED}, "past both gates"),
    ],
)
def test_doctor_warns_of_a_half_way_posture(world, settings, warning):
    world.without_telegram()
    profile(world, **settings)

    checks = world.hegi("doctor", "--json").json["checks"]

    (found,) = [check for check in checks if check["name"] == "posture"]
    assert found["status"] == "warn" and found["fix"]
    assert found["detail"].startswith("critic: ") and warning in found["detail"]


def test_staged_writes_are_a_finding_until_a_worker_drains_that_profile(world):
    fleets.stage(profile(world, memory=GATED, skills=GATED), action="add", content="A note.")
    assert codes(fleet(world)["critic"]) == ["staged_undrained"]

    world.configure(profiles="all")
    assert codes(fleet(world)["critic"]) == []

    fleets.stage(world.home.root / "profiles/critic", at=time.time() - 8 * DAY, action="add")
    assert codes(fleet(world)["critic"]) == ["staged_overdue"]


def test_learning_into_a_folder_that_others_load_is_a_finding(world):
    learner = profile(world, memory=GATED, skills=GATED)
    fleets.skill(learner, "review")
    profile(world, "tutor", memory=GATED, skills={**GATED, "external_dirs": [f"{learner}/skills"]})

    found = fleet(world)

    assert (codes(found["critic"]), codes(found["tutor"])) == (["shared_skills"], [])
    assert "tutor also loads" in found["critic"]["findings"][0]["detail"]


@pytest.mark.parametrize("posture", ["off", "governed"])
def test_govern_sets_a_posture_only_with_apply_and_keeps_comments_and_a_backup(world, posture):
    path = profile(world) / "config.yaml"
    path.write_text("# Mine.\nmemory:\n  memory_enabled: false  # for now\nmodel: {default: a}\n")
    before = homes.contents(world.home.root)

    assert "would set" in world.hegi("govern", "--posture", posture).out
    assert homes.changed(world.home.root, before) == []
    result = world.hegi("govern", "--posture", posture, "--apply", "--json")

    assert [found["posture"] for found in result.json["profiles"]] == [posture, posture]
    assert [codes(found) for found in fleet(world).values()] == [[], []]
    assert all(words in path.read_text() for words in ("# Mine.", "# for now", "{default: a}"))
    (backup,) = path.parent.glob("config.yaml.*.bak")
    assert backup.read_bytes() == before["profiles/critic/config.yaml"][1]
    settled = homes.contents(world.home.root)
    assert world.hegi("govern", "--posture", posture, "--apply").status == 0
    assert homes.changed(world.home.root, settled) == []


def test_going_from_off_to_governed_says_what_stays_off(world):
    world.hegi("govern", "--posture", "off", "--apply")

    result = world.hegi("govern", "--posture", "governed", "--apply")

    assert "default: governed" in result.out and "off: review, curator" in result.out


def test_a_profile_that_cannot_be_set_whole_is_left_alone(world, tmp_path, monkeypatch):
    broken = profile(world) / "config.yaml"
    broken.write_text("memory: [unclosed")

    result = world.hegi("govern", "--posture", "off", "--apply")
    assert (result.status, broken.read_text()) == (1, "memory: [unclosed")
    assert "config.yaml, line" in result.err and fleet(world)["default"]["posture"] == "off"

    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"memory": {"write_approval": False}}))
    monkeypatch.setenv("HERMES_MANAGED_DIR", str(tmp_path))
    before = homes.contents(world.home.root)
    result = world.hegi("govern", "default", "--posture", "governed", "--apply")
    assert (result.status, homes.changed(world.home.root, before)) == (1, [])
    assert "pins `memory.write_approval`" in result.err


@pytest.mark.parametrize(
    ("words", "cause"), [(["--apply"], "needs --posture"), (["nobody"], "no profile `nobody`")]
)
def test_govern_names_wrong_usage(world, words, cause):
    result = world.hegi("govern", *words)

    assert result.status == 2 and cause in result.err


def test_one_profiles_loop_of_links_is_no_finding_against_another(world):
    (profile(world) / "skills").symlink_to("skills")

    assert codes(fleet(world)["default"]) == ["ungoverned"]


def test_a_mistyped_home_does_not_pass_for_an_empty_profile(world, tmp_path):
    (found,) = world.hegi("fleet", "--json", "--runtime-home", tmp_path / "typo").json["profiles"]

    assert codes(found) == ["home_unreadable"]
