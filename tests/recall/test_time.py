from datetime import date, timedelta

import pytest

from hegi_memory.language import dates
from support.agent import Agent, ids_in
from support.world import GROUP, PROFESSOR

OLD, NEW = "The lab seminar is in room B204.", "The lab seminar is in room C310."
NEWEST = "The lab seminar is in room D12."
CLOSED = "The library is closed until March 10."


def keep(world, text, day, answer="remember", **fields):
    world.propose(world.decision(text, date=day, **fields))
    return world.reply(answer)


def texts(world, *words):
    return [row["text"] for row in world.hegi("recall", *words, "--json").json]


@pytest.fixture
def moved(world):
    keep(world, OLD, "2026-03-06")
    keep(world, NEW, "2026-04-02", "replace")
    return world


@pytest.mark.parametrize(
    ("words", "first", "last"),
    [
        ("on March 6", "2026-03-06", "2026-03-06"),
        ("on June 1", "2025-06-01", "2025-06-01"),
        ("on Monday", "2026-04-13", "2026-04-13"),
        ("last week", "2026-04-06", "2026-04-12"),
        ("two days ago", "2026-04-13", "2026-04-13"),
        ("in February", "2026-02-01", "2026-02-28"),
        ("in May 2024", "2024-05-01", "2024-05-31"),
        ("since March", "2026-03-01", "2026-04-15"),
        ("between March 2 and March 9", "2026-03-02", "2026-03-09"),
        ("지난달에", "2026-03-01", "2026-03-31"),
        ("지난주 화요일에", "2026-04-07", "2026-04-07"),
        ("작년 3월에", "2025-03-01", "2025-03-31"),
        ("3월 6일에", "2026-03-06", "2026-03-06"),
        ("3 March 2026", "2026-03-03", "2026-03-03"),
        ("the 3rd of March 2026", "2026-03-03", "2026-03-03"),
        ("March 2026", "2026-03-01", "2026-03-31"),
        ("in 2025", "2025-01-01", "2025-12-31"),
        ("Tuesday last week", "2026-04-07", "2026-04-07"),
        ("in the last 3 days", "2026-04-12", "2026-04-15"),
        ("last night", "2026-04-14", "2026-04-14"),
        ("after March 3", "2026-03-03", "2026-04-15"),
        ("before March", "0001-01-01", "2026-02-28"),
        ("3월 3일 전에", "0001-01-01", "2026-03-02"),
        ("3월부터", "2026-03-01", "2026-04-15"),
        ("작년에", "2025-01-01", "2025-12-31"),
        ("2025년에", "2025-01-01", "2025-12-31"),
        ("2025년 3월 6일", "2025-03-06", "2025-03-06"),
        ("지지난주", "2026-03-30", "2026-04-05"),
        ("이틀 전에", "2026-04-13", "2026-04-13"),
    ],
)
def test_a_question_looks_back(words, first, last):
    assert dates.looked_back(words, date(2026, 4, 15))[:2] == (first, last)


def test_a_day_or_a_period_finds_what_was_decided_then(moved):
    keep(moved, "Backups run nightly.", "2026-04-02")
    keep(moved, "Posters use the blue template.", "2026-05-11")

    assert {*texts(moved, "What did we decide in April 2026?")} == {NEW, "Backups run nightly."}
    block = Agent(moved.home).ask("2026년 5월 11일에 뭐 결정했지?")
    assert "blue template" in block and len(ids_in(block)) == 1
    block = Agent(moved.home).ask("What did we decide about backups on 2026-04-02?")
    assert "nightly" in block and len(ids_in(block)) == 1
    block = Agent(moved.home).ask("What was decided on 2026-03-06?")
    assert f"replaced: not true since 2026-04-02) {OLD}" in block and NEW in block
    assert Agent(moved.home).ask("I was away on 2026-05-11.") == ""


