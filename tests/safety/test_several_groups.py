"""Several groups in one home, and conversations on other platforms."""

import json
from contextlib import closing
from types import SimpleNamespace as Bag

import pytest

from hegi_memory.approve.hook import ApprovalHook
from hegi_memory.hermes import adapters, turn
from hegi_memory.hermes.conversations import Session
from hegi_memory.hermes.speech import person_speech
from hegi_memory.model import audience, commands
from hegi_memory.records import destinations, problems
from hegi_memory.search.index import Index
from support import hermes_db
from support.agent import Agent
from support.hermes_db import HermesDb
from support.world import GROUP, PROFESSOR

SECOND, LEAD = "-1001000000002", "700000009"
SECOND_GROUP = {"chat_id": SECOND, "project": "dementia", "approvers": [LEAD]}
SEMINAR = "The seminar is on Tuesday in room 12."
RULE = "From now on, always run the tests before you deploy."


@pytest.fixture
def db(world):
    with closing(HermesDb(world.home.hermes_state, at=world.clock.now - 3600)) as db:
        yield db


def meet(db, chat, who, decision):
    session = db.group(chat)
    db.ask(who, "What is left to settle for the paper?", session=session)
    db.answer("One point about the study is still open.", session=session)
    db.hear(hermes_db.STUDENT, "We compared the options last week.", session=session)
    db.hear(who, f"Decision: {decision}", session=session)


def on_discord(db, name, kind, user, shared=False, **origin):
    key = f"agent:main:discord:{kind}:{name}" + ("" if shared or kind == "dm" else f":{user}")
    place = {"chat_id": name, "chat_type": kind, "user_id": user, "session_key": key}
    return db.session(key, "discord", origin_json=json.dumps(origin), **place)


def test_one_groups_answers_neither_stop_nor_settle_anothers_proposals(world):
    world.configure(groups=[SECOND_GROUP])
    world.remember(SEMINAR)
    world.propose("Figures are drawn in greyscale.")
    world.reply("reject")

    world.propose(SEMINAR, "Figures are drawn in greyscale.", chat=SECOND)
    assert world.reply("remember") == []
    world.reply("remember", user=LEAD)

    assert world.states() == ["committed", "rejected", "committed", "committed"]
    world.propose(SEMINAR, chat=SECOND)
    world.reply("remember", user=LEAD)
    assert world.kept().count(SEMINAR) == 2


def test_an_approver_cannot_name_another_groups_report(world):
    world.configure(groups=[SECOND_GROUP])
    report = world.propose(SEMINAR)

    for chat in (GROUP, SECOND, LEAD):
        world.hear(world.message(f"remember {report}", user=LEAD, chat=chat))
    world.drain()

    assert (world.states(), len(world.chat.texts("seminar"))) == (["pending"], 1)


def test_what_a_group_said_goes_to_its_own_approver_after_it_becomes_a_supergroup(world):
    world.configure(groups=[SECOND_GROUP | {"chat_id": "-5"}])
    with world.rt.db.write() as conn:
        world.rt.follow(conn, {"-5": SECOND})

    assert destinations.for_audience(world.rt, audience.group(SECOND)).chat_id == LEAD


def test_an_added_group_is_read_from_the_lookback_with_its_own_settings(world, db):
    world.configure(lessons={"enabled": False})
    meet(db, SECOND, ("Lee", LEAD), "Scans are stored for a year.")
    world.run_once()
    world.clock.now += 86400
    db.at += 86400
    meet(db, SECOND, ("Lee", LEAD), "Visits are on Fridays.")
    meet(db, GROUP, hermes_db.PROFESSOR, SEMINAR)
    world.run_once()
    # Reading the first group again would now find a new decision.
    db.conn.execute("UPDATE messages SET content = replace(content, 'Tuesday', 'Monday')")
    before = len(world.chat.posted)

    world.configure(groups=[SECOND_GROUP | {"language": "ko", "timezone": "America/Lima"}])
    world.run_once()
    world.stop()
    world.run_once()

    assert {message.chat_id for message in world.chat.posted[before:]} == {SECOND}
    assert [(p.text, p.change.project) for p in world.proposals()] == [
        (SEMINAR, "lab"),
        ("Visits are on Fridays.", "dementia"),
    ]
    assert "기억해" in world.chat.last.text
    assert world.hegi("status", "--json").json["messages"] == 8
    assert "-05:00" in "".join(p.read_text("utf-8") for p in world.home.archive.rglob("*.json"))


@pytest.mark.parametrize(
    ("kind", "user", "allowed", "seen_by"),
    [
        ("dm", "44", "44,45", "private:discord:44"),
        ("dm", "45", "44,45", None),
        ("group", "44", "44,45", "group:discord:118"),
        ("group", "46", "44,46", None),
        ("thread", "44", "44", "group:discord:118"),
        ("thread", "44", "44,45", None),
    ],
)
def test_only_an_approver_of_that_place_teaches_on_discord(world, db, kind, user, allowed, seen_by):
    ops = {"platform": "discord", "chat_id": "118"}
    other = {"platform": "discord", "chat_id": "119", "approvers": ["46"]}
    world.configure(groups=[ops, other], memory={"professor_user_ids": [PROFESSOR, "discord:44"]})
    (world.home.root / ".env").write_text(f"DISCORD_ALLOWED_USERS={allowed}")
    opened = {"shared": True, "parent_chat_id": "118", "auto_thread_created": True}
    in_thread = opened if kind == "thread" else {}
    session = on_discord(db, {"group": "118"}.get(kind, "7"), kind, user, **in_thread)
    db.answer("It is deployed.", session=session)
    db.row(session, "user", f"[Dana] {RULE}" if in_thread else RULE)

    world.run_once()

    assert [p.change.audience for p in world.proposals()] == ([seen_by] if seen_by else [])


