"""One real gateway with two Telegram groups and Hermes's own Discord adapter."""

import pytest

from hegi_memory.model import commands
from support import discord_api
from support.bot_api import GROUP, PROFESSOR, STUDENT, private
from support.discord_api import CHANNEL, GUEST, LEAD, OTHER_CHANNEL, DiscordApi
from support.lab import Lab

pytestmark = pytest.mark.gateway

SECOND = GROUP | {"id": -1001000000002, "title": "Dementia study"}
CHAIR = PROFESSOR | {"id": 700000009, "first_name": "Lee"}
# Each would stop the others at the gate, if they met.
DAYS = ("Tuesdays", "Thursdays", "Saturdays")
SETTINGS = {
    "groups": [
        {"chat_id": SECOND["id"], "project": "dementia", "approvers": [CHAIR["id"]]},
        {"platform": "discord", "chat_id": CHANNEL, "project": "ops", "approvers": [LEAD["id"]]}
        | {"members": [f"telegram:{STUDENT['id']}"]},
    ],
    "episode": {"quiet_minutes": 0.03},
    "lessons": {"enabled": False},
    "recall": {"timeout_seconds": 60},
}


@pytest.fixture
def lab(tmp_path):
    chats = [str(GROUP["id"]), str(SECOND["id"])]
    config = {
        "telegram": {"require_mention": True, "observe_unmentioned_group_messages": True}
        | {"group_allowed_chats": chats},
        "platforms": {"discord": {"enabled": True, "extra": {"slash_commands": False}}},
        "plugins": {"enabled": ["hegi-memory", "discord-stand-in"]},
    }
    dotenv = {
        "TELEGRAM_ALLOWED_USERS": f"{PROFESSOR['id']},{STUDENT['id']},{CHAIR['id']}",
        "DISCORD_BOT_TOKEN": "stand-in",
        "DISCORD_HOME_CHANNEL": CHANNEL,
        # Hermes lets all of them through, so that each refusal is the plugin's own.
        "DISCORD_ALLOWED_USERS": f"{LEAD['id']},{GUEST['id']},{discord_api.OTHER_BOT['id']}",
        "DISCORD_ALLOW_BOTS": "all",
        "DISCORD_REACTIONS": "false",
        "DISCORD_COMMAND_SYNC_POLICY": "off",
    }
    with DiscordApi() as discord, Lab(tmp_path / "home", config=config, dotenv=dotenv) as lab:
        lab.discord, lab.api.chats[SECOND["id"]] = discord, SECOND
        discord.install(lab.home)
        yield lab.start()


def test_each_conversation_goes_from_talk_to_recall_and_nothing_crosses_over(lab):
    first, second, third = each_meeting_is_reported_where_it_was_held(lab)
    nothing_but_the_approvers_own_word_counts(lab, first, second, third)
    each_approver_commits_their_own_once(lab, first, second, third)
    each_place_recalls_only_its_own(lab)
    a_long_private_report_is_answered_in_private(lab)

    assert lab.refused_hosts() == []
    assert (lab.hegi("audit")["ok"], lab.hegi("dead-letters")) == (True, [])


def ask_on_discord(lab, text, sender=LEAD, chat=CHANNEL):
    """The model's request for this message, once the agent has answered it."""
    said = lab.discord.say(text, sender, chat)
    lab.discord.posted("Noted.", after=said)
    return said, lab.model.wait_for_turn(text).last


def skipped(lab, send):
    count = lab.logs().count("pre_gateway_dispatch skip")
    send()
    lab.until(lambda: lab.logs().count("pre_gateway_dispatch skip") > count, "the hook")
    lab.until_idle()


def each_meeting_is_reported_where_it_was_held(lab):
    for chat, who, day in ((GROUP, PROFESSOR, DAYS[0]), (SECOND, CHAIR, DAYS[1])):
        lab.ask(f"@{lab.bot.username} Which day suits the team for shipping?", chat=chat)
        lab.bot.say("Fridays have gone badly for us.", STUDENT, chat)
        lab.bot.say(f"Decision: Releases go out on {day}.", who, chat)
    opening, _ = ask_on_discord(lab, "Which day suits ops for shipping?")
    ask_on_discord(lab, f"Decision: Releases go out on {DAYS[2]}.", chat=opening["id"])
    lab.configure(**SETTINGS)

    reports = [lab.posted(day) for day in DAYS[:2]] + [lab.discord.posted(DAYS[2])]
    lab.until_in_force(**SETTINGS | {"episode": {"quiet_minutes": 99}})
    lab.until_idle()
    places = [GROUP["id"], SECOND["id"], opening["id"]]
    assert [m["chat"]["id"] for m in reports[:2]] + [reports[2]["channel_id"]] == places
    return reports


