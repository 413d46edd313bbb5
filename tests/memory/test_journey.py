"""`hegi journey`, `edit` and `forget`."""

import json
import time

import pytest

from support import fleets, homes
from support.agent import Agent
from support.world import GROUP, PROFESSOR

DAY = 86400


@pytest.fixture
def home(world):
    world.without_telegram()
    return world.home.root


def journey(world, *words):
    result = world.hegi("journey", *words, "--json")
    assert result.status == 0, result.err
    return result.json


def id_of(world, words):
    return next(item["id"] for item in journey(world) if words in item["text"])


def test_the_timeline_has_every_memory_and_learned_skill_with_the_curators_record(world):
    home, now = world.home.root, time.time()
    world.clock.now -= DAY
    world.remember("The seminar is on Tuesday.")
    fleets.remember(home / "profiles" / "critic", "Use metres.")
    for name, folder in (("deploy", ""), ("plot", "art"), ("fax", ".archive"), ("stock", "")):
        fleets.skill(home, name, folder=folder)
    (home / "skills" / ".bundled_manifest").write_text("stock:abc\n")
    fleets.record_use(home, "deploy", created=now - 9 * DAY, use_count=12, pinned=True)
    fleets.record_use(home, "plot", created=now - 40 * DAY, use_count=1, state="stale")
    fleets.record_use(home, "fax", created=now - 99 * DAY, state="archived")
    world.stop()
    before = homes.contents(home)

    fields = ("title", "origin", "use_count", "pinned", "stage", "approved_by")
    assert [tuple(item[name] for name in fields) for item in journey(world)] == [
        ("The seminar is on Tuesday.", "decision", None, False, "active", PROFESSOR),
        ("fax", "agent", 0, False, "archived", ""),
        ("plot", "agent", 1, False, "stale", ""),
        ("deploy", "agent", 12, True, "active", ""),
        ("Use metres.", "agent", None, False, "active", ""),
    ]
    assert "used 12× · pinned · active" in world.hegi("journey").out
    assert [item["text"] for item in journey(world, "critic")] == ["Use metres."]
    assert homes.changed(home, before) == []


def test_a_store_that_cannot_be_read_is_named_and_the_rest_is_listed(world, home):
    fleets.skill(home, "deploy")
    (home / "skills" / ".usage.json").write_text("{")
    fleets.remember(home, "Use metres.")

    result = world.hegi("journey")

    assert "Use metres." in result.out and ".usage.json, line 1" in result.err


def test_the_graph_links_skills_to_skills_and_memories_to_skills(world, home):
    fleets.skill(home, "deploy", "Ships the site.", "First run `check-links`.")
    fleets.skill(home, "check-links", "Finds dead links.")
    related = {"hermes": {"related_skills": ["deploy", "absent"]}}
    fleets.skill(home, "plot", "Draws spectrogram figures.", metadata=related)
    memories = ("check-links is slow.", "Spectrogram figures are grey.", "We deploy a mist net.")
    fleets.remember(home, *memories)
    fleets.remember(home / "profiles" / "critic", "It has no check-links.")

    graph = journey(world, "--graph")

    title = {node["id"]: node["title"] for node in graph["nodes"]}
    assert {(title[e["source"]], e["target"], e["kind"], e["basis"]) for e in graph["edges"]} == {
        ("deploy", "check-links", "skill-skill", "named"),
        ("plot", "deploy", "skill-skill", "declared"),
        (memories[0], "check-links", "memory-skill", "named"),
        (memories[1], "plot", "memory-skill", "words"),
    }
    figures = [graph["density"][name] for name in ("nodes", "edges", "isolated", "density")]
    assert figures == [7, 4, 2, round(4 / (3 + 3 * 4), 4)]
    assert "2 among skills, 2 from memories" in world.hegi("journey", "--graph").out


def test_an_edit_waits_for_the_approver_and_stays_private(world):
    memory = world.remember("Student A is on leave until May.", chat=PROFESSOR)

    result = world.hegi("edit", memory.id, "Student A is on leave until June.")
    assert "Nothing changes until" in result.out and world.kept() == [memory.text]
    assert "Once it is approved: It holds from the agents' next turn" in result.out
    world.clock.now += 600
    world.reply("remember")

    private = f"private:{PROFESSOR}"
    stages = {item["text"][-5:]: (item["stage"], item["audience"]) for item in journey(world)}
    assert stages == {" May.": ("archived", private), "June.": ("active", private)}
    assert [found["text"][-5:] for found in world.hegi("recall", "leave", "--json").json] == [
        "June."
    ]


def test_an_agents_shell_in_the_group_is_not_shown_private_memories(world, monkeypatch):
    world.remember("Student A is on leave.", chat=PROFESSOR)
    world.remember("The seminar is on Tuesday.")
    monkeypatch.setenv("HERMES_SESSION_PLATFORM", "telegram")
    monkeypatch.setenv("HERMES_SESSION_CHAT_ID", GROUP)

    assert [item["text"] for item in journey(world)] == ["The seminar is on Tuesday."]


def test_an_edit_and_a_forget_hold_in_the_next_turn_of_a_running_session(world):
    world.configure(memory={"terminal_approval": True}, recall={"timeout_seconds": 30})
    memory, agent = world.remember("The lab seminar is on Tuesday."), Agent(world.home)
    assert "Tuesday" in agent.ask("When is the lab seminar?", replayed=False)

    name = world.hegi("edit", memory.id, "The lab seminar is on Friday.", "--json").json["id"]
    told = agent.ask("When is the lab seminar?", replayed=False)
    assert "Friday" in told and "Tuesday" not in told

    world.hegi("forget", name)
    told = agent.ask("When is the lab seminar?", replayed=False)
    assert f"[{name}] (withdrawn)" in told and "Friday" not in told


