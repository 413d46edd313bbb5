"""Lessons, staged writes and upkeep edit the same files, and must not trip over each other."""

import pytest

from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.stores.profile.room import Room
from support import fleets

LIVE = ["Shared drives are mounted under the home folder.", "Use metres.", "배포는 화요일에 한다."]


@pytest.mark.parametrize(
    "log",
    [
        "Migrated the billing service to the new cluster.",
        "2025-11-02: fixed the flaky login test",
        "Task 14 (PDF export) completed, see the branch.",
        "The backup rewrite is done.",
        "결제 서버 이전 완료",
        "로그인 테스트를 고쳤다.",
    ],
)
def test_the_log_of_a_finished_task_moves_out_before_older_live_facts(log):
    entries = [Memory(f"e{number}", text, "") for number, text in enumerate([*LIVE, log])]
    room = Room(StoreRef("memory", "."), entries, 10, StoreRef("embedded"), "2026-03-06")

    assert [saving.changes[0].text for saving in room.savings()] == [log, *LIVE]


def test_a_moved_entry_keeps_its_date_and_is_not_called_approved(world, operator):
    taught = operator.teaches("Never run the migrations on Fridays.")
    logs = ["2025-11-02: fixed the flaky login test.", "Rotated the keys of the staging cluster."]
    operator.write(taught.change.store.name, *logs, taught.text)
    operator.hermes_config("memory: {memory_char_limit: 20, user_char_limit: 20}")
    world.clock.now += 8 * 86400
    world.run_once()

    world.reply("move")

    found = [world.hegi("recall", text, "--json").json[0] for text in (*logs, taught.text)]
    assert [one["date"] for one in found] == ["2025-11-02", "", taught.change.date]
    assert {(one["status"], one["approved_by"], one["approved_at"]) for one in found} == {
        ("moved", None, None)
    }


PIP, UV = "Use pip to install packages.", "Always use uv to install packages, never pip."
FULL = [PIP, "Migrated the billing service to the new cluster.", "Reports are written in metres."]


def overfill(operator):
    operator.write("memory", *FULL)
    operator.hermes_config("memory: {memory_char_limit: 90}")


def test_a_days_lessons_staged_writes_and_upkeep_are_one_message_and_one_reply(world, operator):
    overfill(operator)
    operator.write("user", "Rotated the keys of the staging cluster. " * 40)
    operator.says(UV)
    fleets.stage(operator.home, action="add", target="memory", content="The CI is on Forgejo.")

    operator.digest()

    (plan,) = world.chat.posted
    listed = sorted(world.proposals("pending"), key=lambda proposal: proposal.number)
    assert [p.candidate.kind for p in listed] == ["correction", "upkeep", "upkeep", "staged"]
    (receipt,) = world.reply("apply", plan)
    assert "Stopped" not in receipt.text and world.proposals("pending", "stopped") == []
    assert UV in operator.entries("memory") and PIP not in operator.entries("memory") + world.kept()


@pytest.mark.parametrize("is_moved_first", [False, True])
def test_a_correction_wins_over_upkeep_of_the_same_entry(world, operator, is_moved_first):
    operator.write("memory", *FULL)
    operator.hermes_config("memory: {memory_char_limit: 45}")
    operator.digest()
    upkeep = world.chat.last
    assert PIP in upkeep.text
    if is_moved_first:
        world.reply("move", upkeep)

    operator.says(UV)
    operator.digest()
    lessons = world.chat.last
    world.reply("move", upkeep)
    world.reply("remember", lessons)

    held = operator.entries("memory") + world.kept()
    assert (UV in held, PIP in held, world.proposals("stopped")) == (True, False, [])


def test_a_correction_whose_target_changed_is_offered_again_at_once(world, operator):
    operator.write("memory", PIP)
    operator.says(UV)
    operator.digest()
    operator.write("memory", f"{PIP} Pin the versions.")

    _, again = world.reply("remember")
    world.reply("remember", again)

    assert operator.entries("memory") == [f"{UV} Pin the versions."]


def test_a_changed_decision_whose_old_text_changed_is_offered_again_at_once(world):
    world.remember("Releases go out on Tuesdays.")
    world.propose("Releases go out on Fridays.")
    late = world.chat.last
    world.propose("Releases go out on Mondays.")
    world.reply("remember")

    again = world.reply("remember", late)[-1]

    assert "on Mondays. (2026-03-06)\n   → Releases go out on Fridays." in again.text
    world.reply("remember", again)
    assert world.kept() == ["Releases go out on Fridays."]


def stages(world, operator, *texts):
    """One an hour. Returns what the chat is sent."""
    before = len(world.chat.posted)
    for text in texts:
        fleets.stage(operator.home, action="add", target="memory", content=text)
        world.clock.now += 3600
        world.run_once()
    return world.chat.posted[before:]


@pytest.mark.parametrize("lesson", [UV, "Good morning."])
def test_after_a_days_plan_staged_writes_wait_for_the_next(world, operator, lesson):
    assert len(stages(world, operator, "The CI is on Forgejo.")) == 1
    assert stages(world, operator, "The van is booked weekly.", "Logs rotate at noon.") == []
    operator.says(lesson)

    operator.digest()

    _, plan = world.chat.posted
    assert "van" in plan.text and "noon" in plan.text and (UV in plan.text) == (lesson == UV)
    assert len(world.reply("remember")) == 1 == len(world.proposals("pending"))


def test_asking_what_is_pending_brings_the_plan_at_once(world, operator):
    stages(world, operator, "The CI is on Forgejo.")
    world.reply("remember")
    stages(world, operator, "The van is booked weekly.")

    (plan,) = world.reply("/hegi pending")
    world.reply("remember", plan)

    assert operator.entries("memory") == ["The CI is on Forgejo.", "The van is booked weekly."]