def test_a_question_about_a_time_needs_no_word_for_deciding(world):
    today = world.rt.config.local_time(world.clock.now).date()
    monday = today - timedelta(today.weekday() + 7)
    for text, day in (("Backups run nightly.", monday), ("Posters are blue.", today)):
        keep(world, text, str(day))
    named, korean = f"{monday:%B} {monday.day}", f"{monday.month}월 {monday.day}일"
    then = [
        *(f"what happened on {named}?", f"What came out of {named}?", f"{korean}에 뭐 했더라"),
        *("Catch me up on last week", "Anything new from last week?", "How did last week go?"),
        *("last week's meeting notes", "지난주 회의 내용", "지난주에 무슨 일 있었어?"),
    ]
    now = ["today's decisions", "What did we do this morning?", "오늘 회의 내용 알려줘"]
    neither = [
        *(f"Schedule a meeting on {today:%A}", "What's the weather today?", "See you today"),
        *("I was ill last week.", "Please rerun last week's failed build", "오늘 날씨 어때?"),
        *("지난주에 감기에 걸렸어요", "What is the last day for abstracts?"),
    ]

    given = {text: Agent(world.home).ask(text) for text in (*then, *now, *neither)}

    assert [text for text, block in given.items() if "Backups" in block] == then
    assert [text for text, block in given.items() if "Posters" in block] == now
    assert texts(world, "지난주 회의 내용") == ["Backups run nightly."]


def test_a_question_about_a_past_time_is_given_the_value_that_has_since_gone(world):
    keep(world, "세미나는 B204 강의실에서 한다.", "2026-01-06")
    keep(world, "세미나는 C310 강의실에서 한다.", "2026-04-06", "replace")

    for question in ("2026년 2월에는 세미나 어디서 했어?", "아직 B204야?"):
        block = Agent(world.home).ask(question)
        assert "approved) 세미나는 C310" in block and "since 2026-04-06) 세미나는 B204" in block


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("실험실은 3월 10일까지 닫는다.", date(2026, 3, 10)),
        ("도서관은 3월 10일까지 휴관입니다.", date(2026, 3, 10)),
        ("3월 10일까지 배포를 하지 않는다.", date(2026, 3, 10)),
        ("초록은 3월 10일까지 제출한다.", None),
    ],
)
def test_a_state_ends_and_a_deadline_does_not(text, end):
    assert dates.until(text, date(2026, 3, 2)) == end


def test_as_of_gives_what_held_then(moved):
    keep(moved, CLOSED, "2026-03-06")
    held = {"2026-03-05": [], "2026-03-10": [OLD, CLOSED], "2026-04-01": [OLD], "2026-04-02": [NEW]}

    for day, expected in held.items():
        assert sorted(texts(moved, "seminar library", "--as-of", day)) == expected
    wrong = moved.hegi("recall", "seminar", "--as-of", "2026-02-30")
    assert wrong.status == 2 and "--as-of" in wrong.err


def test_an_old_value_leads_to_what_holds_now_and_is_never_current(moved):
    keep(moved, NEWEST, "2026-05-01", "replace")
    agent = Agent(moved.home)

    assert texts(moved, "is it still B204?") == [NEWEST]
    assert f"approved) {NEWEST}" in Agent(moved.home).ask("is it still B204?")
    assert "C310" not in agent.ask("Where is the lab seminar?")
    assert f"not true since 2026-05-01) {NEW}" in agent.ask("What was it before?")
    assert agent.ask("thanks") == ""


def test_an_undone_replacement_and_a_purged_value_are_no_history(moved):
    agent, (old, _) = Agent(moved.home), moved.ledger()
    keep(moved, NEWEST, "2026-05-01", "replace")
    assert OLD in agent.ask("Where was the seminar before?")
    moved.reply("undo")
    moved.hegi("forget", old.memory_id, "--purge")
    moved.drain()
    moved.reply("forget")

    told = agent.ask("Where was the seminar before, B204 or D12?")

    assert NEW in told and "B204" not in told and "D12" not in told
    assert texts(moved, "seminar", "--as-of", "2026-05-02") == [NEW]


def test_a_session_hears_of_a_dispute_and_then_gets_the_new_value(world):
    world.remember(OLD)
    agent = Agent(world.home)
    agent.ask("Where is the seminar?")
    world.propose(NEWEST, chat=PROFESSOR)
    assert "disputed" in Agent(world.home, PROFESSOR).ask("Where is the seminar?")
    assert agent.ask("Where is the seminar?") == ""
    world.propose(NEW)

    disputed = agent.ask("Where is the seminar?")
    world.reply("replace")
    told = agent.ask("thanks")

    assert "disputed" in disputed and OLD in disputed and "C310" not in disputed
    assert "(withdrawn)" in told and NEW in told


