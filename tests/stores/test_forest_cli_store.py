import os
import signal

import pytest

from hegi_memory.errors import InDoubtError, RefusedError, TransientError, UnavailableError
from hegi_memory.stores.external import program
from hegi_memory.testing import apply, new_draft, stage
from support.forests import assert_real_forest, decision, needs_real, real, texts
from support.loopback import eventually

TUESDAYS = "Releases go out on Tuesdays."
KOREAN = "배포는 화요일에 한다."


def staged(store, text=TUESDAYS):
    return stage(store, new_draft(decision(text)))


def test_a_forest_that_changes_under_a_plan_is_left_unwritten_until_the_next_try(forest):
    store = forest.open("forest-cli")
    key = staged(store)
    forest.fail("apply-structured", "error:structured_snapshot_mismatch")
    with pytest.raises(TransientError, match="changed during the commit"):
        store.commit(key)
    assert store.find(key) is None and forest.leaves() == []
    store.commit(key)
    assert texts(store) == [TUESDAYS]


@pytest.mark.parametrize("call", ["apply-daily", "apply-structured"])
def test_a_busy_lock_is_named_and_leaves_no_doubt(forest, call):
    store = forest.open("forest-cli")
    key = staged(store)
    forest.fail(call, "error:maintenance_lock_busy")
    with pytest.raises(TransientError, match=r"delete the folder .*forest\.maintenance\.lock"):
        store.commit(key)
    assert store.find(key) is None and forest.leaves() == []


@pytest.mark.parametrize("code", ["receipt_capacity_exceeded", "file_count_exceeded"])
def test_a_full_forest_refuses_and_names_the_way_on(forest, code):
    store = forest.open("forest-cli")
    forest.fail("apply-daily", f"error:{code}")
    with pytest.raises(RefusedError, match=r"memory\.store: embedded"):
        apply(store, decision(TUESDAYS))
    assert forest.leaves() == []


@pytest.fixture(params=[signal.default_int_handler, signal.SIG_IGN], ids=["terminal", "background"])
def started(request):
    before = signal.signal(signal.SIGINT, request.param)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_command_that_hangs_is_interrupted_so_that_it_gives_its_lock_back(forest, started):
    key = staged(forest.open("forest-cli"))
    forest.fail("apply-structured", "hang")
    with pytest.raises(TransientError, match="did not finish within 2 s"):
        forest.open("forest-cli", timeout_seconds=2).commit(key)
    store = forest.open("forest-cli")
    assert not store.command.maintenance_lock.exists()
    assert store.find(key).key == key and texts(store) == [TUESDAYS]


def test_a_command_that_ignores_the_interrupt_is_killed(forest):
    forest.fail("validate", "deaf")
    with pytest.raises(TransientError, match="did not finish"):
        forest.open("forest-cli", timeout_seconds=0.5).validate(None)


def test_output_without_end_is_cut_off(forest, monkeypatch):
    monkeypatch.setattr(program, "OUTPUT_BYTES", 100_000)
    forest.fail("audit", "flood")
    with pytest.raises(TransientError, match="printed more than 100,000 bytes"):
        forest.open("forest-cli").audit(None)


@pytest.mark.parametrize("fault", ["rubbish", "then-rubbish", "then-die"])
def test_a_lost_answer_is_settled_by_sending_the_same_plan_again(forest, fault):
    store = forest.open("forest-cli")
    key = staged(store)
    forest.fail("apply-structured", fault)
    with pytest.raises(TransientError, match="exit status"):
        store.commit(key)
    assert store.find(key).key == key
    assert len(forest.leaves()) == 1


def test_a_plan_that_is_out_of_date_after_a_crash_is_dropped(forest):
    store = forest.open("forest-cli")
    key = staged(store)
    forest.fail("apply-structured", "rubbish")
    with pytest.raises(TransientError):
        store.commit(key)
    forest.plant("ops/notes/theirs", "Someone else wrote this meanwhile.")
    assert store.find(key) is None and len(forest.leaves()) == 1


def test_the_forest_itself_stops_a_change_whose_record_was_lost(forest):
    store, draft = forest.open("forest-cli"), new_draft(decision(TUESDAYS))
    apply(store, draft)
    with pytest.raises(InDoubtError, match=draft.provenance.proposal):
        apply(store, draft)
    assert len(forest.leaves()) == 1


def test_a_stale_index_is_rebuilt_and_a_killed_ones_leftover_is_cleared(forest):
    store = forest.open("forest-cli")
    store.command.journal.mkdir()
    for name in ("index-1.tmp-journal", "manifest.json"):
        (store.command.journal / name).touch()
    forest.fail("structured-context", "error:index_stale")
    forest.fail("apply-daily", "error:unsafe_write_journal")
    apply(store, decision(TUESDAYS))
    assert len(forest.calls("index")) == 1 and texts(store) == [TUESDAYS]
    assert os.listdir(store.command.journal) == ["manifest.json"]


