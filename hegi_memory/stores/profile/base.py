"""What the stores of a profile have in common."""

import stat
import time
from abc import abstractmethod
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from hegi_memory.errors import RefusedError
from hegi_memory.hermes import memory_files, threats
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Change, Commit, Draft, Edit, Hit, Memory, Operation
from hegi_memory.search.index import Index
from hegi_memory.stores.journaled import JournaledStore
from hegi_memory.util import addresses
from hegi_memory.util.files import private_dir, sync_dir, write_atomic
from hegi_memory.util.text import clean, digest


class ProfileStore(JournaledStore):
    """Small enough to be read afresh for every call, so another writer is never missed."""

    operations: frozenset[Operation] = frozenset({"add", "replace", "merge", "remove", "revert"})
    shared = True

    def __init__(self, setup: Setup, name: str) -> None:
        super().__init__(setup, name)
        self.profile = Path(setup.profile) if setup.profile else setup.home.root
        self.address = setup.address or addresses.OWN
        self._home, self._index = setup.home, Index()

    def place_of(self, file: Path) -> str:
        """The `path` of a memory or an edit. It starts at the profile, which may move."""
        return str(file.relative_to(self.profile) if file.is_relative_to(self.profile) else file)

    def file_of(self, edit: Edit) -> Path:
        return addresses.path(self._home, edit.path, self.profile)

    @abstractmethod
    def edits_for(self, change: Change) -> list[Edit]:
        """The entry that the change is about comes first."""

    def search(self, query: str, limit: int) -> list[Hit]:
        held = {memory.id: memory for memory in self.entries()}
        self._index.sync({key: entry.hash for key, entry in held.items()}, lambda key: [held[key]])
        return self._index.search(query, limit)

    def close(self) -> None:
        self._index.close()

    def plan(self, draft: Draft) -> Commit:
        change = draft.change
        if not self.profile.is_dir():
            raise RefusedError(f"the profile {self.profile} no longer exists")
        staged = change.fields.get("requires_file")
        if staged and not addresses.path(self._home, staged).exists():
            raise RefusedError("this write was already settled in Hermes")
        if change.op in ("add", "replace") and (harm := threats.attack_in(change.text)):
            raise RefusedError(f"this text {harm}, so it is not written where an agent reads it")
        if change.op != "add" and not change.targets:
            raise RefusedError(f"nothing was named to {change.op}")
        edits = self.edits_for(change)
        return Commit(draft.key, edits[0].id, edits[0].path, tuple(edits))

    def save(self, path: Path, text: str) -> None:
        """Replace a file, keeping a snapshot, its permissions, and a link that leads to it."""
        mode = 0o600
        if path.exists():
            mode = stat.S_IMODE(path.stat().st_mode)
            take(self.profile, path)
        private_dir(path.parent)
        write_atomic(path.resolve(), text, mode=mode)


class FilePerEntryStore(ProfileStore):
    """An entry is a whole file below `root`."""

    @property
    @abstractmethod
    def root(self) -> Path: ...

    def stored(self, edit: Edit) -> str | None:
        return saved_text(self.file_of(edit))

    def write(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            path = self.file_of(edit)
            if edit.after is not None:
                self.save(path, edit.after)
                continue
            take(self.profile, path)
            path.unlink()
            folder = path.parent
            while folder != self.root and not folder.is_symlink() and not any(folder.iterdir()):
                folder.rmdir()
                folder = folder.parent
            sync_dir(folder)

    def rewrite(self, memory_id: str, path: Path, change: Change) -> Edit:
        """The edit that the change makes to one file. A file with CRLF keeps it."""
        before = saved_text(path)
        if change.op == "add" and before is not None:
            raise RefusedError(f"{path} has been created since this was proposed")
        after = change.text.strip() + "\n"
        if before and "\r\n" in before:
            after = after.replace("\n", "\r\n")
        outcome = {"remove": None, "merge": before}.get(change.op, after)
        return Edit(memory_id, self.place_of(path), before, outcome)


def saved_text(path: Path) -> str | None:
    saved = memory_files.read_saved(path)
    return None if saved is None else saved[0]


def file_memory(memory_id: str, path: Path, place: str = "") -> Memory | None:
    text = saved_text(path)
    if text is None:
        return None
    return Memory(memory_id, clean(text), digest(text), place, title=memory_id)


def folder_of(profile: Path) -> Path:
    return profile / "memories" / "snapshots"


def take(profile: Path, path: Path) -> None:
    folder = private_dir(folder_of(profile))
    stem = f"{_name(path)}.{time.strftime('%Y%m%d_%H%M%S')}"
    copies = (folder / (f"{stem}_{n:03}.bak" if n > 1 else f"{stem}.bak") for n in count(1))
    write_atomic(next(copy for copy in copies if not copy.exists()), path.read_bytes())


def newest_first(profile: Path, path: Path) -> list[Path]:
    return sorted(folder_of(profile).glob(f"{_name(path)}.*.bak"), reverse=True)


def _name(path: Path) -> str:
    return f"{path.parent.name}.{path.name}" if path.name == "SKILL.md" else path.name