def test_an_edit_of_a_memory_file_says_that_a_running_session_keeps_the_old_text(world, home):
    fleets.remember(home, "Use feet.", "Figures are PDF.")

    result = world.hegi("edit", id_of(world, "feet"), typed="Use metres.\n")

    assert fleets.remembered(home) == ["Use metres.", "Figures are PDF."]
    assert "until /new" in result.out and len(world.ledger()) == 1


def test_a_skill_of_another_profile_is_edited_from_a_file_as_windows_saves_it(
    world, home, tmp_path
):
    paths = [fleets.skill(place, "deploy") for place in (home, home / "profiles" / "critic")]
    text = fleets.skill_text("deploy", body="천천히 배포한다.")
    (tmp_path / "new.md").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))

    assert world.hegi("edit", "deploy@critic", "--file", tmp_path / "new.md").status == 0

    assert [path.read_text() for path in paths] == [fleets.skill_text("deploy"), text]


def test_an_editor_gets_the_old_text(world, home, monkeypatch):
    fleets.remember(home, "Use feet.")
    monkeypatch.setenv("VISUAL", "sed -i.bak s/feet/metres/")

    assert world.hegi("edit", id_of(world, "feet")).status == 0

    assert fleets.remembered(home) == ["Use metres."]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" ", "is empty"), ("Use feet.", "unchanged"), ("sk-proj-" + "Ab3dEf6hIj" * 4, "a secret")],
)
def test_an_edit_that_makes_no_sense_names_the_cause(world, home, text, cause):
    fleets.remember(home, "Use feet.")

    result = world.hegi("edit", id_of(world, "feet"), "--text", text)

    assert (result.status, world.proposals()) == (2, []) and cause in result.err


@pytest.mark.parametrize("words", ["Tuesday", "metres", "Ships"])
def test_forget_archives_and_undo_brings_back(world, words):
    world.remember("The seminar is on Tuesday.")
    fleets.remember(world.home.root, "Use metres.")
    fleets.skill(world.home.root, "deploy", "Ships the site.")
    world.without_telegram()
    name = id_of(world, words)

    def stages():
        return [item["stage"] for item in journey(world) if item["id"] == name]

    assert world.hegi("forget", name).status == 0
    assert (stages(), world.hegi("recall", words, "--json").json) == (["archived"], [])
    assert f"hegi undo {name}" in world.hegi("forget", name).err
    assert world.hegi("undo", name).status == 0
    assert stages() == ["active"]


def test_a_pinned_skill_is_not_forgotten_and_an_unknown_id_is_named(world, home):
    path = fleets.skill(home, "deploy")
    fleets.record_use(home, "deploy", pinned=True)

    pinned, unknown = world.hegi("forget", "deploy"), world.hegi("forget", "m-absent")

    assert pinned.status == 1 and "pinned" in pinned.out and path.exists()
    assert unknown.status == 2 and "m-absent" in unknown.err


def test_a_skill_that_the_curator_archived_is_pointed_to(world, home):
    path = fleets.skill(home, "fax", folder=".archive")

    result = world.hegi("forget", "fax", "--purge")

    assert result.status == 2 and f"deleting {path.parent} erases it" in result.err


def test_the_id_that_journey_shows_for_another_profiles_skill_works_for_undo(world, home):
    paths = [fleets.skill(place, "deploy") for place in (home / "profiles" / "critic", home)]
    for name in ("deploy@critic", "deploy"):
        assert world.hegi("forget", name).status == 0

    assert world.hegi("undo", "deploy@critic").status == 0

    assert [path.exists() for path in paths] == [True, False]


@pytest.mark.parametrize("never", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59"])
def test_a_date_that_stands_for_never_stops_neither_the_timeline_nor_the_page(world, home, never):
    fleets.skill(home, "plots")
    record = {"plots": {"created_at": never, "last_used_at": never}}
    (home / "skills" / ".usage.json").write_text(json.dumps(record))

    assert "plots" in world.hegi("journey").out
    assert world.hegi("view").status == 0


def test_an_agents_shell_is_shown_nothing_that_is_or_was_in_another_profiles_files(
    world, home, monkeypatch
):
    critic = home / "profiles" / "critic"
    fleets.remember(critic, "Ada is diabetic.", "Ada's chart is in /srv/gone/ada.", file="USER.md")
    (proposal,) = world.hegi("upkeep", "critic", "--execute", "--json").json
    world.hegi("reply", proposal["report"], "remember")
    (moved,) = world.hegi("recall", "Ada", "--json").json
    world.hegi("setup", "--all-profiles", "--apply")
    monkeypatch.setenv("HERMES_SESSION_PLATFORM", "telegram")
    monkeypatch.setenv("HERMES_SESSION_CHAT_ID", "555")

    for command in (["recall", "Ada"], ["why", moved["id"]], ["journey"], ["journey", "--graph"]):
        assert "Ada" not in world.hegi(*command, "--json").out
        assert "Ada" in world.hegi(*command, "--json", "--runtime-home", critic).out


@pytest.mark.parametrize("command", ["actions", "forget m-1", "edit m-1 x", "undo m-1"])
def test_a_joined_profile_points_to_its_curator_instead_of_seeming_empty(world, tmp_path, command):
    world.configure(recall={"home": tmp_path})

    result = world.hegi(*command.split())

    assert result.status == 2 and f"--runtime-home {tmp_path}" in result.err
