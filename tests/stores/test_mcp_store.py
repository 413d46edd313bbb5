import json

import pytest

from hegi_memory.errors import InDoubtError, RefusedError, TransientError
from hegi_memory.testing import apply, new_draft, stage
from support.forests import assert_real_forest, decision, needs_real, texts

TUESDAYS = "Releases go out on Tuesdays."
ROW = {"id": "stm-7", "title": "Releases", "content": TUESDAYS}
DRAFT = "memory_create_stm_draft"


def drafts_then_times_out(tool, arguments):
    tool(**arguments)
    return {"error": "MCP call failed: TimeoutError: "}


def edit_draft(forest, change):
    (file,) = forest.queue.glob("*.json")
    record = json.loads(file.read_text())
    change(record)
    file.write_text(json.dumps(record))


def test_approval_and_commit_are_separate_calls_with_the_queue_named(forest):
    apply(forest.open("mcp"), decision(TUESDAYS))
    calls = [call for call in forest.calls() if call["name"] != "show"]
    names = ["approve", "commit", "validate", "audit", "index", "backup"]
    assert [call["name"] for call in calls] == names
    assert calls[0]["arguments"][1:] == ["--note", "approved by 700000001", "--no-commit"]
    assert calls[1]["env"]["MEMORY_FOREST_QUEUE_ROOT"] == str(forest.queue)


@pytest.mark.parametrize(
    "reply",
    [
        *({"result": json.dumps({name: [ROW]})} for name in ("results", "matches", "memories")),
        {"result": "1 match", "structuredContent": {"items": [ROW]}},
        {"result": {"result": json.dumps({"results": [ROW]})}},
    ],
)
def test_a_memory_that_only_the_server_knows_is_found_in_each_reply_shape(forest, reply):
    forest.replies["memory_search"] = [reply]
    assert [hit.memory.text for hit in forest.open("mcp").search(TUESDAYS, 5)] == [TUESDAYS]


@pytest.mark.parametrize(
    "reply",
    [
        {"error": "MCP server 'memory-forest-read' is not connected"},
        {"result": "No matches."},
        {"result": ""},
        {"result": {"hits": []}},
        {"result": {"results": None}},
        {"result": {"results": ["a line"]}},
        {"result": {"results": [{"score": 1}]}},
        {"result": {"ok": False, "results": []}},
        {"result": {"error": "index_stale", "results": []}},
        ["not", "an", "object"],
    ],
)
def test_an_error_or_an_unknown_shape_is_never_no_matches(forest, reply):
    forest.replies["memory_search"] = [reply]
    with pytest.raises(TransientError):
        forest.open("mcp").search(TUESDAYS, 5)


def test_a_tool_that_is_still_connecting_is_waited_for_and_a_missing_one_is_named(forest):
    unknown = {"error": "Unknown tool: mcp__memory_forest_read__memory_search"}
    forest.replies["memory_search"] = [unknown]
    assert forest.open("mcp").search(TUESDAYS, 5) == []
    forest.replies["memory_search"] = [unknown] * 9
    with pytest.raises(TransientError, match=r"`memory-forest-read` in Hermes's `mcp_servers`"):
        forest.open("mcp", timeout_seconds=0.01).search(TUESDAYS, 5)


def test_a_question_that_the_server_cannot_match_is_answered_from_our_index(forest):
    forest.plant("ops/notes/day", TUESDAYS)
    assert forest.open("mcp").search("when do releases happen?", 5)[0].memory.text == TUESDAYS


def test_a_row_cannot_make_us_read_a_file_outside_the_forest(forest):
    (forest.folder / "outside.md").write_text("Releases are a secret.")
    forest.replies["memory_search"] = [{"result": {"results": [{**ROW, "path": "../outside.md"}]}}]
    assert [hit.memory.text for hit in forest.open("mcp").search("Releases", 5)] == [TUESDAYS]


