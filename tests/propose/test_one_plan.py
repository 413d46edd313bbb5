"""Lessons, staged writes and upkeep edit the same files, and must not trip over each other."""

import pytest

from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.stores.profile.room import Room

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
