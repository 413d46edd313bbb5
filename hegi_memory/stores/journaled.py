"""Drafts, exactly-once commits and undo, for any store that writes its own files."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hegi_memory.errors import ChangedError, InDoubtError, PermanentError, RefusedError
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Commit, Draft, Edit, Hit, Memory, Operation
from hegi_memory.util import codec
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.text import digest

# A draft that nobody took further. A later approval simply drafts it again.
_ABANDONED_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True, slots=True)
class Staged:
    """A draft, and how far it has come."""

    draft: Draft
    approved: bool = False
    plan: Commit | None = None
    """Saved before the first write, so that an interrupted commit can be settled."""
    done: bool = False
    notes: dict[str, Any] = field(default_factory=dict)
    """What a store has sent to another program, or heard from it."""

    @property
    def has_begun(self) -> bool:
        """Whether the store may hold this change, so that forgetting it could double it."""
        return self.plan is not None or "sent" in self.notes


class Drafts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def stage(self, draft: Draft) -> None:
        """Keep the draft. One whose commit has begun stays as it is."""
        known = self.get(draft.key)
        if not (known and (known.has_begun or known.draft == draft)):
            notes = known.notes if known and known.draft.change == draft.change else {}
            self.save(Staged(draft, notes=notes))

    def get(self, key: str) -> Staged | None:
        path = self._path(key)
        try:
            return codec.load(Staged, json.loads(path.read_bytes()))
        except FileNotFoundError:
            return None
        except ValueError:
            raise InDoubtError(
                f"{path} is damaged: see whether the store has this change, then delete the file"
            ) from None

    def require(self, key: str) -> Staged:
        staged = self.get(key)
        if staged is None:
            raise RefusedError(f"draft {key} is no longer there")
        return staged

    def approved(self, key: str) -> Staged:
        staged = self.require(key)
        if not staged.approved:
            raise RefusedError(f"draft {key} has not been approved")
        return staged

    def save(self, staged: Staged, **changes: Any) -> Staged:
        staged = replace(staged, **changes)
        private_dir(self.folder)
        write_atomic(
            self._path(staged.draft.key), json.dumps(codec.dump(staged), ensure_ascii=False)
        )
        return staged

    def release(self, commit: Commit | None) -> None:
        """Drop the draft of a commit that the ledger has by now; for None, the abandoned ones."""
        if commit:
            self._path(commit.key).unlink(missing_ok=True)
            self.beside(commit.key).unlink(missing_ok=True)
            return
        for path in self.folder.glob("*"):
            if path.is_file() and path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                staged = None if path.name.startswith(".") else self.get(path.stem)
                if not (staged and staged.has_begun):
                    path.unlink()

    def beside(self, key: str) -> Path:
        """A second file, which lasts as long as the draft."""
        return self._path(key).with_suffix(".reply")

    def _path(self, key: str) -> Path:
        if not re.fullmatch(r"[A-Za-z0-9-]{1,200}", key):
            raise PermanentError(f"{key!r} is not a draft's key")
        return self.folder / f"{key}.json"


class DraftingStore:
    """The part of a `Store` that keeps its drafts here."""

    name: str
    operations: frozenset[Operation]
    drafts: Drafts

    def require_means(self, op: Operation) -> None:
        if op not in self.operations:
            raise RefusedError(f"the {self.name} store cannot {op}")

    def draft(self, draft: Draft) -> str:
        self.require_means(draft.change.op)
        self.drafts.stage(draft)
        return draft.key

    def read_draft(self, draft_id: str) -> str:
        return self.drafts.require(draft_id).draft.change.text

    def approve(self, draft_id: str, note: str) -> None:
        if not (staged := self.drafts.require(draft_id)).approved:
            self.drafts.save(staged, approved=True)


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
            staged = self.drafts.save(staged, plan=plan)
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
                self.drafts.save(staged, plan=None)
                return None
            return self._finish(staged, staged.plan, left)

    def _finish(self, staged: Staged, plan: Commit, edits: Sequence[Edit]) -> Commit:
        crashpoint("store.write.before")
        if edits:
            self.write(edits)
        crashpoint("store.write.after")
        self.drafts.save(staged, done=True)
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
            raise ChangedError(target.id)


def unwritten(commit: Commit | None, stored: Callable[[Edit], str | None]) -> list[str]:
    return [
        f"{edit.path} does not hold what was committed"
        for edit in (commit.edits if commit else ())
        if stored(edit) != edit.after
    ]
