"""A lab's week and a solo operator's, message by message. Run it with `-s` to read them."""

import re

import pytest

from support import fleets
from support.minutes import answer, claim, is_minutes_call

DAY = 1440
JARGON = (
    r"\[m\d|\b(?:m|p|a|mtg)-[0-9a-f]{4}|embedded|forest|포레스트|no_memory|draft\b|Topic:|\(을\)"
)


@pytest.fixture(autouse=True)
def _read_every_message(world):
    yield
    for message in world.chat.posted:
        print(f"\n──── {message.text}")
    for message in world.chat.posted:
        assert not re.search(JARGON, message.text)
        assert len(message.text) < 1400


def tap(world, report):
    before = len(world.chat.posted)
    world.hear(world.message(re.search(r"/[a-z]+_\w+", report.text)[0], chat=report.chat_id))
    world.drain()
    return world.chat.posted[before:]


def test_a_labs_week(lab):
    world = lab.world
    lunch = "S: Lunch anyone? // J: Noodles. // S: Good. // J: See you at noon. // S: Coming."
    assert lab.meet(lunch, silence=DAY) == []
    assert len(list(world.home.archive.rglob("*.md"))) == 1

    (report,) = lab.meet("""
        P: Today's topic: the experiment database.
        analyst: I recommend PostgreSQL, because it indexes JSON.
        P: Decision: the experiment database is PostgreSQL.
        P: Decision: the seminar is on Tuesdays.
        P: Decision: seeds are fixed at 42.
        P: Minjun, please rerun the baseline by next Friday.
        S: Will do.
    """)
    assert "“Decision: seeds are fixed at 42.” — Seo Yuna" in report.text
    assert "Minjun: Rerun the baseline (due 2026-03-13)" in report.text
    assert lab.meet("S: Thanks, everyone. // J: Bye.") == []
    assert {proposal.report for proposal in world.proposals()} == {report.report}
    (update,) = lab.meet("P: Decision: figures are saved as PDF.")
    assert "4. figures" in update.text and not re.search("PostgreSQL|baseline", update.text)
    (receipt,) = tap(world, update)
    assert receipt.text.startswith("✓ Remembered proposals 1, 2, 3 and 4.")

    assert lab.wait(2 * DAY) == []
    (report,) = lab.meet("P: Decision: the seminar is on Thursdays. // P: Decision: logs are JSON.")
    assert report.text.count("on Tuesdays") == 1
    assert len(world.reply("all but 2")) == 1
    assert "The seminar is on Tuesdays." not in world.kept()
    assert len(world.reply("reject 2", report)) == 1

    lab.wait(DAY)
    (report,) = lab.meet("""
        P: 형태소 분석기는 Mecab을 쓰기로 합시다.
        P: 초록은 200단어로 결정합니다.
        P: 민준 씨는 월요일까지 결과 표를 정리해 주세요.
        S: 네.
    """)
    (receipt,) = world.reply("2번은 빼고 저장해줘")
    assert receipt.text.startswith("✓ 1번을 기억했습니다.")
    assert len(world.chat.posted) == 8


def test_what_only_reads_like_a_natural_reply_stays_in_the_talk(lab):
    lab.talk("P: When shall we meet? // S: 10-12 // P: Keep it.")

    assert lab.collect()[1:] == ["10-12", "Keep it."]


def test_a_model_that_rewords_a_meeting_revises_nothing(lab, model):
    def minutes(decision, question):
        model.always(
            answer(
                claim("decision", decision, "we go with the station split"),
                claim("question", question, "Who pays for the GPUs"),
            ),
            when=is_minutes_call,
        )

    minutes("The data is split by station.", "Who pays for the GPUs?")
    (report,) = lab.meet("P: Then we go with the station split. // S: Who pays for the GPUs?")
    minutes("The data is to be split by station.", "It is open who pays for the GPUs.")

    assert lab.meet("S: Right, see you.") == []
    assert report.text.count("station split") == report.text.count("GPUs") == 1


def test_a_solo_operators_week(world, operator):
    operator.says("What is the weather like?")
    assert (operator.digest(), world.chat.posted) == ([], [])

    operator.write("memory", "Use pip to install packages.", "Migrated the billing service.")
    operator.says("Always use uv to install packages, never pip.")
    operator.fixes()
    fleets.stage(operator.home, action="add", target="memory", content="The CI is on Forgejo.")
    operator.digest()
    (plan,) = world.chat.posted
    assert len(tap(world, plan)) == 1
    assert [operator.digest() for _ in range(3)] == [[], [], []]

    operator.hermes_config("memory: {memory_char_limit: 80}")
    operator.digest()
    operator.digest()
    operator.says("앞으로 답변은 항상 존댓말로 해줘.")
    operator.digest()
    assert len(world.reply("적용해")) == 1
    assert (len(world.chat.posted), world.proposals("pending", "stopped")) == (4, [])
