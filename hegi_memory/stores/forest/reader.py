"""A forest's files as they are now, and our index over them."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from hegi_memory.errors import InputError, TransientError
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Commit, Hit, Memory
from hegi_memory.search.opening import open_index
from hegi_memory.stores.forest import document, layout
from hegi_memory.util.files import stamp
from hegi_memory.util.textfile import read_text

Stamps = dict[str, tuple[int, int, int]]

# A name in another encoding cannot be stored or shown.
_UNDECODED = re.compile("[\ud800-\udfff]")


def walk(root: Path, layers: Iterable[str]) -> Stamps:
    """Every Markdown file, without hidden ones and links. A folder that cannot be read raises."""
    found: Stamps = {}
    todo = list(layers)
    while todo:
        folder = todo.pop()
        try:
            _scan(root, folder, found, todo)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise TransientError(f"{root / folder}: {error.strerror}") from None
    return found


def _scan(root: Path, folder: str, found: Stamps, todo: list[str]) -> None:
    # Through a descriptor, each `stat` resolves one name instead of the whole path.
    place = str(root / folder) if sys.platform == "win32" else os.open(root / folder, os.O_RDONLY)
    try:
        with os.scandir(place) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == "." or (not name.isascii() and _UNDECODED.search(name)):
                    continue
                if name.endswith(".md") and entry.is_file(follow_symlinks=False):
                    try:
                        seen = os.stat(entry) if sys.platform == "win32" else entry.stat()
                    except FileNotFoundError:
                        continue
                    found[f"{folder}/{name}"] = seen.st_mtime_ns, seen.st_size, seen.st_ino
                elif entry.is_dir(follow_symlinks=False):
                    todo.append(f"{folder}/{name}")
    finally:
        if isinstance(place, int):
            os.close(place)


def read(root: Path, path: str) -> str | None:
    """A file's text, or None if it is not there. Raises `InputError` if it cannot be read."""
    file = root / path
    if file.is_symlink():
        raise InputError(f"{file}: a forest cannot hold a symbolic link")
    return read_text(file, layout.FILE_BYTES) if file.exists() else None


class Reader:
    def __init__(self, setup: Setup, store: str, root: Path) -> None:
        self.root = root
        self._index = open_index(setup, store, root=root)

    def search(self, query: str, limit: int) -> list[Hit]:
        self.sync()
        return self._index.search(query, limit)

    def entries(self) -> list[Memory]:
        self.sync()
        return self._index.entries()

    def get(self, memory_id: str) -> Memory | None:
        """Reads one file if the memory is where it was last seen."""
        if last := self._index.get(memory_id):
            for memory in self._load(last.path):
                return memory
        self.sync()
        return self._index.get(memory_id)

    def has_seen(self, memory_id: str) -> bool:
        return self._index.get(memory_id) is not None

    def sync(self) -> None:
        self._index.sync(walk(self.root, layout.LIVE), self._load)

    def update(self, commit: Commit | None) -> None:
        if commit is None:
            self._index.clear()
            self.sync()
            return
        for path in (edit.path for edit in commit.edits if edit.path.startswith(layout.LIVE)):
            if seen := stamp(self.root / path):
                self._index.put(path, seen, self._load(path))
            else:
                self._index.remove(path)

    def close(self) -> None:
        self._index.close()

    def _load(self, path: str) -> list[Memory]:
        """One bad file must not hide the rest. `validate` names it."""
        try:
            content = read(self.root, path)
        except InputError:
            return []
        memory = document.parse(path, content) if content else None
        return [memory] if memory else []
