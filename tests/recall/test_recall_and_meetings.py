from contextlib import closing

import pytest

from support.agent import Agent
from support.hermes_db import PROFESSOR, STUDENT, HermesDb
from support.minutes import FRIDAY

SEMINAR = "세미나는 화요일로 결정했다."


@pytest.fixture
def talk(world):
    world.clock.now = FRIDAY
    world.configure(lessons={"enabled": False})
    with closing(HermesDb(world.home.hermes_state, at=FRIDAY - 60)) as db:
        yield db


def let_it_go_quiet(world):
    world.run_once()
    world.clock.now += 3600
    world.run_once()


def test_a_recalled_memory_that_the_agent_repeats_is_never_proposed_again(world, talk):
    memory = world.remember(SEMINAR)
    saved = (world.home.forest / memory.path).read_bytes()
    for number in range(20):
        question = f"{number}번째 확인인데 세미나는 언제인가요?"
        block = Agent(world.home).ask(question)
        assert SEMINAR in block
        # Hermes keeps the block out of `content`. Even there it is nobody's speech.
        talk.ask(PROFESSOR if number % 2 else STUDENT, f"{question}\n\n{block}")
        talk.answer(SEMINAR)

    let_it_go_quiet(world)

    assert world.hegi("status", "--json").json["messages"] == 40
    assert world.states() == ["committed"] and len(world.ledger()) == 1
    assert (world.home.forest / memory.path).read_bytes() == saved


def test_recall_shows_a_deadline_in_its_own_words_with_the_day_it_was_said(world, talk):
    talk.ask(PROFESSOR, "학회 준비는 어떻게 되고 있나요?")
    talk.answer("초록이 아직 남아 있습니다.")
    talk.hear(STUDENT, "초록 초안은 거의 다 썼습니다.")
    talk.hear(PROFESSOR, "내일까지 초록 제출하기로 결정합니다.")
    let_it_go_quiet(world)
    world.clock.now += 3 * 86400
    world.reply("기억해")

    block = Agent(world.home).ask("초록 제출은 언제까지인가요?")

    assert "(2026-03-06, approved)" in block and "내일까지 초록 제출" in block