def test_a_draft_is_read_back_from_the_queue(forest):
    store = forest.open("mcp")
    key = store.draft(new_draft(decision(TUESDAYS)))
    edit_draft(forest, lambda record: record["draft"].update(current_judgment="Never release."))
    assert store.read_draft(key) == "Never release."


def test_a_draft_that_the_queue_rejected_is_not_approved_over_its_head(forest):
    store = forest.open("mcp")
    key = store.draft(new_draft(decision(TUESDAYS)))
    edit_draft(forest, lambda record: record.update(status="rejected"))
    with pytest.raises(RefusedError, match="rejected"):
        store.approve(key, "approved")
    assert forest.calls("approve") == []


def test_a_draft_id_that_looks_like_an_option_never_reaches_the_command(forest):
    forest.replies[DRAFT] = [{"result": {"draft_id": "--all"}}]
    with pytest.raises(TransientError, match="usable `draft_id`"):
        apply(forest.open("mcp"), decision(TUESDAYS))
    assert forest.calls() == []


def test_a_draft_whose_answer_was_lost_is_looked_up_and_not_made_again(forest):
    store, draft = forest.open("mcp"), new_draft(decision(TUESDAYS))
    forest.replies[DRAFT] = [drafts_then_times_out]
    with pytest.raises(TransientError):
        store.draft(draft)
    apply(store, draft)
    assert len(forest.drafts()) == len(forest.leaves()) == 1


def test_without_the_queues_folder_a_lost_draft_is_in_doubt_until_a_person_retries(forest):
    store, draft = forest.open("mcp", queue_root=None), new_draft(decision(TUESDAYS))
    forest.replies[DRAFT] = [{"error": "MCP server 'x' is not connected"}, drafts_then_times_out]
    for error in (TransientError, TransientError, InDoubtError):
        with pytest.raises(error):
            store.draft(draft)
    assert len(forest.drafts()) == 1
    apply(store, draft)
    assert len(forest.leaves()) == 1


@pytest.mark.parametrize(
    ("fault", "has_sources", "is_written"),
    [
        ("fail", True, False),
        ("not-ok", True, False),
        ("rubbish", True, False),
        ("then-rubbish", True, True),
        ("then-die", False, True),
        ("die-unrecorded", True, True),
    ],
)
def test_an_unconfirmed_commit_is_looked_up(forest, fault, has_sources, is_written):
    store = forest.open("mcp")
    key = stage(store, new_draft(decision(TUESDAYS)))
    if not has_sources:
        (forest.folder / "no-sources").touch()
    forest.fail("commit", fault)
    with pytest.raises(TransientError, match="confirmed nothing"):
        store.commit(key)
    assert bool(store.find(key)) == is_written
    store.commit(key)
    assert texts(store) == [TUESDAYS]


def test_a_commit_that_cannot_be_found_out_stays_in_doubt_and_is_not_repeated(forest):
    store = forest.open("mcp")
    key = stage(store, new_draft(decision(TUESDAYS)))
    (forest.folder / "no-sources").touch()
    forest.fail("commit", "die-unrecorded")
    with pytest.raises(TransientError):
        store.commit(key)
    for call in (store.find, store.commit):
        with pytest.raises(InDoubtError, match="Look in 04 stm/lab/notes/stm-"):
            call(key)
    assert len(forest.calls("commit")) == len(forest.leaves()) == 1


def test_a_file_that_does_not_hold_the_approved_text_fails_validation(forest):
    store = forest.open("mcp")
    forest.fail("commit", "reword")
    commit = store.commit(stage(store, new_draft(decision(TUESDAYS))))
    (problem,) = store.validate(commit)
    assert "no such file holds the approved text" in problem


@needs_real
def test_brackets_in_a_memory_do_not_break_the_real_forest(real_forest):
    store, text = real_forest.open("mcp"), "Test with [[ -f x ]] first."
    apply(store, new_draft(decision(text, title="[[x]]"), "See [[Some note]]"))
    assert texts(store) == [text]
    assert_real_forest(real_forest.root)
