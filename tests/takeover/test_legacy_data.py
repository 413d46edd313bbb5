import json

import pytest

from hegi_memory.takeover import migration
from support.forests import Forest
from support.legacy import PROOF, OldHegi
from support.world import PROFESSOR, STUDENT

TUESDAYS = "Releases go out on Tuesdays."
ZOTERO = "초고는 Zotero에 정리한다."
CLUSTER = "The cluster is booked on Fridays."
MAINTENANCE = ["validate", "audit", "index", "backup"]


@pytest.fixture
def old(world):
    world.configure(lessons={"enabled": False}, upkeep={"enabled": False})
    return OldHegi(world.home)


@pytest.fixture
def forest(world, tmp_path):
    """HEGI's arrangement, in a file that names no `memory.store`."""
    made = Forest(tmp_path / "theirs")
    world.configure(memory={"approval": made.settings("mcp")["approval"]})
    world.host = made.host()
    return made


def migrate(world):
    """Without the command's rehearsal and backup, which take longer than the migration."""
    return vars(migration.upgrade(world.home, world.home.state))


def is_sound(world):
    return world.hegi("run-once", "--diagnostic", "--json").json["problems"] == []


def calls(forest):
    return [call["name"] for call in forest.calls()]


def test_only_talk_that_hegi_had_not_dealt_with_is_reported_and_its_tables_stay(world, old):
    old.meeting("first", TUESDAYS)
    old.talk("We skip this one.", consumed=True)
    old.talk(ZOTERO)
    old.talk(CLUSTER, collected=False)
    before = old.tables()

    carried = migrate(world)["carried"]
    world.run_once()
    world.stop()
    world.run_once()

    assert carried == {"messages": 12, "meetings": 1, "cursors": 1, "delivered parts": 4}
    assert sorted(p.change.text for p in world.proposals()) == [TUESDAYS, CLUSTER, ZOTERO]
    assert (len(world.chat.posted), world.chat.texts("Tuesdays")) == (8, [])
    assert world.hegi("status", "--json").json["messages"] == 16
    assert old.tables() == before
    assert is_sound(world)


def test_the_cursor_holds_even_where_hegi_emptied_its_buffer(world, old):
    old.meeting("first", TUESDAYS)
    old.talk("We skip this one.", consumed=True)
    old.change("DELETE FROM message_buffer")
    old.talk(CLUSTER, collected=False)

    migrate(world)
    world.run_once()

    assert [p.change.text for p in world.proposals()] == [TUESDAYS, CLUSTER]


def test_a_meeting_whose_analysis_hegi_never_finished_is_analysed_once(world, old):
    old.meeting("first", TUESDAYS, sent=0, status="analyzing")
    old.change("UPDATE processed_episodes SET minutes_json = NULL")

    migrate(world)
    world.run_once()

    assert (len(world.chat.posted), world.states()) == (4, ["pending"])


@pytest.mark.parametrize(("sent", "rest"), [(0, "1234"), (2, "34"), (4, "")])
def test_a_delivery_goes_on_at_the_first_part_that_was_not_sent(world, old, sent, rest):
    old.meeting("first", TUESDAYS, sent=sent, status="failed")

    migrate(world)
    world.run_once()

    assert [text.split("HEGI ")[-1][0] for text in world.chat.texts()] == list(rest)


def test_a_reply_to_an_old_report_commits_once_and_only_from_the_professor(world, old, forest):
    parts = old.meeting("first", ZOTERO)
    migrate(world)
    world.drain()

    world.reply("기억해", parts[3], user=STUDENT)
    assert forest.leaves() == []
    world.reply("기억해", parts[0])
    world.reply("기억해", parts[3])

    (leaf,) = forest.leaves()
    assert ZOTERO in leaf.read_text()
    assert [entry.approved_by for entry in world.ledger()] == [PROFESSOR]


def test_what_hegi_committed_is_history_and_is_not_committed_again(world, old, forest):
    parts = old.meeting("first", TUESDAYS)
    old.approval("first", "completed", result_json=PROOF)

    assert migrate(world)["carried"]["approvals"] == 1
    world.run_once()
    world.reply("remember", parts[3])

    assert (world.states(), calls(forest), forest.drafts()) == (["committed"], [], [])
    assert is_sound(world)
    assert world.hegi("audit").status == 0


@pytest.mark.parametrize(
    "job",
    [
        {"status": "failed", "workflow_state": "post_commit_failed"},
        {"status": "processing", "workflow_state": "committed"},
        {"status": "processing", "memory_path": "04 stm/a.md"},
        {"status": "failed", "result_json": PROOF},
    ],
)
def test_a_commit_that_hegi_left_half_done_resumes_only_its_maintenance(world, old, forest, job):
    old.meeting("first", TUESDAYS)
    old.approval("first", **job)

    migrate(world)
    world.run_once()

    assert (calls(forest), forest.drafts(), world.states()) == (MAINTENANCE, [], ["committed"])


