"""The `error-bank` store: one file for each language and error code."""

import re
from collections.abc import Iterator
from pathlib import Path

from hegi_memory.errors import RefusedError
from hegi_memory.model.memory import Change, Edit, Memory
from hegi_memory.stores.profile.base import FilePerEntryStore, file_memory

_ID = re.compile(r"[\w-]{1,80}/[\w-]{1,120}")


class ErrorBankStore(FilePerEntryStore):
    """An id is `<language>/<code>`. A new entry names its own in `fields["id"]`."""

    @property
    def root(self) -> Path:
        return self.profile / "memories" / "error-bank"

    def entries(self) -> Iterator[Memory]:
        names = (f"{path.parent.name}/{path.stem}" for path in sorted(self.root.glob("*/*.md")))
        return filter(None, map(self.get, names))

    def get(self, memory_id: str) -> Memory | None:
        if not _ID.fullmatch(memory_id):
            return None
        path = self._path(memory_id)
        return file_memory(memory_id, path, self.place_of(path))

    def edits_for(self, change: Change) -> list[Edit]:
        if change.op == "add":
            memory_id = change.fields.get("id", "")
            if not _ID.fullmatch(memory_id):
                raise RefusedError("its id is not `language/code`, like python/keyerror")
            return [self.rewrite(memory_id, self._path(memory_id), change)]
        first, *others = (self.rewrite(t.id, self._path(t.id), change) for t in change.targets)
        if change.op == "merge":
            return [first]
        return [first, *(Edit(edit.id, edit.path, edit.before, None) for edit in others)]

    def _path(self, memory_id: str) -> Path:
        return self.root / f"{memory_id}.md"
