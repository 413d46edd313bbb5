"""The promises hold when people leave, when anyone may propose, and after a text was reworded."""

import os
import time
from dataclasses import replace
from datetime import date
from unittest import mock

import pytest

from hegi_memory.model.sources import Evidence
from hegi_memory.report.tasks import wish_in
from support.agent import Agent
from support.world import GROUP, PROFESSOR, STUDENT

SECOND, LEAD = "-1001000000002", "700000009"
SCANS, ILL = "Scans are kept for a year.", "I was diagnosed with Parkinson's in May."
DRAWER = "The zqvault code is kept in the {} drawer of the office."


def say(world, text, to=None, **fields):
    world.clock.now += 10
    before = len(world.chat.posted)
    world.hear(world.message(text, to, **fields))
    world.drain()
    return "\n".join(posted.text for posted in world.chat.posted[before:])


def left_by_a_purge(world, *, with_related=False):
    (memory,) = [one for one in world.memories() if "zqv" in one.text]
    world.configure(memory={"terminal_approval": True})
    world.hegi("backup")
    related = world.hegi("forget", memory.id, "--purge", "--json").json["related"]
    if with_related:
        world.hegi("reply", related[0]["report"], "forget", *(one["number"] for one in related))
    files = (path for path in world.home.data.rglob("*") if path.is_file())
    return [path.name for path in files if b"zqv" in path.read_bytes()]


@pytest.mark.parametrize("guess", [ILL, ILL.replace("Parkinson's", "asthma")])
def test_a_guess_is_not_confirmed_by_a_private_memory(world, guess):
    world.remember(ILL, PROFESSOR)
    plain = say(world, f"/hegi remember {SCANS}", user=STUDENT)

    card = say(world, f"/hegi remember {guess}", user=STUDENT)

    assert card.replace(guess, SCANS).replace(card[-8:], plain[-8:]) == plain
    shell = {"HERMES_SESSION_PLATFORM": "telegram", "HERMES_SESSION_CHAT_ID": GROUP}
    with mock.patch.dict(os.environ, shell):
        listed = world.hegi("proposals", "--json").json
        assert world.hegi("remember", guess, "--json").json[0]["verdict"] is None
    assert [(one["verdict"], one["matches"]) for one in listed] == [("novel", [])] * 2
    assert "cannot be shown" in say(world, f"remember {card[-10:]}") and world.kept() == [ILL]


def test_a_group_that_is_taken_out_goes_to_nobody_and_is_left_in_peace(world):
    group = {"chat_id": SECOND, "approvers": [LEAD]}
    world.configure(groups=[group])
    world.propose(SCANS, chat=SECOND)
    world.reply("remember", user=LEAD)
    world.propose("Visits are on Fridays.", chat=SECOND)
    world.hegi("actions", "add", "Oil the scanner", "--due", "tomorrow", "--for", SECOND)
    world.configure(groups=[])
    world.chat.posted.clear()

    for hours in (96, 104, 112):
        world.clock.now = time.time() + hours * 3600
        world.run_once()

    assert world.chat.posted == []
    shown = [say(world, f"/hegi {verb}", chat=PROFESSOR) for verb in ("find scans", "tasks")]
    shown.append(Agent(world.home, PROFESSOR).ask("How long are scans kept?"))
    assert "scan" not in "".join(shown).lower()
    world.configure(groups=[group])
    world.drain()
    assert SCANS in say(world, "/hegi find scans", chat=LEAD, user=LEAD)


def test_a_former_approver_of_a_group_cannot_answer_what_it_sent_them(world):
    world.configure(groups=[{"chat_id": SECOND, "approvers": [LEAD]}])
    world.drain()
    world.hegi("remember", SCANS, "--for", SECOND)
    world.configure(groups=[{"chat_id": SECOND}, {"chat_id": "-1003", "approvers": [LEAD]}])
    world.drain()

    assert "Only its approver" in say(world, "remember", world.chat.last, user=LEAD)
    assert world.kept() == []