def test_a_pin_passes_to_the_replacement_and_back_with_an_undo(world):
    keep(world, OLD, "2026-03-06", "remember 1 always")
    (receipt,) = keep(world, NEW, "2026-04-02", "replace")
    assert "Pinned" in receipt.text and NEW in Agent(world.home).ask("Good morning!")
    world.reply("undo")
    assert OLD in Agent(world.home).ask("Good morning!")


def test_reach_is_shown_to_those_who_may_see_the_session(world):
    memory = world.remember(OLD)
    for chat in (GROUP, PROFESSOR):
        Agent(world.home, chat, session=f"in{chat}").ask("Where is the seminar?")
    Agent(world.home).ask("Hello.")

    rows = world.hegi("why", memory.id, "--json").json["reach"]
    world.propose(NEW)
    (receipt,) = world.reply("replace")

    assert {row["session"] for row in rows} == {f"in{GROUP}", f"in{PROFESSOR}"}
    assert "had been given to: 1 session of default; 1 elsewhere" in receipt.text
    assert b"seminar" not in (world.home.data / "reach.db").read_bytes()
    Agent(world.home).ask("Where is the seminar?")
    assert "given to: 1 session of default." in world.reply("undo")[0].text


def test_a_damaged_record_of_reach_starts_afresh(world):
    memory = world.remember(OLD)
    (world.home.data / "reach.db").write_bytes(b"not a database" * 100)
    for name in ("lost", "noted"):
        assert OLD in Agent(world.home, session=name).ask("Where is the seminar?")

    assert [row["session"] for row in world.hegi("why", memory.id, "--json").json["reach"]] == [
        "noted"
    ]


def test_what_has_lapsed_is_marked_and_offered_for_retirement_once(world):
    world.remember(CLOSED)
    world.remember("The desk is staffed Monday through Friday.")
    assert "lapsed: it held only until 2026-03-10" in Agent(world.home).ask("Is the library open?")

    for _ in range(2):
        world.clock.now += 7200
        world.run_once()

    assert [(p.change.op, p.text) for p in world.proposals("pending")] == [("remove", CLOSED)]
    world.reply("forget")
    assert CLOSED not in world.kept()
    assert texts(world, "library", "--as-of", "2026-03-08") == [CLOSED]


def test_the_journey_dates_a_decision_by_the_day_it_was_said(moved):
    lines = moved.hegi("journey").out.splitlines()

    assert [line for line in lines if line[0] != " "] == ["2026-03-06", "2026-04-02"]


@pytest.mark.parametrize(
    ("wording", "status"),
    [("The library is closed for good.", "approved"), ("No library until Tuesday.", "lapsed")],
)
def test_an_edit_keeps_the_last_day_only_if_it_names_it(world, wording, status):
    world.configure(memory={"terminal_approval": True})
    world.hegi("edit", world.remember(CLOSED).id, wording)

    (row,) = world.hegi("recall", "library", "--json").json
    assert (row["text"], row["status"]) == (wording, status)


@pytest.mark.parametrize(
    "question", ["Who hosted the seminar before?", "Where did the seminar use to be?"]
)
def test_any_past_tense_may_ask_what_came_before(moved, question):
    assert texts(moved, question) == [NEW, OLD]
    assert texts(moved, "Eat before the seminar") == [NEW]


def test_what_an_older_decision_replaced_held_until_that_was_approved(world):
    keep(world, OLD, "2026-05-05")
    keep(world, NEW, "2026-02-05", "replace")

    assert texts(world, "seminar", "--as-of", "2026-05-06") == [OLD]
    assert texts(world, "seminar") == [NEW]


@pytest.mark.parametrize(
    ("wording", "status"),
    [("The library is closed for good.", "approved"), ("No library until Tuesday.", "lapsed")],
)
def test_own_wording_keeps_the_last_day_only_if_it_names_it(world, wording, status):
    ends = {"valid_until": "2026-03-10"}
    keep(world, CLOSED, "2026-03-06", f"remember 1: {wording}", fields=ends)

    (row,) = world.hegi("recall", "library", "--json").json
    assert (row["text"], row["status"]) == (wording, status)