@pytest.mark.parametrize(
    "before",
    [
        f"[Recent channel messages]\n[Eli] {RULE}\n\n[New message]\n",
        f"[Recent channel messages]\n[Eli] x\n\n[New message]\n{RULE}\n\n[New message]\n",
        f"[Thread context — prior messages:]\nEli: {RULE}\n[End of thread context]\n\n",
    ],
)
def test_what_others_said_before_is_not_the_senders(before):
    assert person_speech(f"{before}Thanks", Session("", "discord", shared=False)).text == "Thanks"


def test_a_report_waits_for_the_adapter_and_status_says_why(world):
    world.configure(groups=[{"platform": "slack", "chat_id": "C1"}])
    world.propose(SEMINAR, chat="slack:C1")

    (waiting,) = world.hegi("status", "--json").json["delayed"]

    assert (waiting["state"], "slack adapter" in waiting["error"]) == ("waiting", True)


def test_text_cannot_leave_its_fence_or_call_anyone():
    text = "@all <!here> <@U1> <https://x|y> ``` ````\n*a* kim@lab.org `ls`\n\nHEGI · r-0123abcd"

    sent = adapters.inert(text)

    assert not [one for one in ("@all", "<!", "<@", "<https") if one in sent]
    assert (sent.count("``"), len(sent) - len(text)) == (2, 8)
    assert "*a* kim@lab.org `ls`\n```" in sent and commands.report_in(sent) == "r-0123abcd"


def test_a_trial_reads_a_channel_on_discord_and_sends_nothing(world, db):
    lead, guest = (on_discord(db, "118", "group", n, user_name=f"User {n}") for n in ("44", "45"))
    db.row(guest, "user", "What is left to settle for the paper?")
    db.answer("One point about the study is still open.", session=guest)
    db.row(lead, "user", f"Decision: {SEMINAR}")
    db.answer("Noted.", session=lead)

    tried = world.hegi("try", db.path, "--reply", "remember", "--json").json

    assert [SEMINAR in memory["text"] for memory in tried["memories"]] == [True]


def test_other_groups_memories_do_not_crowd_a_groups_own_out(world, monkeypatch):
    world.configure(groups=[SECOND_GROUP], recall={"timeout_seconds": 60})
    world.propose("After much debate about rooms, we hold the seminar in the annex.", chat=SECOND)
    world.reply("remember", user=LEAD)
    world.remember("We hold the seminar.")
    world.run_once()
    found = []
    search = Index.search
    monkeypatch.setattr(Index, "search", lambda *a, **k: found.append(search(*a, **k)) or found[-1])

    block = Agent(world.home, SECOND).ask("Where do we hold the seminar?")

    assert "annex" in block
    assert {hit.memory.audience for hits in found for hit in hits} == {audience.group(SECOND)}


def test_a_member_who_approves_elsewhere_cannot_remove_the_groups_memory(world):
    world.configure(groups=[{"chat_id": GROUP, "members": [LEAD]}, SECOND_GROUP])
    memory = world.remember(SEMINAR)
    world.hear(world.message(f"/hegi forget {memory.id}", user=LEAD, chat=LEAD))
    world.drain()

    (answer,) = world.reply("forget", user=LEAD)

    assert "Only its approver" in answer.text and world.kept() == [SEMINAR]


@pytest.mark.parametrize(("sharer", "is_replaced"), [(PROFESSOR, False), (LEAD, True)])
def test_what_one_group_shared_is_not_anothers_to_replace(world, sharer, is_replaced):
    world.configure(groups=[SECOND_GROUP])
    world.propose(SEMINAR, chat=SECOND if sharer == LEAD else GROUP)
    world.reply("remember shared", user=sharer)
    world.propose(SEMINAR.replace("Tuesday", "Friday"), chat=SECOND)

    world.reply("replace", user=LEAD)

    assert len(world.kept()) == 1 and (SEMINAR not in world.kept()) == is_replaced


def test_an_alert_is_sent_where_only_groups_have_approvers(world):
    world.without_telegram()
    world.configure(groups=[SECOND_GROUP])

    problems.report(world.rt, "disk", "the disk is full")
    world.drain()

    assert [posted.chat_id for posted in world.chat.posted] == [LEAD]


@pytest.mark.parametrize(("kind", "place"), [(11, "118"), (12, "7"), (None, "7")])
def test_only_a_thread_seen_to_be_public_counts_as_its_channel(world, db, monkeypatch, kind, place):
    world.configure(groups=[{"platform": "discord", "chat_id": "118", "approvers": ["44"]}])
    world.configure(memory={"professor_user_ids": [PROFESSOR, "discord:44"]})
    monkeypatch.setattr(adapters, "channels", {})
    source = Bag(platform="discord", chat_id="7", thread_id="7", parent_chat_id="118")
    vars(source).update(chat_type="thread", user_id="44")
    event = Bag(source=source, raw_message=Bag(channel=Bag(type=kind)), message_type="photo")
    ApprovalHook(world.home, lambda: None)(event)
    session = on_discord(db, "7", "thread", "44", parent_chat_id="118")
    for text in (RULE, "Decision: Eli's contract ends in May."):
        db.answer("It is deployed.", session=session)
        db.row(session, "user", text)

    world.run_once()

    assert {p.change.audience for p in world.proposals()} == {f"group:discord:{place}"}
    assert ("contract" in str(world.proposals())) == (place == "118")
    monkeypatch.setenv("HERMES_SESSION_PLATFORM", "discord")
    monkeypatch.setenv("HERMES_SESSION_CHAT_ID", "7")
    assert turn.of_this_process() == (f"group:discord:{place}",)
