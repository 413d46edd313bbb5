"""A command that is in an agent's transcript is asked for again, and never carried out."""

import pytest

from support.hermes_db import PROFESSOR, STUDENT, HermesDb

FIRST, SECOND = "Releases go out on Tuesdays.", "The corpus is tokenised with Mecab."
ASK = "went to an agent"


@pytest.fixture
def agent(world):
    db = HermesDb(world.home.hermes_state)
    yield db
    db.close()


@pytest.fixture
def report(world, agent):
    world.propose(FIRST, SECOND)
    world.run_once()
    return later(world).chat.last


def later(world):
    world.clock.now += 60
    return world


def asks(world):
    later(world).run_once()
    return [message for message in world.chat.posted if ASK in message.text]


def test_it_is_asked_for_once_and_the_answer_to_that_commits(world, agent, report):
    agent.ask(PROFESSOR, "remember 2", world.clock(), reply_to=report.text)

    (ask,) = asks(world)
    assert asks(world) == [ask]
    assert world.states() == ["pending", "pending"]
    assert "\n/memory remember 2\n" in ask.text
    assert (ask.report, ask.reply_to) == (report.report, str(report.id))

    world.reply("/memory remember 2", ask)
    assert world.kept() == [SECOND]


def test_the_report_is_found_from_the_start_that_hermes_keeps_of_it(world, agent, report):
    world.propose("긴 문장입니다. " * 90, language="ko")
    long = world.chat.last
    world.propose("A later report.")
    agent.ask(PROFESSOR, "1번 기억해줘", later(world).clock(), reply_to=long.text)
    later(world).run_once()

    assert world.chat.last.report == long.report
    assert "\n/memory 1번 기억해\n" in world.chat.last.text


@pytest.mark.parametrize("how", ["bare", "named", "overheard", "merged", "private"])
def test_it_is_noticed_in_each_form_that_hermes_stores(world, agent, report, how):
    named, now = f"remember {report.report}", world.clock()
    {
        "bare": lambda: agent.ask(PROFESSOR, "기억해", now),
        "named": lambda: agent.ask(PROFESSOR, named, now),
        "overheard": lambda: agent.hear(PROFESSOR, named, now),
        "merged": lambda: agent.ask(STUDENT, "Thank you!\nremember", now),
        "private": lambda: agent.row(agent.private(), "user", named, now),
    }[how]()

    assert [ask.report for ask in asks(world)] == [report.report]
    assert world.kept() == []


def test_talk_that_is_not_an_approvers_command_to_a_report_brings_nothing(world, agent, report):
    now = world.clock()
    agent.ask(STUDENT, "remember", now, reply_to=report.text)
    agent.answer("remember", now)
    agent.ask(PROFESSOR, "remember", now, reply_to="The agent's own answer.")
    agent.ask(PROFESSOR, "remember: I like tea", now)
    agent.ask(PROFESSOR, "undo", now)
    agent.ask(PROFESSOR, "Why did we pick Tuesdays?", now, reply_to=report.text)
    agent.ask(PROFESSOR, "remember", now - 3600)
    agent.ask(PROFESSOR, "remember", now, session=agent.group("-1009"))
    agent.row(agent.session("terminal"), "user", "remember", now)

    assert asks(world) == []


@pytest.mark.parametrize("words", ["remember 1", "draft 1", "reject 1", "keep both 1"])
def test_one_that_the_hook_heard_too_is_not_asked_for(world, agent, report, words):
    agent.ask(PROFESSOR, words, world.clock(), reply_to=report.text)
    world.run_once()  # The agent was a moment quicker than the hook.
    assert world.reply(words, report)

    assert asks(world) == []


def test_two_agents_copies_bring_one_request_and_a_second_miss_another(world, agent, report):
    other = HermesDb(world.home.root / "critic.db")
    paths = {"analyst": agent.path, "critic": other.path, "gone": world.home.root / "gone.db"}
    world.configure(agents=[{"name": name, "db_path": path} for name, path in paths.items()])
    for db, delay in ((agent, 0), (other, 7)):
        db.ask(PROFESSOR, "remember", world.clock() + delay, reply_to=report.text)
    other.close()
    (ask,) = asks(world)

    agent.ask(PROFESSOR, "remember", later(world).clock(), reply_to=ask.text)
    assert len(asks(world)) == 2
    assert "missed replies" not in world.problems()


def test_a_writer_who_cannot_be_told_apart_brings_one_request_at_most(world, agent, report):
    for _ in range(3):
        agent.row(agent.group(), "user", "[Someone] remember", later(world).clock())
        found = asks(world)

    assert len(found) == 1


def test_wording_from_the_transcript_is_not_repeated(world, agent, report):
    agent.ask(PROFESSOR, "remember 1: Fridays are fine", world.clock(), reply_to=report.text)

    (ask,) = asks(world)
    assert "\n/memory remember 1: your wording\n" in ask.text
    assert "Fridays" not in ask.text


def test_a_missed_undo_is_asked_for_and_then_undoes_that_memory_alone(world, agent, report):
    world.reply("remember 1", report)
    (receipt,) = world.reply("remember", report)
    agent.ask(PROFESSOR, "undo", later(world).clock(), reply_to=receipt.text)

    (ask,) = asks(world)
    assert world.kept() == [FIRST, SECOND]
    world.reply("/memory undo", ask)
    assert world.kept() == [FIRST]


def test_a_missed_answer_to_a_stop_still_covers_the_wording_that_was_stopped(world, agent):
    world.remember(FIRST)
    world.propose("Releases go out on Fridays.")
    (stop,) = world.reply(f"remember: {FIRST}")
    agent.ask(PROFESSOR, "merge", later(world).clock(), reply_to=stop.text)

    (ask,) = asks(world)
    assert FIRST in ask.text
    world.reply("/memory merge", ask)
    assert (world.kept(), world.states()) == ([FIRST], ["committed"] * 2)


def test_a_bare_reply_to_a_reminder_of_several_reports_is_told_to_pick_one(world, agent, report):
    world.propose("A later report.")
    world.clock.now += 4 * 86400
    world.run_once()
    agent.ask(PROFESSOR, "remember", later(world).clock(), reply_to=world.chat.last.text)
    later(world).run_once()

    assert world.chat.last.text.startswith("That named no report")
    assert world.kept() == []


def test_a_reply_to_a_hint_instead_of_the_report_is_told_so(world, agent, report):
    (hint,) = world.reply("remeber")
    agent.ask(PROFESSOR, "remember", later(world).clock(), reply_to=hint.text)
    later(world).run_once()

    assert world.chat.last.text.startswith("That named no report")
    assert world.kept() == []
