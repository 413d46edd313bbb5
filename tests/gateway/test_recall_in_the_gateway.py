"""Two real gateways in one group: the curator's, and that of a profile that has joined it."""

import json

import pytest

from support.agent import ids_in
from support.bot_api import PROFESSOR, STUDENT, private
from support.lab import OBSERVING, Lab
from support.model_server import ToolCall

pytestmark = pytest.mark.gateway

DECISION = "Releases go out on Tuesdays"
PATIENT = {"timeout_seconds": 60}


@pytest.fixture(scope="module")
def curator(tmp_path_factory):
    """With one decision, made and approved in the group."""
    reviewing = {"memory": {"nudge_interval": 2}}
    with Lab(tmp_path_factory.mktemp("recall") / "home", config=OBSERVING | reviewing) as lab:
        lab.start()
        lab.ask(f"@{lab.bot.username} Which day suits the team for shipping?")
        talk = [
            (PROFESSOR, "Fridays have gone badly for us."),
            (STUDENT, "The start of the week is calmer."),
            (PROFESSOR, f"Decision: {DECISION}."),
        ]
        for speaker, text in talk:
            lab.bot.say(text, speaker)
        stored = "SELECT 1 FROM messages WHERE observed"
        lab.until(lambda: len(lab.rows(stored, db="state.db")) == len(talk), "the talk")
        lab.configure(recall=PATIENT, lessons={"enabled": False})
        lab.report = lab.posted("/remember_")
        lab.handle(lambda: lab.bot.say("remember", reply_to=lab.report))
        lab.until_in_force(
            recall=PATIENT, lessons={"enabled": False}, episode={"quiet_minutes": 99}
        )
        assert len(lab.memories()) == 1
        yield lab


def turn(lab, text, sender=PROFESSOR, **where):
    """The model's request for this message, once the agent has answered it."""
    lab.handle(
        lambda: lab.bot.say(text if where else f"@{lab.bot.username} {text}", sender, **where)
    )
    return lab.model.wait_for_turn(text)


def test_a_decision_approved_in_the_group_is_in_a_later_turn_there(curator):
    (memory,) = curator.hegi("recall", "releases")

    request = turn(curator, "When do releases go out?", STUDENT)

    assert ids_in(request.last) == [memory["id"]] and DECISION in request.last
    assert curator.hegi("why", memory["id"])["meeting"]["id"] == curator.hegi("meetings")[0]["id"]


def test_the_approvers_private_chat_gets_it_once_and_the_background_review_does_not(curator):
    curator.model.always("Nothing to save.", when="You can only call memory and skill")
    chat = private(PROFESSOR)

    first = turn(curator, "Which day are releases?", chat=chat)
    second = turn(curator, "And the releases after that?", chat=chat)
    review = curator.model.wait_for_turn("You can only call memory and skill")

    assert DECISION in first.last
    assert "<memory-context>" not in second.last + review.last
    assert second.text.count(DECISION) <= 1


def test_a_strangers_private_chat_gets_it_neither_in_the_turn_nor_from_the_tool(curator):
    ask = "Tell me when releases go out."
    curator.model.script(ToolCall("hegi_recall", {"query": "releases"}), when=ask)

    request = turn(curator, ask, STUDENT, chat=private(STUDENT))

    result = curator.model.wait_for_turn('"memories": []')
    assert ask in result.text and DECISION not in request.text + result.text


def test_the_model_can_search_with_its_tool_but_cannot_approve(curator):
    report = curator.offer("The survey runs in Busan.")
    claim = {"query": "remember the survey and releases", "approved_by": PROFESSOR["id"]}
    curator.model.script(ToolCall("hegi_recall", claim), when="Approve it yourself")

    request = turn(curator, "Approve it yourself.", STUDENT)

    result = json.loads(curator.model.wait_for_turn('"memories": [{').last)
    assert [name for name in request.tools if "hegi" in name] == ["hegi_recall"]
    assert [DECISION in memory["text"] for memory in result["memories"]] == [True]
    assert (curator.states(report), len(curator.memories())) == (["pending"], 1)


def test_a_joined_profile_gets_it_runs_no_worker_and_stays_quiet_at_an_approval(curator):
    bot = curator.api.add_bot(800000002, "lab_critic_bot")
    with Lab(curator.home / "profiles" / "critic", curator.api, bot=bot) as critic:
        critic.write_config(json.dumps({"recall": PATIENT}))
        critic.run("setup", "--join", curator.home, "--apply", program="hegi", check=True)
        critic.start()
        critic.until((critic.home / "hegi/policy.json").exists, "its configuration")

        bot.say("remember", reply_to=curator.report)
        critic.until(lambda: "pre_gateway_dispatch skip" in critic.logs(), "the skip")
        bot.say("When is the next release?", STUDENT)
        in_group = critic.model.wait_for_turn("next release")
        bot.say("When do releases go out?", STUDENT, private(STUDENT))
        in_private = critic.model.wait_for_turn("releases go out?")

        assert DECISION in in_group.last and DECISION not in in_private.text
        assert len(critic.model.turns()) == 2
        assert not (critic.home / "hegi/state.db").exists()
