"""Changes on their way into a store: one private file each, outside the store itself."""

import json
import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hegi_memory.errors import InDoubtError, PermanentError, RefusedError
from hegi_memory.model.memory import Commit, Draft, Operation
from hegi_memory.util import codec
from hegi_memory.util.files import private_dir, write_atomic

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

    def stage(self, draft: Draft) -> Staged:
        """Keep the draft. One whose commit has begun stays as it is."""
        known = self.get(draft.key)
        if known and (known.has_begun or known.draft == draft):
            return known
        same_change = known and known.draft.change == draft.change
        return self.save(Staged(draft, notes=known.notes if known and same_change else {}))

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

    def approve(self, key: str) -> None:
        staged = self.require(key)
        if not staged.approved:
            self.save(replace(staged, approved=True))

    def approved(self, key: str) -> Staged:
        staged = self.require(key)
        if not staged.approved:
            raise RefusedError(f"draft {key} has not been approved")
        return staged

    def save(self, staged: Staged) -> Staged:
        private_dir(self.folder)
        body = json.dumps(codec.dump(staged), ensure_ascii=False)
        write_atomic(self._path(staged.draft.key), body)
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

    def require_operation(self, draft: Draft) -> None:
        if draft.change.op not in self.operations:
            raise RefusedError(f"the {self.name} store cannot {draft.change.op}")

    def read_draft(self, draft_id: str) -> str:
        return self.drafts.require(draft_id).draft.change.text

    def approve(self, draft_id: str, note: str) -> None:
        self.drafts.approve(draft_id)
