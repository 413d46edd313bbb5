"""What the commit workflow relies on, as tests that any store can inherit."""

import itertools
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from hegi_memory.errors import RefusedError
from hegi_memory.model.memory import Change, Commit, Draft, Memory, Operation, Provenance, StoreRef
from hegi_memory.model.ports import Store
from hegi_memory.model.sources import Evidence
from hegi_memory.util import crashpoints
from hegi_memory.util.text import digest

Open = Callable[[], Store]

RELEASES = "Releases go out on Tuesdays."
MOVED = "Releases go out on Fridays."
KOREAN = "초고는 Zotero에 정리한다."
AWKWARD = '--help: use `[[ -f x ]]` & "quotes"\n\n---\n# not a title\n```\n$(date) \\ <b> 📌'


def new_draft(change: Change, quote: str = "That settles it.") -> Draft:
    """An approved change, under a key of its own."""
    proposal = f"p-{secrets.token_hex(5)}"
    evidence = (Evidence("analyst", "907", quote, "Professor", 1773014400.0),)
    why = Provenance(proposal, "r-1", "decision", "700000001", 1773018000.0, "chat:41", evidence)
    return Draft(f"{proposal}-0", change, why)


def stage(store: Store, draft: Draft) -> str:
    """Everything before the commit."""
    draft_id = store.draft(draft)
    assert store.read_draft(draft_id) == draft.change.text, "the draft is not what was approved"
    store.approve(draft_id, f"approved by {draft.provenance.approved_by}")
    return draft_id


def apply(store: Store, change: Change | Draft) -> Commit:
    """The commit, and the checks, index and backup after it."""
    commit = store.commit(stage(store, change if isinstance(change, Draft) else new_draft(change)))
    problems = store.validate(commit) + store.audit(commit)
    assert not problems, problems
    store.index(commit)
    store.backup(commit)
    return commit


class _Crash(BaseException):
    pass


