"""Tasks follow through: reminders, replies to them, and the commands."""

from datetime import date

import pytest

from hegi_memory.report.tasks import wish_in
from support.minutes import answer, claim, is_minutes_call
from support.world import GROUP, PROFESSOR, STUDENT, Posted

HOUR, DAY = 60, 1440
JISOO = "700000003"
ASSIGNED = """
    P: Minjun, please rerun the baseline by Monday.
    P: Jisoo, please draft the related work by Monday.
    J: Will do.
    S: Sure.
"""


def reminders(lab, hours):
    """Each list that is sent, with the local day and hour."""
    return [
        (f"{lab.world.rt.config.local_time(lab.world.clock.now):%a %H}", posted.text)
        for _ in range(hours // 3)
        for posted in lab.wait(3 * HOUR)
        if posted.text.endswith("HEGI · tasks")
    ]


def states(world):
    items = world.hegi("actions", "--all", "--json").json
    return {item["owner"]: (item["status"], item["deadline"]) for item in items}


def say(world, text, to=None, **fields):
    world.clock.now += 10
    before = len(world.chat.posted)
    world.hear(world.message(text, to, **fields))
    world.drain()
    return "\n".join(posted.text for posted in world.chat.posted[before:])


@pytest.fixture
def reminder(lab):
    lab.meet(ASSIGNED)
    (posted,) = [one for one in lab.wait(3 * DAY) if "Tasks that are due" in one.text]
    return posted


def test_each_task_is_told_once_when_due_and_once_when_overdue_in_the_morning(lab):
    lab.meet(ASSIGNED)

    (first, due), (second, late) = reminders(lab, 24 * 7)

    assert (first, second) == ("Mon 10", "Tue 10")
    assert due.count("(due today)") == late.count("(overdue since Mon, Mar 9)") == 2


def test_reminders_can_be_turned_off(lab):
    lab.world.configure(reports={"remind_tasks": False})
    lab.meet(ASSIGNED)

    assert not [posted for posted in lab.wait(3 * DAY) if "due today" in posted.text]


def test_an_owner_closes_or_moves_their_own_by_replying(lab, reminder):
    world = lab.world

    assert "✓ Done\nMinjun:" in say(world, "done", reminder, user=STUDENT)
    assert "3월 20일까지" in say(world, "다음 주 금요일", reminder, user=JISOO)

    assert states(world) == {"Minjun": ("done", "2026-03-09"), "Jisoo": ("open", "2026-03-20")}
    lab.wait(10 * DAY)
    assert [text.count("due today") for _, text in reminders(lab, 24)] == [1]


def test_doubt_and_other_people_change_nothing(lab, reminder):
    world, before = lab.world, states(lab.world)
    impostor = {"from": {"id": 700000077, "is_bot": False, "first_name": "Minjun"}}
    imitation = Posted(5, GROUP, "", reminder.text.replace("baseline", "lunch order"))

    assert "Which task?" in say(world, "done", reminder)
    assert "Which task?" in say(world, "done 7", reminder)
    assert "Which task?" in say(world, "done", imitation, user=STUDENT)
    assert "Only its owner" in say(world, "done 1 2", reminder, user=STUDENT)
    assert "Only its owner" in say(world, "done", reminder, **impostor)
    assert "Nothing was changed" in say(world, "not done yet", reminder, user=STUDENT)
    assert say(world, "ok", reminder, user=STUDENT) == ""
    assert world.hear(world.message("Can you help me with the first?", reminder)) is None

    assert states(world) == before


def test_only_an_owners_own_new_message_changes_a_task(lab, reminder):
    world, before = lab.world, states(lab.world)
    for fields in (
        {"edit_date": 1},
        {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Minjun"}},
        {"from": {"id": int(STUDENT), "is_bot": True, "first_name": "Minjun"}},
        {"entities": [{"type": "strikethrough", "offset": 0, "length": 4}]},
        {"chat": "-1001000000002"},
    ):
        say(world, "done", reminder, user=STUDENT, **fields)
        assert states(world) == before, fields


def test_an_approver_changes_any_by_id_and_a_revision_does_not_undo_it(lab):
    world = lab.world
    lab.meet(ASSIGNED)
    first, second = (item["id"] for item in world.hegi("actions", "--json").json)

    assert first in say(world, "/hegi tasks", user=STUDENT)
    say(world, f"/hegi done {first}")
    say(world, f"/memory due {second} March 27", chat=PROFESSOR)
    lab.meet("P: Decision: seeds are fixed at 42.")

    assert lab.meetings()[-1].revision == 2
    assert sorted(states(world).values()) == [("done", "2026-03-09"), ("open", "2026-03-27")]


def test_long_dead_tasks_are_offered_once_and_closed_together(lab):
    lab.meet(ASSIGNED)
    (offer,) = [posted for posted in lab.wait(40 * DAY) if "Nobody has touched" in posted.text]
    assert reminders(lab, 24) == [] and lab.wait(8 * DAY) == []

    say(lab.world, "close", offer)

    assert {status for status, _ in states(lab.world).values()} == {"cancelled"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Done!", ("done", None, [])),
        ("I've already sent it, thanks", ("done", None, [])),
        ("냈습니다", ("done", None, [])),
        *((words, ("done", None, [])) for words in ("yes, sent it yesterday", "Done ✅")),
        *((words, ("done", None, [])) for words in ("네 어제 제출했습니다", "제출 완료")),
        *((words, ("done", None, [])) for words in ("sent it today", "오늘 제출했습니다")),
        *((words, None) for words in ("done today", "오늘 완료", "Friday 2", "tomorrow, 1")),
        ("내일 2번", ("open", "2026-03-10", ["2"])),
        ("I'll finish it by Friday", ("open", "2026-03-13", [])),
        ("3월 20일까지 제출하겠습니다", ("open", "2026-03-20", [])),
        *((words, None) for words in ("will do", "yes", "내일 제출했습니다", "move to yesterday")),
        ("1번 3번 제출했어요", ("done", None, ["1", "3"])),
        ("1 and 2 are done", ("done", None, ["1", "2"])),
        ("2 March 20", ("open", "2026-03-20", ["2"])),
        ("move 2 to Friday please", ("open", "2026-03-13", ["2"])),
        ("2번은 3월 20일로 미뤄 주세요", ("open", "2026-03-20", ["2"])),
        ("a-0123abcd 2026-04-01", ("open", "2026-04-01", ["a-0123abcd"])),
        *(
            (words, None)
            for words in ("not done", "안 했습니다", "못 냈습니다", "almost done", "2")
        ),
        *(
            (words, None)
            for words in ("done by Friday", "not Friday", "yesterday", "all but 2 done")
        ),
    ],
)
def test_a_reply_is_one_wish_or_none(words, expected):
    wish = wish_in(words, date(2026, 3, 9))

    assert (wish and wish[:3]) == expected


def test_the_terminal_adds_moves_and_reassigns(world):
    added = world.hegi("actions", "add", "Book", "the room", "--for", GROUP, "--json").json
    world.hegi("actions", "add", "Buy the gift", "--owner", "Sam", "--due", "2030-01-05")
    world.hegi("actions", "assign", added["id"], "Seo", "Yuna")
    world.hegi("actions", "due", added["id"], "2030-01-02")

    assert states(world) == {"Seo Yuna": ("open", "2030-01-02"), "Sam": ("open", "2030-01-05")}
    listed = say(world, "/hegi tasks")
    assert "Book the room" in listed and "gift" not in listed
    assert "gift" in say(world, "/hegi tasks", chat=PROFESSOR)
    for wrong in (["add"], ["due", added["id"], "soon"], ["assign", added["id"]]):
        assert world.hegi("actions", *wrong).status == 2


@pytest.mark.parametrize("engine", ["rules", "endpoint"])
def test_an_operators_own_promise_is_a_task_and_an_order_to_the_agent_is_not(
    world, operator, model, engine
):
    world.configure(analysis={"engine": engine})
    when = {"deadline": "by tomorrow", "speaker": "Seo Yuna"}
    found = answer(
        claim("action", "Send the invoice", "I'll send the invoice", owner="Seo Yuna", **when),
        claim("action", "Fix the tests", "Please fix the tests", **when),
    )
    model.always(lambda request: found(request) if is_minutes_call(request) else {"lessons": []})
    session = operator.db.private(("Seo Yuna", PROFESSOR))
    for text in ("Please fix the tests by tomorrow.", "I'll send the invoice by tomorrow."):
        operator.db.row(session, "user", text)
    world.run_once()

    (task,) = world.hegi("actions", "--json").json

    assert "send the invoice" in task["title"].lower() and task["deadline"]
    assert "invoice" in say(world, "/hegi tasks", chat=PROFESSOR)
    assert say(world, "done", world.chat.last).startswith("✓ Done")


def test_a_report_keeps_only_the_soon_due_and_recent_of_the_open_tasks(lab):
    for day in range(14):
        lab.meet(f"S: I'll label batch {day + 100} by December 1.", silence=DAY)
    lab.meet("J: I'll book the room by Monday.", silence=DAY)
    lab.meet("P: Decision: seeds are fixed at 42.")

    titles = [item["title"] for item in lab.minutes()["open_action_items"]]

    assert (len(titles), lab.minutes()["more_open_action_items"]) == (10, 5)
    assert "room" in titles[0] and "113" in titles[1]


def test_all_done_from_an_approver_with_a_task_closes_nobody_elses(lab, reminder):
    lab.world.configure(memory={"professor_user_ids": [PROFESSOR, STUDENT]})

    say(lab.world, "다 했어요", reminder, user=STUDENT)

    assert states(lab.world) == {"Minjun": ("done", "2026-03-09"), "Jisoo": ("open", "2026-03-09")}
