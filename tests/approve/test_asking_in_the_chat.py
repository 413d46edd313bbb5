"""`/hegi VERB`, through the real hook and worker."""

import re
from unittest import mock

import pytest

from hegi_memory.chat import PER_MINUTE
from hegi_memory.errors import UnavailableError
from hegi_memory.hermes import policy
from hegi_memory.home import Home
from support import bot_api
from support.agent import Agent
from support.world import GROUP, PROFESSOR, STUDENT

NAS = "Recordings never leave the NAS."


def ask(world, text, to=None, **fields):
    """The texts that came back. Each is asked a while after the last."""
    world.clock.now += 10
    before, message = len(world.chat.posted), world.message(text, to, **fields)
    world.told = world.hear(message)
    world.drain()
    return [posted.text for posted in world.chat.posted[before:]]


@pytest.mark.parametrize(
    "text",
    [
        "/hegi find recordings",
        "/HEGI@lab_bot Find recordings",
        "/memory find recordings @lab_bot",
        "@lab_bot /hegi 찾기 recordings",
    ],
)
def test_anyone_in_the_group_finds_what_is_kept(world, text):
    memory = world.remember(NAS)

    (answer,) = ask(world, text, user=STUDENT)

    assert NAS in answer and memory.id in answer and world.told["action"] == "skip"


def test_why_quotes_the_evidence_and_a_hidden_memory_seems_not_to_exist(world):
    shared, secret = world.remember(NAS), world.remember("The safe opens with 7731.", PROFESSOR)

    assert f"Professor: “{NAS}”\nApproved on" in ask(world, f"/hegi why {shared.id}")[0]
    for verb in ("why", "forget"):
        assert ask(world, f"/hegi {verb} {secret.id}") == ask(world, f"/hegi {verb} nothing")
    assert "7731" not in ask(world, "/hegi find safe")[0]
    assert "7731" in ask(world, "/hegi find safe", chat=PROFESSOR)[0]


def test_hints_name_the_bot_in_a_group_and_follow_the_language_of_the_verb(world):
    for text, chat, form in (
        ("/hegi", GROUP, "Send /hegi@lab_bot and"),
        ("/hegi frobnicate", PROFESSOR, "Send /hegi and"),
        ("/hegi 도움말", GROUP, "/hegi@lab_bot 뒤에"),
    ):
        message = world.message(text, chat=chat)
        message.get_bot().username = "lab_bot"
        world.hear(message)
        world.drain()
        assert world.chat.last.text.startswith(form)


def test_memory_pending_lists_ours_and_still_reaches_hermes(world):
    report = world.propose(NAS)
    world.propose("The safe opens with 7731.", chat=PROFESSOR)

    (answer,) = ask(world, "/memory pending")

    assert world.told is None and f"{report}\n1. {NAS}" in answer and "7731" not in answer
    assert (ask(world, "/memory approve 1a2b"), world.told) == ([], None)


@pytest.mark.parametrize(
    "fields",
    [
        {"chat": "-1002000000002"},
        {"chat": STUDENT, "user": STUDENT},
        {"edit_date": 1},
        {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "X"}},
        {"from": {"id": 8, "is_bot": True, "first_name": "Bot"}},
    ],
)
def test_strangers_bots_edits_and_forwards_get_no_answer(world, fields):
    world.remember(NAS)

    assert ask(world, "/hegi find recordings", **fields) == []


def test_the_worker_checks_the_place_again(world):
    world.hear(world.message("/hegi help", chat="-1002000000002"))  # the hook has no policy yet
    world.drain()

    assert (len(world.jobs("done", kind="ask")), world.chat.posted) == (1, [])


@pytest.mark.parametrize("sender", [STUDENT, PROFESSOR])
def test_remember_and_forget_only_propose_and_ask_no_model(world, model, sender):
    world.configure(analysis={"engine": "rules"})
    other = world.remember("Recordings are made in room 4.")
    world.configure(analysis={"engine": "endpoint"})

    assert NAS in ask(world, f"/hegi remember {NAS}", user=sender)[-1]
    ask(world, f"/hegi forget {other.id}", user=sender)
    first, second = [posted for posted in world.chat.posted if posted.report][-2:]
    ask(world, "remember", first, user=STUDENT)
    assert (world.kept(), model.requests) == ([other.text], [])

    world.configure(analysis={"engine": "rules"})
    ask(world, "forget", second)
    ask(world, "remember", first)
    assert world.kept() == [NAS]