def test_a_private_task_on_another_platform_stays_private(world):
    world.configure(memory={"professor_user_ids": [PROFESSOR, "discord:44"]})
    memory = world.remember("Call the clinic.", PROFESSOR)
    world.hegi("actions", "add", "Call the clinic about my biopsy", "--for", "discord:44")

    world.hegi("forget", memory.id, "--purge")
    world.configure(memory={"professor_user_ids": [PROFESSOR]})
    say(world, "/hegi tasks", chat=PROFESSOR)

    assert world.chat.texts("biopsy") == [] and "biopsy" in world.hegi("actions").out


@pytest.mark.parametrize("text", [SCANS, "Scans are kept for a year, as a rule, on tape."])
def test_a_tap_for_only_some_never_keeps_the_others(world, text):
    old = world.remember(SCANS)
    report = world.propose("Coffee is bought in turns.", text)
    assert "only proposal 1, tap" in world.chat.last.text
    say(world, f"/hegi forget {old.id}")
    world.reply("forget")

    say(world, f"/remember_{report[2:]}")

    assert world.kept() == ["Coffee is bought in turns."]


@pytest.mark.parametrize("words", ["tomorrow by 2", "by 3 tomorrow", "done 1.5", "all 3 done"])
def test_an_hour_or_a_count_is_not_a_tasks_number(words):
    assert wish_in(words, date(2026, 3, 6)) is None


def test_an_approver_who_says_done_twice_closes_only_their_own(lab):
    lab.meet("P: I'll book the room by Monday. // S: I'll send the draft by Monday.")
    say(lab.world, "/hegi tasks")
    listing = lab.world.chat.last

    for _ in range(2):
        say(lab.world, "done", listing)

    assert [task["owner"] for task in lab.world.hegi("actions", "--json").json] == ["Minjun"]


def test_a_purge_erases_the_proposed_wording_and_those_that_were_stopped(world):
    world.remember(DRAWER.format("green").replace("zqvault", "gate"))
    said = Evidence("analyst", "7", "where I showed you yesterday", "Professor")
    world.propose(replace(world.decision(DRAWER.format("blue")), evidence=(said,)))
    report = world.chat.last
    for colour in ("pink", "red"):
        world.reply(f"remember: {DRAWER.format(colour)}", report)
    world.reply("keep both")

    assert left_by_a_purge(world) == []


def test_a_purge_erases_what_took_several_messages(world):
    world.chat.limit = 1000
    memory = world.remember(" ".join(f"zqv{number}" for number in range(250)))
    say(world, f"/hegi why {memory.id}")

    assert left_by_a_purge(world) == []


def test_a_decision_that_was_a_task_too_goes_whole_when_both_are_chosen(lab):
    lab.meet("P: Decision: Minjun will rerun the zqvase baseline by Monday.")
    lab.world.reply("remember")
    assert any("Tasks that are due" in posted.text for posted in lab.wait(3 * 1440))
    say(lab.world, "/hegi minutes")

    assert left_by_a_purge(lab.world, with_related=True) == []


def test_a_rule_that_had_to_be_said_again_is_quoted_to_nobody_else(world, operator):
    rule, shell = "Always remind me to take the zqdose at noon.", {"HERMES_SESSION_CHAT_ID": GROUP}
    world.configure(memory={"professor_user_ids": [PROFESSOR, LEAD]})
    own, others = (operator.db.private(("Someone", who)) for who in (PROFESSOR, LEAD))
    operator.says(rule, own)
    operator.digest()
    world.reply("remember")
    operator.says(rule, own)
    operator.says("Always answer in French.", others)

    assert "Said again" in world.hegi("lessons").out
    with mock.patch.dict(os.environ, shell, HERMES_SESSION_PLATFORM="telegram"):
        assert "zqdose" not in world.hegi("lessons").out
    operator.digest()
    assert world.chat.last.chat_id == LEAD and "zqdose" not in world.chat.last.text