@pytest.mark.parametrize(
    "job",
    [
        {"status": "processing"},
        {"status": "failed", "last_error": "timed out"},
        {"status": "pending", "draft_id": "d-1"},
        {"status": "pending", "result_json": PROOF[:30]},
        {"status": "completed", "result_json": PROOF[:30]},
        {"status": None},
    ],
)
def test_an_approval_of_unknown_outcome_is_shown_and_not_replayed(world, old, forest, job):
    parts = old.meeting("first", TUESDAYS)
    old.approval("first", **job)

    migrate(world)
    world.run_once()
    world.reply("remember", parts[3])

    (letter,) = world.hegi("dead-letters", "--json").json
    assert (letter["in_doubt"], letter["about"]) == (True, "first")
    assert (calls(forest), forest.drafts()) == ([], [])
    assert is_sound(world)


@pytest.mark.parametrize(("verdict", "written"), [("retry", 1), ("discard", 0)])
def test_a_person_settles_a_doubt_and_only_a_new_reply_commits(
    world, old, forest, verdict, written
):
    parts = old.meeting("first", TUESDAYS)
    old.approval("first", "processing")
    migrate(world)

    (letter,) = world.hegi("dead-letters", "--json").json
    assert world.hegi("dead-letters", verdict, letter["id"]).status == 0
    world.run_once()
    assert forest.leaves() == []
    world.reply("remember", parts[3])

    assert (len(forest.leaves()), world.states()) == (written, ["committed"])


@pytest.mark.parametrize("later", [False, True])
def test_a_job_that_hegi_never_began_waits_visibly_for_the_mcp_store(world, tmp_path, later):
    old = OldHegi(world.home, later=later)
    old.meeting("first", TUESDAYS)
    old.approval("first", "pending")

    migrate(world)
    world.retry_all()

    (delayed,) = world.hegi("status", "--json").json["delayed"]
    assert (delayed["state"], "mcp" in delayed["error"]) == ("waiting", True)
    assert world.kept() == []

    forest = Forest(tmp_path / "theirs").serve(world, "mcp")
    world.retry_all()
    assert (len(forest.leaves()), world.states()) == (1, ["committed"])


@pytest.mark.parametrize(
    ("approval", "minutes", "state"),
    [
        ({"status": "pending", "user": STUDENT}, {}, "stopped"),
        ({"status": "pending"}, {"meeting_type": "operational_incident"}, "stopped"),
        ({"status": None, "text": "기억하지 마"}, {}, "rejected"),
        ({"status": "completed", "text": "초안 만들어"}, {}, "drafted"),
        ({"status": "completed", "result_json": '{"status": "duplicate"}'}, {}, "stopped"),
        ({"status": "completed", "result_json": '{"status": "draft_created"}'}, {}, "drafted"),
        ({"status": "pending", "text": "something new"}, {}, "stopped"),
        ({"status": "pending", "text": "기억해: 다른 문장"}, {}, "stopped"),
    ],
)
def test_any_other_old_command_writes_nothing(world, old, forest, approval, minutes, state):
    old.meeting("first", TUESDAYS, **minutes)
    old.approval("first", **approval)

    migrate(world)
    world.run_once()

    assert (world.states(), forest.drafts()) == ([state], [])


def test_minutes_action_items_and_dead_letters_show_in_the_commands(world, old):
    old.meeting("first", TUESDAYS)
    for name, status in (("a1", "open"), ("a2", "completed")):
        item = {"title": f"Send the draft {name}", "owner": "민준", "deadline": "2031-03-07"}
        about = {"meeting_id": "first", "item_json": json.dumps(item), "status": status}
        old.put("action_items", action_id=name, **about)
    old.put("dead_letter", kind="analysis", meeting_id="other", error="HEGI gave this up; ")

    migrate(world)

    (item,) = world.hegi("actions", "--json").json
    assert (item["owner"], item["deadline"]) == ("민준", "2031-03-07")
    assert len(world.hegi("actions", "--all", "--json").json) == 2
    assert "One point is open." in world.hegi("meetings", "first").out
    (letter,) = world.hegi("dead-letters", "--json").json
    assert (letter["step"], letter["error"][:19]) == ("analysis", "HEGI gave this up; ")
    assert "cannot be retried" in letter["advice"]
    assert world.hegi("dead-letters", "discard", letter["id"]).status == 0