@pytest.mark.parametrize("words", ["", "2", "the key is sk-" + "a1B2" * 10])
def test_what_is_no_wording_is_not_proposed_and_not_stored(world, words):
    assert "Nothing was proposed" in ask(world, f"/hegi remember {words}")[0]
    assert world.proposals() == [] and "a1B2" not in str(world.jobs())


def test_asking_again_for_what_is_kept_is_answered_each_time(world):
    world.remember(NAS)

    for _ in range(3):
        assert "Already kept" in "".join(ask(world, f"/hegi remember {NAS}"))


def test_what_an_approver_asks_to_remember_in_private_stays_private(world):
    ask(world, "/hegi 기억해 금고 번호는 서랍에 있다", chat=PROFESSOR)
    ask(world, "기억해", world.chat.last)

    assert "서랍" in ask(world, "/hegi 찾기 금고", chat=PROFESSOR)[0]
    assert "서랍" not in ask(world, "/hegi 찾기 금고")[0]


def test_one_sender_is_slowed_and_told_once_while_another_is_answered(world):
    world.clock.now -= world.clock.now % 60
    for _ in range(PER_MINUTE + 5):
        world.hear(world.message("/hegi tasks", user=STUDENT))
    world.drain()

    assert len(world.chat.posted) == PER_MINUTE + 1 and "in a minute" in world.chat.last.text
    assert ask(world, "/hegi tasks") == ["No task is open."]
    world.clock.now += 60
    assert ask(world, "/hegi tasks", user=STUDENT) == ["No task is open."]


def test_minutes_reports_the_talk_now_and_after_that_the_last_in_full(lab):
    world = lab.world
    world.configure(episode={"minimum_messages": 5})
    assert ask(world, "/hegi minutes") == ["There are no minutes yet."]
    lab.talk("S: /hegi find seeds // P: Decision: seeds are fixed at 42.")

    assert "fixed at 42" in "".join(ask(world, "/hegi minutes", user=STUDENT))
    assert "fixed at 42" in "".join(ask(world, "/hegi minutes"))

    assert [m.messages for m in lab.meetings()] == [1] and lab.wait() == []
    lab.talk("S: Lunch, anyone?")
    assert ask(world, "/hegi minutes")


def test_what_is_said_in_a_pause_is_never_collected(lab):
    world = lab.world
    lab.talk("P: Before.")
    assert "Only an approver" in ask(world, "/hegi pause", user=STUDENT)[0]
    lab.talk("P: Still before.")
    assert "Paused" in ask(world, "/hegi pause")[0]
    lab.talk("P: Always water the zqfern on Fridays. // analyst: Noted, the zqfern.")
    lab.collect()
    lab.talk("P: Decision: the zqfern goes.")
    assert "Only an approver" in ask(world, "/hegi resume", user=STUDENT)[0]
    ask(world, "/hegi resume")
    lab.talk("P: After.")

    assert lab.collect() == ["Before.", "Still before.", "After."]


def test_no_lesson_is_taken_from_a_pause(world, operator):
    session = operator.db.private(("Seo Yuna", PROFESSOR))
    for verb, plant in (("pause", "zqfern"), ("resume", "zqpalm")):
        ask(world, f"/hegi {verb}", chat=PROFESSOR)
        operator.db.at = world.clock.now + 1
        operator.db.row(session, "user", f"Always water the {plant} on Fridays.")
        world.clock.now += 600
    world.clock.now += 86400
    world.run_once()

    assert re.findall(r"zq\w+", " ".join(p.text for p in world.proposals())) == ["zqpalm"]


def test_a_purge_erases_the_answers_that_showed_a_memory(world):
    text = "The zqvault is behind the painting."
    ask(world, f"/hegi remember {text}")
    report = world.chat.last
    ask(world, "/hegi pending")
    ask(world, "remember", report)
    (memory,) = world.memories()
    for question in ("find zqvault", f"why {memory.id}"):
        assert text in ask(world, f"/hegi {question}")[0]
    world.configure(memory={"terminal_approval": True})

    assert world.hegi("forget", memory.id, "--purge").status == 0

    assert b"zqvault" not in world.home.state.read_bytes() + world.home.inbox.read_bytes()


