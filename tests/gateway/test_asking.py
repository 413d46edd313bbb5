"""`/hegi` and a reply to a list of tasks, through a real gateway."""

import pytest

from support.bot_api import GROUP, STUDENT


@pytest.mark.gateway
def test_a_student_proposes_finds_and_closes_a_task_with_no_agent_turn(lab):
    def ask(text, *sender, **how):
        sent = len(lab.api.sent)
        lab.handle(lambda: lab.bot.say(text, *sender, **how))
        return lab.api.sent[sent:][-1]

    turns, hegi = len(lab.model.turns()), f"/hegi@{lab.bot.username}"
    task = lab.hegi("actions", "add", "Defrost it", "--owner", "Student", "--for", str(GROUP["id"]))

    assert f"Send {hegi} and" in ask("/hegi", STUDENT)["text"]
    report = ask(f"{hegi} remember The freezer stays at minus eighty.", STUDENT)
    assert "minus eighty" not in ask(f"{hegi} find freezer", STUDENT)["text"]
    ask("remember", reply_to=report)
    assert "minus eighty" in ask("/memory find freezer", STUDENT, reply_to=report)["text"]

    listed = ask(f"{hegi} tasks", STUDENT)
    assert task["id"] in listed["text"]
    assert "Defrost it" in ask("냈습니다", STUDENT, reply_to=listed)["text"]
    assert task["id"] not in [item["id"] for item in lab.hegi("actions")]
    assert len(lab.model.turns()) == turns
