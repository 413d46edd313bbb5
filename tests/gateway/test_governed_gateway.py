"""A real gateway under each posture. Hermes reads its configuration anew for each session."""

import itertools
import subprocess

import pytest

from support import fleets
from support.bot_api import FORUM, PROFESSOR, private
from support.lab import Lab
from support.model_server import ToolCall

pytestmark = pytest.mark.gateway

EAGER = {"memory": {"nudge_interval": 1}, "skills": {"creation_nudge_interval": 1}}
NOTE = "Spectrograms of the quokka are drawn in greyscale."
_topics = itertools.count(10)


def test_govern_decides_what_a_real_agent_may_write(tmp_path):
    with Lab(tmp_path / "home", config=EAGER) as lab:
        lab.configure(lessons={"enabled": False})
        lab.api.chats[FORUM["id"]] = FORUM
        lab.start()
        as_it_comes_hermes_reviews_and_writes_unasked(lab)
        governed_a_memory_call_arrives_as_a_proposal(lab)
        governed_a_skill_arrives_as_a_proposal(lab)
        a_write_approved_in_hermes_is_not_applied_again(lab)
        a_purge_beside_the_running_gateway_leaves_no_copy(lab)
        a_plain_reply_to_a_purge_leaves_what_only_mentions_it(lab)
        off_leaves_no_background_review(lab)


def say(lab, text, **how):
    lab.handle(lambda: lab.bot.say(text, chat=private(PROFESSOR), **how))


def turn(lab, *calls):
    """In a topic of its own, and so in a new session."""
    topic = next(_topics)
    lab.model.script(*calls, when=f"Request {topic}.")
    lab.handle(lambda: lab.bot.say(f"Request {topic}.", chat=FORUM, topic=topic))


def govern(lab, posture):
    (profile,) = lab.hegi("govern", "--posture", posture, "--apply")["profiles"]
    assert profile["posture"] == posture


def reviews(lab):
    return [request for request in lab.model.requests if "Review the conversation" in request.last]


def note(text):
    return ToolCall("memory", {"action": "add", "target": "memory", "content": text})


def as_it_comes_hermes_reviews_and_writes_unasked(lab):
    turn(lab, note("Use metres."))

    lab.model.wait(lambda: reviews(lab))
    assert fleets.remembered(lab.home) == ["Use metres."]


def governed_a_memory_call_arrives_as_a_proposal(lab):
    govern(lab, "governed")
    turn(lab, note(NOTE))

    report = lab.posted("Staged by Hermes")
    assert NOTE in report["text"] and fleets.remembered(lab.home) == ["Use metres."]

    say(lab, "remember", reply_to=report)
    assert fleets.remembered(lab.home) == ["Use metres.", NOTE]
    assert list(lab.home.glob("pending/*/*.json")) == []


def governed_a_skill_arrives_as_a_proposal(lab):
    text, path = fleets.skill_text("tidy-clips"), lab.home / "skills/tidy-clips/SKILL.md"
    turn(lab, ToolCall("skill_manage", {"action": "create", "name": "tidy-clips", "content": text}))

    report = lab.posted("name: tidy-clips")
    assert not path.exists()

    say(lab, "remember", reply_to=report)
    assert path.read_text() == text


def a_write_approved_in_hermes_is_not_applied_again(lab):
    turn(lab, note("The van is booked weekly."))
    report = lab.posted("The van is booked weekly.")
    (pending,) = lab.home.glob("pending/memory/*.json")

    lab.bot.say(f"/memory approve {pending.stem}", chat=private(PROFESSOR))
    lab.until(lambda: lab.states(report) == ["superseded"], "the proposal to be withdrawn")
    say(lab, "remember", reply_to=report)

    assert fleets.remembered(lab.home) == ["Use metres.", NOTE, "The van is booked weekly."]
    assert lab.rows("SELECT count(*) FROM ledger") == [(2,)]


def a_purge_beside_the_running_gateway_leaves_no_copy(lab):
    (name,) = [item["id"] for item in lab.hegi("journey") if item["text"] == NOTE]
    lab.hegi("forget", name, "--purge")

    say(lab, "forget", reply_to=lab.posted(f"Purge {name}"))

    assert str(lab.home / "state.db") in lab.posted("Purged")["text"]
    search = ["grep", "-rl", "quokka", lab.home / "hegi", lab.home / "memories"]
    found = subprocess.run(search, capture_output=True, text=True)
    assert (found.stdout, found.returncode) == ("", 1)
    assert lab.hegi("audit")["ok"]


def a_plain_reply_to_a_purge_leaves_what_only_mentions_it(lab):
    fleets.remember(lab.home, "Python", "Port the loader to Python.", "Python is slow.")
    (name,) = [item["id"] for item in lab.hegi("journey") if item["text"] == "Python"]
    lab.hegi("forget", name, "--purge")
    card = lab.posted(f"Purge {name}")
    assert "Port the loader to Python." in card["text"]

    say(lab, "forget", reply_to=card)
    lab.posted(f"Purged {name}")
    assert fleets.remembered(lab.home) == ["Port the loader to Python.", "Python is slow."]

    (slow,) = [item["id"] for item in lab.hegi("journey") if "slow" in item["text"]]
    say(lab, "forget 3", reply_to=card)
    lab.posted(f"Purged {slow}")
    assert fleets.remembered(lab.home) == ["Port the loader to Python."]


def off_leaves_no_background_review(lab):
    """With this profile's settings, each of these turns was enough for a review before."""
    govern(lab, "off")
    kept, first = fleets.remembered(lab.home), len(lab.model.requests)

    for _ in range(3):
        turn(lab, note("Use feet."))
    lab.stop()

    since = lab.model.requests[first:]
    assert len([request for request in since if request.is_turn]) == 3 * 2
    assert [request for request in reviews(lab) if request in since] == []
    assert (fleets.remembered(lab.home), list(lab.home.glob("pending/*/*.json"))) == (kept, [])
