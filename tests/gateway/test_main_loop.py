"""One gateway's life, from before the plugin is configured to after a restart."""

import re

import pytest

from support.bot_api import PROFESSOR, STUDENT, private
from support.lab import OBSERVING, Lab

pytestmark = pytest.mark.gateway

TALK = [
    (PROFESSOR, "오늘은 말뭉치 전처리와 발표 일정을 정합시다."),
    (STUDENT, "형태소 분석기는 Mecab이 가장 빨랐습니다."),
    (PROFESSOR, "형태소 분석기는 Mecab을 쓰기로 합시다."),
    (STUDENT, "세미나 요일도 정해야 합니다."),
    (PROFESSOR, "연구실 세미나는 화요일 오후로 결정합니다."),
]


def test_a_meeting_becomes_memory_once_and_only_on_the_professors_word(tmp_path):
    with Lab(tmp_path / "home", config=OBSERVING | {"logging": {"level": "DEBUG"}}) as lab:
        lab.start()
        hermes_works_with_no_configuration_or_a_broken_one(lab)
        report = a_meeting_is_reported_in_four_parts(lab)
        the_professors_word_commits_each_proposal_once(lab, report)
        a_changed_configuration_is_taken_and_a_broken_one_is_not(lab)
        a_reply_sent_while_it_was_down_is_asked_for_once(lab)
        another_matter_is_kept_apart_and_only_forget_removes_it(lab)

        assert lab.bot.token.partition(":")[2] not in lab.logs() + lab.api.describe()
        assert lab.refused_hosts() == []
        audit = lab.hegi("audit")
        assert (audit["ok"], audit["memories"]) == (True, 4)


def hermes_works_with_no_configuration_or_a_broken_one(lab):
    assert lab.ask(f"@{lab.bot.username} 말뭉치 전처리 방법을 검토해 주세요.")["text"] == "Noted."
    assert not (lab.home / "hegi").exists()

    lab.write_config("telegram: [unclosed")
    lab.until(lambda: "wrong configuration" in lab.logs())
    lab.bot.say("Are you there?", chat=private(PROFESSOR))
    lab.model.wait_for_turn("Are you there?")
    assert not (lab.home / "hegi/state.db").exists()


def a_meeting_is_reported_in_four_parts(lab):
    for speaker, text in TALK:
        lab.bot.say(text, speaker)
    stored = "SELECT 1 FROM messages WHERE observed"
    lab.until(lambda: len(lab.rows(stored, db="state.db")) == len(TALK), "Hermes to store the talk")

    lab.configure(reports={"style": "full"})
    last = lab.posted("HEGI 4/4")

    footers = re.findall(r"HEGI (\S+) · (\S+)", lab.api.describe())
    assert footers == [(f"{part}/4", last["text"][-10:]) for part in (1, 2, 3, 4)]
    assert all(words in last["text"] for words in ("Mecab", "화요일", "/memory 기억해"))
    assert (lab.states(last), lab.memories()) == (["pending"] * 2, [])
    return last


def the_professors_word_commits_each_proposal_once(lab, report):
    turns = len(lab.model.turns())
    lab.handle(lambda: lab.bot.say("기억해", STUDENT, reply_to=report))
    assert (lab.states(report), lab.api.sent[-1]) == (["pending"] * 2, report)

    word = lab.api.message(PROFESSOR, report["chat"], "기억해", report)
    lab.handle(lambda: lab.bot.push(message=word))
    assert [receipt["text"][:8] for receipt in lab.answers(word)] == ["✓ 1번, 2번"]
    kept = {path: path.read_bytes() for path in lab.memories()}
    assert (len(kept), lab.states(report)) == (2, ["committed"] * 2)

    posted = len(lab.api.sent)
    lab.handle(lambda: lab.bot.push(message=word))
    lab.handle(lambda: lab.bot.say("기억해", STUDENT, reply_to=report))
    assert {path: path.read_bytes() for path in lab.memories()} == kept
    assert (len(lab.api.sent), lab.rows("SELECT count(*) FROM ledger")) == (posted, [(2,)])
    assert len(lab.model.turns()) == turns
    assert lab.rows("SELECT 1 FROM messages WHERE content LIKE '%기억해%'", db="state.db") == []


def a_changed_configuration_is_taken_and_a_broken_one_is_not(lab):
    lab.until_in_force(language="en", memory={"professor_user_ids": [STUDENT["id"]]})
    report = lab.offer("Backups run every night.")
    assert report["chat"]["id"] == STUDENT["id"]

    lab.configure(memory={"professor_user_id": PROFESSOR["id"]})
    alert = lab.posted("the last good configuration stays in force")
    assert "`memory.professor_user_id` is not a known key" in alert["text"]
    lab.handle(lambda: lab.bot.say(f"/memory remember {report['text'][-10:]} @{lab.bot.username}"))
    assert lab.states(report) == ["pending"]
    lab.handle(lambda: lab.bot.say("remember", STUDENT, reply_to=report))
    assert lab.states(report) == ["committed"]


def a_reply_sent_while_it_was_down_is_asked_for_once(lab):
    lab.until_in_force(language="en")
    report = lab.offer("Figures are drawn in greyscale.")
    lab.until_idle()
    lab.kill()
    lab.bot.say("remember", reply_to=report)

    lab.start()
    reminder = lab.posted("The gateway was restarted")
    assert (lab.states(report), lab.bot.updates) == (["pending"], [])

    # After a kill, Hermes may be busy resuming the chat's last turn.
    lab.bot.say(reminder["text"].partition("as in: ")[2].splitlines()[0], reply_to=reminder)
    lab.posted("✓", after=reminder)
    assert (lab.states(report), len(lab.memories())) == (["committed"], 4)
    assert lab.api.describe().count("Still waiting") == 1


def another_matter_is_kept_apart_and_only_forget_removes_it(lab):
    report = lab.offer("Every experiment runs with five seeds.")
    lab.bot.say("/memory remember: the printer is in room 12", reply_to=report)
    receipt = lab.posted("Proposal 1 is still open", after=report)
    assert "Private:" in receipt["text"]
    assert lab.states(report) == ["pending", "committed"]

    lab.hegi("forget", lab.hegi("recall", "printer")[0]["id"])
    card = lab.posted("To remove it from memory")
    lab.bot.say("/memory remember", reply_to=card)
    lab.posted("does not fit", after=card)
    assert len(lab.memories()) == 5
    lab.bot.say("/memory forget", reply_to=card)
    lab.posted("✓ Removed", after=card)
    assert len(lab.memories()) == 4