def test_the_agents_tool_reaches_the_tasks_and_minutes_of_its_own_chat(lab):
    lab.meet("P: Decision: seeds are fixed at 42. // S: I'll send the draft by Monday.")
    here, elsewhere = Agent(lab.world.home), Agent(lab.world.home, STUDENT)
    here.ask("Hi"), elsewhere.ask("Hi")

    (task,) = here.search({"query": "what is overdue?", "source": "tasks"})["tasks"]
    (held,) = here.search({"query": "", "source": "minutes", "since": "2026-03-02"})["minutes"]

    assert (task["owner"], task["deadline"], task["overdue"]) == ("Minjun", "2026-03-09", True)
    assert held["date"] == "2026-03-06" and "42" in held["agreements"][0]
    assert here.search({"query": "", "source": "minutes", "until": "2026-03-05"})["minutes"] == []
    assert "YYYY" in here.search({"query": "", "source": "minutes", "since": "May"})["error"]
    for source in ("tasks", "minutes"):
        assert elsewhere.search({"query": "draft", "source": source})[source] == []


def test_minutes_that_wait_for_the_model_are_not_said_to_be_missing(lab):
    lab.talk("P: Decision: seeds are fixed at 42.")
    with mock.patch("hegi_memory.propose.minutes.extract", side_effect=UnavailableError("down")):
        answers = [ask(lab.world, "/hegi minutes") for _ in range(2)]

    assert answers == [["The minutes are delayed, and will follow."]] * 2


def test_why_names_the_approver_in_a_private_chat_too(lab):
    lab.meet("P: Decision: seeds are fixed at 42.")
    lab.world.reply("remember")
    (memory,) = lab.world.memories()

    (answer,) = ask(lab.world, f"/hegi why {memory.id}", chat=PROFESSOR)

    assert "Approved by" in answer and PROFESSOR not in answer


def test_why_shows_no_id_for_someone_whose_name_is_not_known(world):
    world.propose(NAS)
    world.reply("remember: Coffee is bought in turns.")
    (memory,) = world.memories()

    (answer,) = ask(world, f"/hegi why {memory.id}")

    assert "“Coffee is bought in turns.”\nApproved on" in answer and PROFESSOR not in answer


def test_a_joined_profile_answers_in_private_through_its_own_bot(wired):
    wired.propose(NAS)
    wired.answer("remember")
    wired.api.sent.clear()
    bot, critic = wired.api.add_bot(800000002, "critic_bot"), Home(wired.home.root / "profiles/c")
    policy.publish(critic, policy.Policy(curator="../.."))
    (critic.root / ".env").write_text(f"TELEGRAM_BOT_TOKEN={bot.token}\n")
    own, strangers = bot_api.private(bot_api.PROFESSOR), bot_api.private(bot_api.STUDENT)

    with mock.patch.object(wired, "home", critic):
        for chat, sender, text in (
            (own, bot_api.PROFESSOR, "/hegi find recordings"),
            (own, bot_api.PROFESSOR, "/hegi remember The van is booked weekly."),
            (strangers, bot_api.STUDENT, "/hegi find recordings"),
            (bot_api.GROUP, bot_api.PROFESSOR, "/hegi find recordings"),
        ):
            wired.clock.now += 10
            wired.hear_through(bot, wired.api.message(sender, chat, text))
    wired.drain()

    found, pointer = wired.api.sent
    assert NAS in found["text"] and "Send this there" in pointer["text"]
    assert (found["from"], found["chat"]["id"]) == (bot.user, own["id"])
    assert wired.states() == ["committed"]


def test_remember_is_answered_while_another_jobs_model_call_hangs(lab, model):
    world, held, seen = lab.world, model.hold(), []
    lab.talk("P: Decision: seeds are fixed at 42.")
    take = world.app.worker._take_inbox

    def meanwhile():
        seen.append(world.chat.texts(NAS))
        if seen[1:]:
            held.release()
        else:
            world.hear(world.message(f"/hegi remember {NAS}"))
        take()

    world.app.worker._take_inbox = meanwhile
    lab.wait()

    assert len(seen[1]) == 1