class StoreContract:
    """Subclass it as `Test...`, with a fixture `open_store`.

    That fixture is a function which builds the store. The store is empty at first, and each
    call opens the same data again, as a restart would.
    """

    def change(self, text: str) -> Change:
        """A change that adds `text`. Override it if the store needs `fields`."""
        return Change(StoreRef("tested"), "add", text, "A decision", "2026-03-09", "lab")

    @pytest.fixture
    def restart(self, open_store: Open) -> Iterator[Open]:
        opened: list[Store] = []

        def reopen() -> Store:
            if opened:
                opened.pop().close()
            opened.append(open_store())
            return opened[0]

        yield reopen
        if opened:
            opened.pop().close()

    @pytest.fixture
    def store(self, restart: Open) -> Store:
        return restart()

    def _add(self, store: Store, text: str) -> Memory:
        memory = store.get(apply(store, self.change(text)).memory_id)
        assert memory is not None
        return memory

    def _on(self, op: Operation, target: Memory, text: str = "") -> Change:
        return replace(self.change(target.text), op=op, text=text, targets=(target,))

    def _undo(self, commit: Commit) -> Change:
        return Change(self.change("").store, "revert", reverts=commit)

    def test_an_empty_store_finds_nothing_and_is_sound(self, store: Store) -> None:
        assert store.search(RELEASES, 5) == []
        assert store.get("m-0000000000") is None
        assert store.find("never-drafted") is None
        assert _texts(store) == store.validate(None) == store.audit(None) == []

    @pytest.mark.parametrize("text", [KOREAN, AWKWARD], ids=["korean", "awkward"])
    def test_the_exact_text_survives_a_restart(self, restart: Open, text: str) -> None:
        commit = apply(restart(), self.change(text))
        store = restart()
        (memory,) = store.entries()
        assert (memory.id, memory.text) == (commit.memory_id, text)
        written = [edit.after for edit in commit.edits if edit.id == memory.id][-1]
        assert written is not None and memory.hash == digest(written)
        assert store.get(memory.id) == memory
        assert store.validate(None) == store.audit(None) == []

    def test_search_puts_the_best_match_first_and_takes_any_query(self, store: Store) -> None:
        releases, korean = self._add(store, RELEASES), self._add(store, KOREAN)
        store.index(None)
        assert store.search(RELEASES, 5)[0].memory == releases
        assert [hit.memory for hit in store.search(KOREAN, 1)] == [korean]
        assert len(store.search('-x "AND ( * [[', 5)) <= 2

    def test_a_draft_stays_out_of_the_store_until_it_is_committed(self, store: Store) -> None:
        draft = new_draft(self.change(RELEASES))
        assert stage(store, draft) == stage(store, draft)
        assert store.find(draft.key) is None
        assert _texts(store) == [] and store.search(RELEASES, 5) == []

    def test_a_draft_that_was_not_approved_is_refused(self, store: Store) -> None:
        with pytest.raises(RefusedError):
            store.commit(store.draft(new_draft(self.change(RELEASES))))
        assert _texts(store) == []

    def test_a_repeated_commit_stores_one_memory(self, restart: Open) -> None:
        draft = new_draft(self.change(RELEASES))
        draft_id = stage(restart(), draft)
        commit = restart().commit(draft_id)
        store = restart()
        assert commit.key == draft.key
        assert store.find(draft.key) == store.commit(draft_id) == commit
        assert _texts(store) == [RELEASES]

    def test_a_crash_at_any_point_of_a_commit_is_settled_by_find(self, restart: Open) -> None:
        for point in itertools.count():
            store = restart()
            before, text = _texts(store), f"Room {point} is booked for the seminar."
            draft = new_draft(self.change(text))
            draft_id = stage(store, draft)
            finished = _commit_until(store, draft_id, point)
            store = restart()
            if store.find(draft.key) is None:
                assert not finished and _texts(store) == before
                store.commit(draft_id)
            assert _texts(store) == sorted([*before, text])
            if finished:
                break

    def test_calls_may_come_from_another_thread(self, store: Store) -> None:
        memory = self._add(store, RELEASES)
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(store.search, RELEASES, 1).result()[0].memory == memory

    def test_keeping_both_leaves_the_other_as_it_was(self, store: Store) -> None:
        old = self._add(store, RELEASES)
        apply(store, replace(self.change(MOVED), targets=(old,)))
        assert _texts(store) == [MOVED, RELEASES] and store.get(old.id) == old

    def test_a_replaced_memory_is_no_longer_found(self, store: Store) -> None:
        if _if_offered(store, self._on("replace", self._add(store, RELEASES), MOVED)):
            assert [hit.memory.text for hit in store.search(RELEASES, 5)] == [MOVED]
            assert _texts(store) == [MOVED]

    def test_a_merge_keeps_the_text_and_adds_no_memory(self, store: Store) -> None:
        old = self._add(store, RELEASES)
        if commit := _if_offered(store, self._on("merge", old, "We release each Tuesday.")):
            assert commit.memory_id == old.id and _texts(store) == [RELEASES]

    def test_a_removed_memory_is_no_longer_found(self, store: Store) -> None:
        old = self._add(store, RELEASES)
        if _if_offered(store, self._on("remove", old)):
            assert store.get(old.id) is None and store.search(RELEASES, 5) == []

    @pytest.mark.parametrize("op", ["replace", "merge", "remove"])
    def test_a_changed_target_is_refused(self, store: Store, op: Operation) -> None:
        old = self._add(store, RELEASES)
        _assert_refused(store, self._on(op, replace(old, hash=digest("an earlier wording")), MOVED))

    @pytest.mark.parametrize("op", ["add", "replace", "merge", "remove"])
    def test_an_undo_brings_back_what_was_there(self, store: Store, op: Operation) -> None:
        old = self._add(store, RELEASES)
        commit = _if_offered(store, self.change(MOVED) if op == "add" else self._on(op, old, MOVED))
        if commit and _if_offered(store, self._undo(commit)):
            assert list(store.entries()) == [old]
            assert [hit.memory for hit in store.search(RELEASES, 5)] == [old]

    def test_an_undo_is_refused_once_the_memory_has_changed(self, store: Store) -> None:
        undo = self._undo(apply(store, self.change(RELEASES)))
        if _if_offered(store, self._on("replace", next(store.entries()), MOVED)):
            _assert_refused(store, undo)


def _if_offered(store: Store, change: Change) -> Commit | None:
    """Make the change. A store that does not offer its operation must refuse it, not fake it."""
    if change.op in store.operations:
        return apply(store, change)
    _assert_refused(store, change)
    return None


def _assert_refused(store: Store, change: Change) -> None:
    before = list(store.entries())
    with pytest.raises(RefusedError):
        apply(store, change)
    assert list(store.entries()) == before


def _texts(store: Store) -> list[str]:
    return sorted(memory.text for memory in store.entries())


def _commit_until(store: Store, draft_id: str, point: int) -> bool:
    """Commit, and die at the store's `point`th crash point. True if it has no more than that."""
    passed = itertools.count()

    def listen(name: str) -> None:
        if next(passed) == point:
            raise _Crash

    crashpoints.listeners.append(listen)
    try:
        store.commit(draft_id)
    except _Crash:
        return False
    finally:
        crashpoints.listeners.remove(listen)
    return True