def test_a_commit_answers_only_for_its_own_files(forest):
    store = forest.open("forest-cli")
    commit = store.commit(staged(store))
    forest.fail("audit", "issue:04 stm/a/b/old.md", "issue:04 stm/a/b/old.md")
    forest.fail("validate", f"issue:{commit.path}")
    assert store.audit(commit) == []
    assert store.audit(None) == ["04 stm/a/b/old.md: `memory-forest audit` finds broken"]
    assert store.validate(commit) == [f"{commit.path}: `memory-forest validate` finds broken"]


def test_programs_get_no_secret_from_the_environment(forest, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "not-for-them")
    apply(forest.open("forest-cli"), decision(TUESDAYS))
    assert len(forest.calls()) == 6
    assert not any("not-for-them" in call["env"].values() for call in forest.calls())


@pytest.mark.parametrize("key", ["forest_cli", "backup_script"])
def test_a_missing_program_is_named_before_anything_is_written(forest, key):
    store = forest.open("forest-cli", **{key: "~/no such program"})
    with pytest.raises(UnavailableError, match=f"memory.approval.{key}"):
        apply(store, decision(TUESDAYS))
    assert forest.calls() == []


def test_a_command_may_carry_its_first_arguments(forest):
    store = forest.open("forest-cli", forest_cli=f"sh '{forest.command}'")
    assert store.validate(None) == [] and len(forest.calls("validate")) == 1


def test_a_forest_that_is_gone_is_an_error_and_not_an_empty_search(forest):
    store = forest.open("forest-cli")
    forest.root.rename(forest.folder / "unmounted")
    with pytest.raises(TransientError, match="is not there"):
        store.search(TUESDAYS, 5)


def test_a_file_that_the_command_cannot_name_is_refused_before_any_call(forest):
    forest.plant("연구/회의/배포", KOREAN)
    store = forest.open("forest-cli")
    with pytest.raises(RefusedError, match="edit it by hand"):
        apply(store, decision(TUESDAYS, op="replace", targets=tuple(store.entries())))
    assert forest.calls() == [] and texts(store) == [KOREAN]


def test_too_much_evidence_is_refused_before_any_call(forest):
    with pytest.raises(RefusedError, match="65,536"):
        apply(forest.open("forest-cli"), new_draft(decision(TUESDAYS), "word " * 20_000))
    assert forest.calls() == []


@needs_real
class TestWithTheRealCommand:
    def test_korean_arrives_readable_and_its_own_search_finds_it(self, real_forest):
        commit = apply(real_forest.open("forest-cli"), decision(KOREAN, project="연구실"))
        assert KOREAN in (real_forest.root / commit.path).read_text("utf-8")
        found = real("search", real_forest.root, "화요일에")["results"]
        assert [row["route"]["path"] for row in found] == [commit.path]

    def test_a_windows_file_of_the_users_is_merged_into_and_replaced(self, real_forest):
        real_forest.plant("Lab/notes/other", "Unrelated.")
        file = real_forest.root / real_forest.plant("ops/notes/day", TUESDAYS)
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        store = real_forest.open("forest-cli")
        for op in ("merge", "replace"):
            target = store.search(TUESDAYS, 1)[0].memory
            apply(store, decision(KOREAN, op=op, targets=(target,)))
        assert texts(store) == ["Unrelated.", KOREAN]
        assert_real_forest(real_forest.root)

    def test_a_hand_edit_between_the_snapshot_and_the_plan_stops_it(self, real_forest):
        store = real_forest.open("forest-cli")
        key, state = staged(store), store.command.state

        def state_then_edit():
            store.command.state = state
            taken = state()
            real_forest.plant("ops/notes/theirs", KOREAN)
            return taken

        store.command.state = state_then_edit
        with pytest.raises(TransientError, match="changed during the commit"):
            store.commit(key)
        store.commit(key)
        assert texts(store) == [TUESDAYS, KOREAN]

    def test_its_lock_holds_a_commit_back_until_it_is_gone(self, real_forest):
        store = real_forest.open("forest-cli")
        key = staged(store)
        store.command.maintenance_lock.mkdir()
        with pytest.raises(TransientError, match="maintenance_lock_busy"):
            store.commit(key)
        store.command.maintenance_lock.rmdir()
        store.commit(key)
        assert texts(store) == [TUESDAYS]

    def test_an_interrupt_in_mid_write_ends_in_one_memory(self, real_forest, monkeypatch):
        for number in range(300):
            real_forest.plant(f"ops/notes/n{number}", f"Note {number}.")
        store = real_forest.open("forest-cli")
        key, wait = staged(store), program.Program._wait

        def interrupt_once_the_leaf_is_there(self, process, outputs):
            if "apply-structured" in process.args:
                monkeypatch.undo()
                eventually(lambda: list(real_forest.root.glob("04 stm/lab/*/*.md")))
                raise TransientError("timed out")
            wait(self, process, outputs)

        monkeypatch.setattr(program.Program, "_wait", interrupt_once_the_leaf_is_there)
        with pytest.raises(TransientError, match="timed out"):
            store.commit(key)
        assert not store.command.maintenance_lock.exists()
        assert store.find(key) and texts(store).count(TUESDAYS) == 1
        assert_real_forest(real_forest.root)
