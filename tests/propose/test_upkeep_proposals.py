"""Upkeep, from the look at a profile to the approved change."""

import os
import time
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from hegi_memory.home import Home
from hegi_memory.language import relate
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Change, StoreRef
from hegi_memory.model.proposals import Candidate
from hegi_memory.recall import lookup
from support import fleets, hermes_db, homes
from support.agent import Agent
from support.model_server import ModelServer
from support.sessions import Operator

DAY = 86400
OVERLAP = ("Builds run on the lab cluster.", "Builds run on the lab cluster. Logs are kept a week.")


@pytest.fixture
def home(world):
    world.configure(lessons={"enabled": False})
    return world.home.root


def execute(world, *names):
    result = world.hegi("upkeep", *names, "--execute", "--json")
    assert result.status == 0, result.err
    world.clock.now = time.time()  # the command kept the real time, and replies come after it
    return result.json


def approve_all(world):
    for last in {posted.report: posted for posted in world.chat.posted}.values():
        world.reply("remember", last)


def recalled(world, query):
    return "\n".join(
        found.memory.text for found in lookup.find(world.rt, query, Viewer(("terminal",)))
    )


def budgets(world):
    return [found["budget_used"] for found in world.hegi("fleet", "--json").json["profiles"]]


def held(home):
    return [entry for file in ("MEMORY.md", "USER.md") for entry in fleets.remembered(home, file)]


def test_approved_upkeep_brings_the_whole_fleet_under_budget_and_loses_no_fact(world, home):
    """Budgets are a fifth of Hermes's, for speed, unless `HEGI_TEST_FULL_FLEET` is set."""
    small = {"most_skill_files": 13, "messages": 0, "budget": 440}
    made = fleets.generate(home, **({} if os.environ.get("HEGI_TEST_FULL_FLEET") else small))
    assert min(budgets(world)) > 1
    world.configure(profiles="all")
    before = {name: held(place) for name, place in made.items()}

    execute(world)
    assert {name: held(place) for name, place in made.items()} == before
    approve_all(world)

    assert set(world.states()) == {"committed"}
    removed = [e for name in made for e in before[name] if e not in "\n".join(held(made[name]))]
    assert len(removed) > 2 * len(made)
    assert [entry for entry in removed if entry not in recalled(world, entry)] == []
    assert max(budgets(world)) <= 1
    assert world.hegi("audit").status == 0
    print(
        f"{len(world.states())} proposals, {len(removed)} moved, fullest {max(budgets(world)):.0%}"
    )


def test_a_dry_run_lists_proposals_and_writes_nothing(world, home):
    fleets.remember(home, *OVERLAP)
    before = homes.contents(home)

    (proposal,) = world.hegi("upkeep", "--json").json

    assert (proposal["kind"], proposal["text"]) == ("upkeep", OVERLAP[1])
    assert (homes.changed(home, before), world.chat.posted) == ([], [])


def test_a_merge_and_a_move_are_undone_to_the_byte(world, home):
    path = fleets.remember(home, "The data is in /srv/gone/birds.", "Use metres.", *OVERLAP)
    before = path.read_bytes()
    execute(world)

    (receipt,) = world.reply("remember")
    assert held(home) == ["Use metres.", OVERLAP[1]]
    assert "Moved proposal 1" in receipt.text and "Removed" not in receipt.text
    assert "Out of date: /srv/gone/birds no longer exists" in recalled(world, "/srv/gone/birds")
    world.reply("undo", receipt)

    assert (path.read_bytes(), world.kept()) == (before, [])


def test_of_two_entries_that_contradict_the_earlier_is_offered_beside_the_later(world, home):
    fleets.remember(home, "The API listens on port 8080.", "The API listens on port 9090.")

    (proposal,) = execute(world)

    assert (proposal["operation"], proposal["text"]) == ("remove", "The API listens on port 8080.")
    assert (
        "contradicts a later entry, which stays: The API listens on port 9090"
        in world.chat.last.text
    )


def test_what_waits_is_not_sent_again_and_what_was_rejected_is_not_offered_again(world, home):
    fleets.remember(home, *OVERLAP)
    execute(world)
    execute(world)
    assert len(world.chat.posted) == 1

    world.reply("reject")

    assert execute(world) == []
    assert held(home) == list(OVERLAP)


