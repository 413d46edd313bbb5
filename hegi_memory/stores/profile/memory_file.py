"""The `memory` and `user` stores: the entries of `MEMORY.md` and `USER.md`."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from hegi_memory.errors import InputError, RefusedError
from hegi_memory.hermes import memory_files, settings
from hegi_memory.model.memory import Change, Commit, Edit, Memory
from hegi_memory.stores.profile import base
from hegi_memory.stores.profile.base import ProfileStore
from hegi_memory.util.text import clean, digest


class MemoryFileStore(ProfileStore):
    """The file has no ids, so an entry's id comes from its text and its profile."""

    @property
    def path(self) -> Path:
        return memory_files.path_of(self.profile, self.name)

    def lock(self) -> AbstractContextManager[object]:
        if not self.profile.is_dir():  # taking the lock would create it again
            raise RefusedError(f"the profile {self.profile} no longer exists")
        return memory_files.lock(self.path)

    def entries(self) -> Iterator[Memory]:
        for memory_id, entry in self._by_id().items():
            yield Memory(memory_id, clean(entry), digest(entry), self.place_of(self.path))

    def stored(self, edit: Edit) -> str | None:
        return self._by_id().get(edit.id)

    def edits_for(self, change: Change) -> list[Edit]:
        held, path = self._by_id(), self.place_of(self.path)
        if change.op == "merge":
            kept = change.targets[0].id
            return [Edit(kept, path, held[kept], held[kept])]
        edits = {}
        if change.op != "remove":
            text = change.text.strip()
            if not memory_files.is_one_entry(text):
                raise RefusedError("an entry needs text, and no line that holds only `§`")
            if change.op == "add" and not settings.read_or_defaults(self.profile).is_on(self.name):
                raise RefusedError(f"Hermes's configuration turns {self.path} off")
            new = self._id(text)
            if change.op == "add" and new in held:
                raise RefusedError(f"{self.path.name} already has this entry")
            edits[new] = Edit(new, path, held.get(new), text)
        for target in change.targets if change.op != "add" else ():
            edits.setdefault(target.id, Edit(target.id, path, held[target.id], None))
        self._check_fit(list(edits.values()))
        return list(edits.values())

    def plan_revert(self, key: str, commit: Commit) -> Commit:
        plan = super().plan_revert(key, commit)
        self._check_fit(plan.edits)
        return plan

    def write(self, edits: Sequence[Edit]) -> None:
        file = memory_files.read(self.path)
        entries = self._after(file.entries, edits)
        back = set(entries) - set(file.entries)
        # An entry that comes back gets its own spaces too, from a snapshot that fits the rest.
        earlier = (
            then
            for then in self._snapshots()
            if back <= set(then.entries) and then.render(file.entries) == file.text
        )
        self.save(self.path, (next(earlier, file) if back else file).render(entries))

    def validate(self, commit: Commit | None) -> list[str]:
        try:
            memory_files.read(self.path)
        except InputError as error:
            return [str(error)]
        return super().validate(commit)

    def _id(self, entry: str) -> str:
        return f"{self.name}-{digest(f'{self.address}{memory_files.DELIMITER}{entry}')[:10]}"

    def _by_id(self) -> dict[str, str]:
        return {self._id(entry): entry for entry in memory_files.read(self.path).entries}

    def _check_fit(self, edits: Sequence[Edit]) -> None:
        file = memory_files.read(self.path)
        entries = self._after(file.entries, edits)
        if len(entries) > len(file.entries) and file.text.endswith("\n§"):
            raise RefusedError(f"{self.path} ends with a stray `§`; remove that line")
        now, then = memory_files.size(file.entries), memory_files.size(entries)
        limit = settings.read_or_defaults(self.profile).limit(self.name)
        if then > max(limit, now):
            raise RefusedError(
                f"it does not fit: {self.path.name} holds {now:,} of {limit:,} characters, and "
                f"this needs {then - now:,} more. Nothing was evicted"
            )

    def _after(self, entries: Sequence[str], edits: Sequence[Edit]) -> list[str]:
        """A new entry takes the place of the first that it replaces."""
        gone = {edit.before for edit in edits if edit.after is None}
        kept = [entry for entry in entries if entry not in gone]
        freed = next((place for place, entry in enumerate(entries) if entry in gone), None)
        for edit in edits:
            if edit.after is not None and edit.after not in kept:
                places = (self._former_place(edit.after, kept), freed, len(kept))
                kept.insert(next(place for place in places if place is not None), edit.after)
        return kept

    def _former_place(self, entry: str, kept: list[str]) -> int | None:
        """Where an entry that comes back once stood, so that an undo restores the order too."""
        places = []
        # One snapshot may lack a neighbour that had left too, and has since come back.
        for then in (snapshot.entries for snapshot in self._snapshots()):
            if entry in then:
                before = [kept.index(e) for e in then[: then.index(entry)] if e in kept]
                places.append(max(before, default=-1) + 1)
        return max(places, default=None)

    def _snapshots(self) -> Iterator[memory_files.MemoryFile]:
        for snapshot in base.newest_first(self.profile, self.path)[:20]:
            with suppress(InputError):
                yield memory_files.read(snapshot)