def test_what_is_not_recognised_is_named_and_the_rest_is_carried(world, old):
    old.meeting("first", TUESDAYS)
    old.meeting("second", ZOTERO)
    old.change("UPDATE processed_episodes SET minutes_json = '[oops' WHERE meeting_id = 'second'")
    old.change("UPDATE message_buffer SET payload_json = x'ff00' WHERE message_id = 1")
    old.change("ALTER TABLE action_items DROP COLUMN item_json")
    old.change("CREATE TABLE v4_graph (node)")
    old.put("collector_cursor", source_db="/gone/state.db", timestamp=1, message_id=1)

    outcome = migrate(world)
    world.run_once()

    told = "\n".join(outcome["notes"])
    assert all(name in told for name in ("item_json", "v4_graph", "message 1 ", "/gone/", "second"))
    assert (outcome["carried"]["meetings"], world.chat.posted) == (2, [])


@pytest.mark.parametrize(
    ("status", "sent", "part"), [("REPORTED", 0, ""), ("skipped", 0, ""), ("reported", 4, "ok")]
)
def test_a_status_that_the_manual_does_not_list_sends_nothing_again(world, old, status, sent, part):
    old.meeting("first", TUESDAYS, sent=sent, status=status)
    old.change(f"UPDATE report_delivery SET status = '{part}'")

    notes = migrate(world)["notes"]
    world.run_once()

    assert (world.chat.posted, len(notes)) == ([], status == "skipped")


def test_damaged_rows_are_named_and_do_not_stop_the_migration(world, old):
    old.meeting("first", TUESDAYS)
    old.meeting("lost", ZOTERO, sent=0, status="failed")
    old.change("UPDATE processed_episodes SET minutes_json = CAST(x'7b22ff' AS TEXT)")
    old.change("UPDATE processed_episodes SET episode_json = '{' WHERE meeting_id = 'lost'")
    old.put("action_items", action_id="a1", meeting_id="first", item_json='{"title": "Send the')
    old.put("report_delivery", meeting_id="orphan", part_index=0, status="sent")

    told = "\n".join(migrate(world)["notes"])

    assert all(name in told for name in ("of first", "lost was never", "item a1", "orphan"))
    assert "Send the" in world.hegi("actions", "--json").json[0]["title"]


@pytest.mark.parametrize("timestamp", ["timestamp * 1000", "'yesterday'"])
def test_unreported_talk_is_reported_whatever_its_time_column_holds(world, old, timestamp):
    old.talk(ZOTERO)
    old.change(f"UPDATE message_buffer SET timestamp = {timestamp}")

    migrate(world)
    world.run_once()

    (meeting,) = world.hegi("meetings", "--json").json
    assert "1970" not in str(meeting["started_at"])
    assert [p.change.text for p in world.proposals()] == [ZOTERO]


@pytest.mark.parametrize(("settings", "is_full"), [({}, True), ({"style": "brief"}, False)])
def test_a_migrated_home_keeps_its_parts_unless_it_asks_for_brief(world, old, settings, is_full):
    old.talk(f"Decision: {TUESDAYS}")
    world.configure(reports=settings, episode={"minimum_agents": 0, "minimum_messages": 1})
    migrate(world)
    world.clock.now += 3600

    world.run_once()

    assert (len(world.chat.posted) > 1, len(world.proposals())) == (is_full, 1)


def test_nothing_is_sent_once_telegram_is_turned_off(world, old):
    old.meeting("first", TUESDAYS, sent=2, status="failed")
    old.approval("first", "pending")
    world.configure(telegram={"enabled": False})

    migrate(world)
    world.run_once()

    assert world.chat.posted == []


def test_after_a_rollback_the_worker_takes_up_what_hegi_did_meanwhile(world, old, forest):
    old.meeting("first", TUESDAYS, sent=2, status="failed")
    old.approval("first", "pending")
    migrate(world)

    old.change(f"UPDATE approval_jobs SET status = 'completed', result_json = '{PROOF}'")
    old.change("UPDATE processed_episodes SET status = 'reported'")
    old.change("UPDATE report_delivery SET status = 'sent'")
    old.meeting("second", ZOTERO)
    world.run_once()

    assert (world.states(), forest.drafts()) == (["committed", "pending"], [])
    assert world.chat.posted == []
    assert is_sound(world)


def test_what_was_settled_here_stays_settled_once_its_job_is_pruned(world, old):
    old.meeting("first", TUESDAYS, sent=2, status="failed")
    old.put("dead_letter", kind="analysis", error="HEGI gave this up; ")
    migrate(world)
    world.hegi("dead-letters", "discard", world.jobs("dead")[0].id)
    world.run_once()
    world.clock.now += 40 * 86400
    world.run_once()
    world.stop()

    old.talk("We skip this one.", consumed=True)
    world.run_once()

    assert (len(world.chat.texts("/4")), world.jobs("dead")) == (2, [])