def states(lab):
    return dict(lab.rows("SELECT candidate ->> '$.change.project', state FROM proposals"))


def nothing_but_the_approvers_own_word_counts(lab, first, second, third):
    discord, thread = lab.discord, third["channel_id"]
    named = f"remember {commands.report_in(third['content'])}"
    footer = "All set.\n\n" + third["content"].splitlines()[-1]
    imitation = discord.message(discord_api.BOT, thread, footer)
    forward = {"type": 0, "content": named, "attachments": [], "embeds": []}
    forward |= {"timestamp": third["timestamp"], "edited_timestamp": None}

    def joined_by_a_guest():
        discord.say("remember", reply_to=third)
        discord.say("1", GUEST, thread)

    for send in (
        lambda: discord.say("remember", GUEST, reply_to=third),
        lambda: discord.say("remember", discord_api.OTHER_BOT, reply_to=third),
        lambda: discord.say("remember", reply_to=imitation),
        lambda: discord.say("> remember", reply_to=third),
        lambda: discord.say(named, chat=OTHER_CHANNEL),
        lambda: discord.say(named, GUEST, discord.private(GUEST)),
        lambda: discord.say(f"remember {commands.report_in(first['text'])}", chat=thread),
        lambda: lab.bot.say(named, chat=private(PROFESSOR)),
        lambda: lab.bot.say("remember", PROFESSOR, reply_to=second),
        lambda: lab.bot.say("remember", CHAIR, reply_to=first),
        lambda: discord.say("", chat=thread, message_snapshots=[{"message": forward}]),
        joined_by_a_guest,
    ):
        skipped(lab, send)

    assert (set(states(lab).values()), lab.memories()) == ({"pending"}, [])


def each_approver_commits_their_own_once(lab, first, second, third):
    skipped(lab, lambda: lab.bot.say("remember", reply_to=first))
    skipped(lab, lambda: lab.bot.say("remember", CHAIR, reply_to=second))
    for _ in range(2):
        skipped(lab, lambda: lab.discord.say("remember", reply_to=third))

    assert states(lab) == dict.fromkeys(("lab", "dementia", "ops"), "committed")
    approvers = [str(PROFESSOR["id"]), str(CHAIR["id"]), f"discord:{LEAD['id']}"]
    assert [who for (who,) in lab.rows("SELECT approved_by FROM ledger ORDER BY seq")] == approvers
    assert lab.discord.posted("✓")["channel_id"] == third["channel_id"]


def each_place_recalls_only_its_own(lab):
    def recalled(text):
        return [day for day in DAYS if day in text]

    for number, (who, chat, day) in enumerate(
        [
            (STUDENT, GROUP, DAYS[0]),
            (STUDENT, SECOND, DAYS[1]),
            (CHAIR, private(CHAIR), DAYS[1]),
            (STUDENT, private(STUDENT), DAYS[2]),
        ]
    ):
        question = f"When do releases go out{'?' * (number + 1)} Thanks"
        lab.bot.say(f"@{lab.bot.username} {question}", who, chat)
        assert recalled(lab.model.wait_for_turn(question).last) == [day]
    for number, (who, chat, days) in enumerate(
        [
            (GUEST, CHANNEL, [DAYS[2]]),
            (LEAD, lab.discord.private(LEAD), [DAYS[2]]),
            (LEAD, OTHER_CHANNEL, []),
            (GUEST, lab.discord.private(GUEST), []),
        ]
    ):
        question = f"So when do releases go out{'?' * (number + 1)} Cheers"
        assert recalled(ask_on_discord(lab, question, who, chat)[1]) == days
    asked = lab.discord.say("/hegi find releases", GUEST, lab.discord.posted("✓")["channel_id"])
    assert recalled(lab.discord.posted("Releases", after=asked)["content"]) == [DAYS[2]]


def a_long_private_report_is_answered_in_private(lab):
    text = "Page @everyone and <@4455667799> with ``` **care**. " + "Check the pumps first. " * 110
    lab.file(text, audience=f"private:discord:{LEAD['id']}")
    start = lab.discord.posted("**care**")
    lab.until_idle()
    parts = [m for m in lab.discord.sent if int(m["id"]) >= int(start["id"])]

    assert len(parts) > 1 and {m["channel_id"] for m in parts} == {lab.discord.private(LEAD)}
    assert all(commands.report_in(m["content"]) and m["content"].count("```") == 2 for m in parts)
    assert "@everyone" not in start["content"] and "<@" not in start["content"]
    skipped(lab, lambda: lab.discord.say("remember", reply_to=parts[-1]))
    assert lab.discord.posted("✓", after=start)["channel_id"] == start["channel_id"]
    assert len(lab.memories()) == 4