def test_an_entry_that_changed_since_the_report_is_left_alone(world, home):
    fleets.remember(home, "The data is in /srv/gone/birds.")
    execute(world)
    fleets.remember(home, "The data is on the NAS.")

    (stop,) = world.reply("remember")

    assert "changed or gone" in stop.text
    assert (held(home), world.kept()) == (["The data is on the NAS."], [])


def test_the_worker_looks_once_a_week(world, home):
    fleets.remember(home, *OVERLAP)
    passes = []
    for days in (0, 6, 1.1, 1):
        world.clock.now += days * DAY
        world.run_once()
        passes.append(len(world.jobs(kind="upkeep")))

    assert passes == [0, 0, 1, 1]
    assert (world.states(), held(home)) == (["pending"], list(OVERLAP))


def test_an_entry_with_a_secret_is_named_and_never_copied(world, home):
    key = "sk-proj-" + "Ab3dEf6hIj" * 4
    fleets.remember(home, f"The key in /srv/gone/env is {key}")

    result = world.hegi("upkeep", "--execute")

    assert "--purge" in result.out and key not in result.out
    assert world.proposals() == []


def test_a_moved_entry_reaches_its_own_profiles_turns_once_that_has_joined(world, home):
    critic = fleets.configure(home / "profiles" / "critic", memory={"memory_char_limit": 50})
    fleets.remember(critic, "Spectrograms are drawn in greyscale.", "The van is booked weekly.")
    assert "hegi setup --all-profiles" in world.hegi("upkeep", "critic").out

    (critic / "hegi").mkdir()
    (critic / "hegi" / "config.yaml").write_text(f"recall: {{home: {home}, timeout_seconds: 30}}\n")
    world.configure(recall={"timeout_seconds": 30})
    execute(world, "critic")
    assert "hegi setup" not in world.chat.last.text
    world.reply("remember")

    told = [Agent(Home(place)).ask("How are spectrograms drawn?") for place in (critic, home)]
    assert held(critic) == ["The van is booked weekly."]
    assert ["greyscale" in text for text in told] == [True, False]


def test_the_name_of_a_skill_is_not_a_missing_command(world, home):
    fleets.skill(home, "tidy-clips")
    fleets.remember(home, "Run `tidy-clips` before training.", "Publish with `shipwright up`.")

    assert [p["text"] for p in execute(world)] == ["Publish with `shipwright up`."]


def test_a_placeholder_is_taken_out_of_a_skill_unless_that_is_pinned(world, home):
    body = "Build it.\n[SKILL_PRUNED: content lost in compression]\nShip it."
    paths = [fleets.skill(home, name, "Ships.", body) for name in ("ship", "kept")]
    fleets.skill(home, "explains", "Explains.", "Look for `[SKILL_PRUNED]` in skills.")
    fleets.record_use(home, "kept", pinned=True)

    assert len(execute(world)) == 1
    assert "kept holds a [SKILL_PRUNED] placeholder" in world.chat.last.text
    world.reply("remember")

    assert paths[0].read_text() == fleets.skill_text("ship", "Ships.", "Build it.\nShip it.")
    assert body in paths[1].read_text()


@pytest.mark.parametrize(
    ("merged", "count"),
    [
        ("Seminars are on Tuesday in room 301.", 1),
        ("Seminars are on Tuesday.", 0),
        ("Seminars are on Tuesday in room 302.", 0),
        ("Seminars are not on Tuesday in room 301.", 0),
    ],
)
def test_a_models_merge_is_offered_only_if_it_loses_and_adds_nothing(world, home, merged, count):
    fleets.remember(home, "Seminars are on Tuesday.", "Seminars are in room 301.")
    answer = {"contradictions": [[1, 7], "x"], "merges": [{"notes": [1, 2], "text": merged}]}
    with ModelServer(answer) as model:
        world.configure(analysis={"engine": "endpoint", "base_url": model.url, "model": "mock"})

        assert [p["text"] for p in world.hegi("upkeep", "--json").json] == [merged] * count


