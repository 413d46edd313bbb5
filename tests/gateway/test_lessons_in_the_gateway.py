"""Lessons in a real gateway, from the operator's words to the agent's next prompt."""

import re

import pytest

from support.bot_api import PROFESSOR, STUDENT, private
from support.lab import Lab
from support.model_server import ToolCall

pytestmark = pytest.mark.gateway

CHAT = private(PROFESSOR)
ENTRY = "Always give distances in metric units."
FETCH = '[ "$1" = --mirror ] || { echo "error: 403 Forbidden"; exit 1; }\n'


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    config = {"approvals": {"destructive_slash_confirm": False}}
    with Lab(tmp_path_factory.mktemp("lessons") / "home", config=config) as lab:
        lab.configure(
            lessons={"quiet_minutes": 0, "digest_hours": 0}, recall={"timeout_seconds": 30}
        )
        yield lab.start()


def say(lab, text, **how):
    lab.handle(lambda: lab.bot.say(text, chat=CHAT, **how))


def approve(lab, words, reply="remember shared"):
    """Answer the digest that holds these words, and return the receipt."""
    digest = lab.posted(words)
    assert digest["chat"]["id"] == PROFESSOR["id"]
    say(lab, reply, reply_to=digest)
    assert lab.states(digest) == ["committed"]
    return lab.api.sent[-1]


def system_prompt_of_a_new_session(lab, question):
    sent = len(lab.api.sent)
    lab.bot.say("/new", chat=CHAT)
    lab.until(lambda: len(lab.api.sent) > sent, "the new session")
    say(lab, question)
    return lab.model.wait_for_turn(question).messages[0]["content"]


def test_an_approved_correction_is_in_the_next_sessions_prompt_until_it_is_undone(lab):
    say(lab, "How far is Busan?")
    say(lab, f"No. {ENTRY}")
    lab.posted(ENTRY)
    assert ENTRY not in system_prompt_of_a_new_session(lab, "How far is Daegu?")

    receipt = approve(lab, ENTRY)
    assert ENTRY in system_prompt_of_a_new_session(lab, "How far is Jeju?")

    say(lab, "undo", reply_to=receipt)
    assert ENTRY not in system_prompt_of_a_new_session(lab, "How far is Ulsan?")
    assert lab.refused_hosts() == []


def test_a_private_rule_is_in_that_persons_next_session_and_never_in_the_groups(lab):
    rule = "Always leave Tuesdays free for my dialysis."
    say(lab, rule)
    approve(lab, "dialysis", "remember")

    system_prompt_of_a_new_session(lab, "Good morning.")
    say(lab, "And good evening.")
    question = "Which days are free for dialysis?"
    lab.handle(lambda: lab.bot.say(question, sender=STUDENT))

    assert lab.model.wait_for_turn("Good morning.").text.count(rule) == 1
    assert lab.model.wait_for_turn("And good evening.").text.count(rule) == 1
    assert "Tuesdays" not in lab.model.wait_for_turn(question).text


def test_a_cron_jobs_lesson_and_a_new_skill_are_in_its_next_run(lab):
    script = lab.scratch / "fetch.sh"
    script.write_text(FETCH)
    prompt = "Fetch the feeds."
    created = lab.run("cron", "create", "0 3 1 1 *", prompt, "--deliver", "local", check=True)
    job = re.search(r"Created job: (\w+)", created.stdout)[1]
    calls = [ToolCall("terminal", {"command": f"sh {script}{f}"}) for f in ("", " --mirror")]
    lab.model.script(*calls, when=lambda request: request.is_turn and prompt in request.text)

    lab.run("cron", "run", job, check=True)
    approve(lab, f"Cron job {job}", "remember")
    say(lab, "Whenever you publish, first build the site, then check the links, then upload it.")
    approve(lab, "publish/SKILL.md")
    lab.run("cron", "run", job, check=True)

    first, second = (turn for turn in lab.model.turns() if prompt in turn.last)
    assert ("--mirror" in first.text, "Whenever you publish" in first.text) == (False, False)
    assert f"`sh {script} --mirror` worked" in second.last
    assert "Whenever you publish" in second.messages[0]["content"]
