"""Drafts, exactly-once commits and undo, for any store that writes its own files."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from hegi_memory.errors import InDoubtError, RefusedError
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Commit, Draft, Edit, Hit, Memory, Operation
from hegi_memory.stores.drafts import DraftingStore, Drafts, Staged
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.text import digest


class JournaledStore(DraftingStore, ABC):
    """A `Store` whose subclass says how entries are planned, read and written.

    The plan is saved before the first write. After a crash, `find` compares it with what is
    there: a commit that had not begun is dropped, and one that had is finished.
    """

    operations: frozenset[Operation] = frozenset({"add", "replace", "remove", "revert"})
    shared = False

    def __init__(self, setup: Setup, name: str) -> None:
        self.name = name
        folder = f"{name}-{digest(setup.address)[:10]}" if setup.address else name
        self.drafts = Drafts(setup.home.drafts / folder)

    @abstractmethod
    def search(self, query: str, limit: int) -> list[Hit]: ...

    @abstractmethod
    def entries(self) -> Iterator[Memory]: ...

    @abstractmethod
    def plan(self, draft: Draft) -> Commit:
        """The edits for any operation but `revert`, without writing. It may refuse."""

    @abstractmethod
    def stored(self, edit: Edit) -> str | None:
        """What is in the edit's place now, in the form of its `before` and `after`."""

    @abstractmethod
    def write(self, edits: Sequence[Edit]) -> None:
        """Make each edit's `after` true. Each one must happen whole or not at all."""

    def lock(self) -> AbstractContextManager[object]:
        """Held from planning to the last write, where another writer honours a lock."""
        return nullcontext()

    def get(self, memory_id: str) -> Memory | None:
        return next((memory for memory in self.entries() if memory.id == memory_id), None)

    def check_targets(self, draft: Draft) -> None:
        require_unchanged(draft.change.targets, self.get)

    def plan_revert(self, key: str, commit: Commit) -> Commit:
        for edit in commit.edits:
            if self.stored(edit) != edit.after:
                raise RefusedError(f"{edit.id} has changed since, so this cannot be undone")
        return replace(commit, key=key, edits=tuple(map(_inverse, reversed(commit.edits))))

    def draft(self, draft: Draft) -> str:
        self.require_operation(draft)
        return self.drafts.stage(draft).draft.key

    def commit(self, draft_id: str) -> Commit:
        if earlier := self.find(draft_id):
            return earlier
        staged = self.drafts.approved(draft_id)
        draft = staged.draft
        with self.lock():
            if draft.change.reverts:
                plan = self.plan_revert(draft.key, draft.change.reverts)
            else:
                self.check_targets(draft)
                plan = self.plan(draft)
            staged = self.drafts.save(replace(staged, plan=plan))
            return self._finish(staged, plan, _effective(plan))

    def find(self, key: str) -> Commit | None:
        staged = self.drafts.get(key)
        if staged is None or staged.plan is None or staged.done:
            return staged.plan if staged else None
        with self.lock():
            edits = _effective(staged.plan)
            left = [edit for edit in edits if self.stored(edit) != edit.after]
            for edit in left:
                if self.stored(edit) != edit.before:
                    raise InDoubtError(
                        f"{edit.path} was changed by someone else while a commit to it was "
                        "interrupted; put it back as it was, then retry"
                    )
            if len(left) == len(edits):
                self.drafts.save(replace(staged, plan=None))
                return None
            return self._finish(staged, staged.plan, left)

    def _finish(self, staged: Staged, plan: Commit, edits: Sequence[Edit]) -> Commit:
        crashpoint("store.write.before")
        if edits:
            self.write(edits)
        crashpoint("store.write.after")
        self.drafts.save(replace(staged, done=True))
        return plan

    def validate(self, commit: Commit | None) -> list[str]:
        return unwritten(commit, self.stored)

    def audit(self, commit: Commit | None) -> list[str]:
        return []

    def index(self, commit: Commit | None) -> None:
        return None

    def backup(self, commit: Commit | None) -> None:
        self.drafts.release(commit)

    def close(self) -> None:
        return None


def _effective(plan: Commit) -> list[Edit]:
    return [edit for edit in plan.edits if edit.before != edit.after]


def _inverse(edit: Edit) -> Edit:
    """An adoption wrote nothing, so its undo only withdraws the approval."""
    live = not edit.live if edit.before == edit.after else edit.live
    return Edit(edit.id, edit.path, edit.after, edit.before, live)


def require_unchanged(targets: Iterable[Memory], get: Callable[[str], Memory | None]) -> None:
    for target in targets:
        now = get(target.id)
        if now is None or now.hash != target.hash:
            raise RefusedError(f"{target.id} has changed or gone since it was shown")


def unwritten(commit: Commit | None, stored: Callable[[Edit], str | None]) -> list[str]:
    return [
        f"{edit.path} does not hold what was committed"
        for edit in (commit.edits if commit else ())
        if stored(edit) != edit.after
    ]
