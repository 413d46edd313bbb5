"""A curator in a named profile, under one gateway that serves all profiles."""

import pytest

from support.bot_api import PROFESSOR, STUDENT, private
from support.lab import OBSERVING, Lab
from support.minutes import answer, claim, is_minutes_call

pytestmark = pytest.mark.gateway

DECISION = "All raw recordings are stored as FLAC."
QUESTION = "How are raw recordings stored?"


def test_it_reports_with_its_own_bot_and_model_and_only_it_recalls(tmp_path):
    with Lab(tmp_path / "home", config={"gateway": {"multiplex_profiles": True}}) as root:
        bot = root.api.add_bot(800000002, "curator_bot")
        with Lab(root.home / "profiles" / "curator", root.api, bot=bot, config=OBSERVING) as named:
            named.configure(analysis={"engine": "auto"}, episode={"minimum_agents": 0})
            decided = claim("decision", DECISION, "stored as FLAC")
            named.model.always(answer(decided), when=is_minutes_call)
            root.start().until(lambda: bot.polls > 1, "the second profile's bot")

            bot.say("What is left to settle for the paper?")
            bot.say("One point about the study is still open.", STUDENT)
            bot.say("We compared the audio formats last week.", STUDENT)
            bot.say("Decision: raw recordings are stored as FLAC")
            bot.say("Are you listening?", chat=private(PROFESSOR))
            report = root.posted(f"1. {DECISION}")
            assert report["from"]["id"] == bot.id

            bot.say("remember", reply_to=report)
            root.until(lambda: named.states(report) == ["committed"], "the commit")
            root.until(lambda: named.hegi("recall", "raw recordings"), "the index")
            for agent in (named, root):
                agent.bot.say(f"@{agent.bot.username} {QUESTION}")
            assert DECISION in named.model.wait_for_turn(QUESTION).text
            assert DECISION not in root.model.wait_for_turn(QUESTION).text

            assert len(named.memories()) == 1 and not (root.home / "hegi").exists()
            assert not any(map(is_minutes_call, root.model.requests))
            assert named.hegi("status")["worker"]["pid"] == root.process.pid