def test_a_job_for_one_profile_changes_no_other_when_the_environment_moves(
    world, home, monkeypatch
):
    """hermes#54937"""
    a, b = home / "profiles" / "a", home / "profiles" / "b"
    for place in (home, a, b):
        fleets.remember(place, *OVERLAP)
    untouched = [homes.contents(home / "memories"), homes.contents(b)]
    monkeypatch.setenv("HERMES_HOME", str(a))
    execute(world, "a")
    world.reply("remember", drain=False)
    world.stop()

    monkeypatch.setenv("HERMES_HOME", str(b))
    world.drain()

    assert held(a) == [OVERLAP[1]]
    assert [homes.contents(home / "memories"), homes.contents(b)] == untouched


def test_a_relative_day_is_kept_as_said_beside_the_day_it_was_said(world, home):
    """hermes#66654"""
    said = datetime(2026, 3, 6, 15, tzinfo=ZoneInfo("Asia/Seoul")).timestamp()
    with closing(hermes_db.HermesDb(world.home.hermes_state, at=said)) as db:
        db.ask(hermes_db.PROFESSOR, "학회 일정을 정리합시다.")
        db.answer("초록이 아직 남아 있습니다.")
        db.hear(hermes_db.STUDENT, "거의 다 썼습니다.")
        db.hear(hermes_db.PROFESSOR, "내일까지 초록 제출하기로 결정합니다.")
    world.clock.now = said + 3600
    world.run_once()
    world.clock.now = said + 3 * DAY

    world.reply("기억해")

    (found,) = world.hegi("recall", "초록 제출", "--json").json
    assert found["text"].startswith("내일까지") and found["date"] == "2026-03-06"


def test_a_full_file_says_that_an_entry_does_not_fit_and_evicts_nothing(world, home):
    """hermes#66654"""
    change = Change(StoreRef("memory", world.rt.address(home)), "add", "2026-03-07까지 초록 제출")
    world.propose(Candidate("correction", change))
    path = fleets.remember(home, "a" * 1000, "b" * 1187)
    before = path.read_text()

    (stop,) = world.reply("기억해")

    assert "does not fit: MEMORY.md holds 2,190 of 2,200" in stop.text
    assert (path.read_text(), world.ledger()) == (before, [])


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("Atlas uses Postgres. Its port is 5432.", "Borealis uses MySQL. Its port is 5432.", ""),
        (
            "Atlas is live. Borealis is paused.",
            "Atlas is live. It has 9 users.",
            "Atlas is live. It has 9 users. Borealis is paused.",
        ),
        ("Atlas is live. It is ours.", "Atlas is live. It has 9 users.", ""),
        ("To release:\n- make\n- make dist", "To build:\n- make\n- make test", ""),
        (
            "Ada works mostly at home on Fridays",
            "Ada works mostly at ACME",
            "Ada works mostly at home on Fridays; at ACME.",
        ),
        ("The staging server runs Debian 12", "The staging server is slow", ""),
        (
            "Figures are saved as PDF.",
            "Figures are saved as SVG.",
            "Figures are saved as PDF; as SVG.",
        ),
        ("Use uv. Pin versions.", "Pin versions. Lock them.", "Use uv. Pin versions. Lock them."),
        ("세미나는 화요일이다. 장소는 3층이다.", "면담은 금요일이다. 장소는 3층이다.", ""),
    ],
)
def test_entries_are_joined_only_where_each_sentence_keeps_its_subject(one, other, merged):
    assert relate.joined(one, other) == merged


def test_what_is_in_use_stays_and_what_moves_is_listed_once(world, home):
    entries = ["Kubernetes ingress sits behind Traefik.", "Invoices reach Dolores by courier."]
    operator = Operator(world)
    operator.hermes_config("memory: {memory_char_limit: 60}")
    operator.write("memory", *entries)
    operator.says("Why does Traefik drop the ingress route?")

    execute(world)
    approve_all(world)

    assert (operator.entries("memory"), world.kept()) == (entries[:1], entries[1:])
    assert sorted(item["text"] for item in world.hegi("journey", "--json").json) == sorted(entries)
