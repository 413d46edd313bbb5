"""A forest's files as they are now, and our index over them."""

import itertools
import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from hegi_memory.errors import InputError, RefusedError, TransientError
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Commit, Draft, Edit, Hit, Memory
from hegi_memory.search import look
from hegi_memory.search.opening import open_index
from hegi_memory.stores.forest import document, layout
from hegi_memory.util.files import stamp
from hegi_memory.util.text import digest
from hegi_memory.util.textfile import read_text

Stamps = dict[str, tuple[int, int, int]]
Parse = Callable[[str, str], Memory | None]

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
    def __init__(self, setup: Setup, store: str, root: Path, parse: Parse = document.parse) -> None:
        self.root = root
        self._parse = parse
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

    def unchanged(self, target: Memory) -> tuple[str, str]:
        """The path and content of a memory, which must be as it was shown."""
        now = self.get(target.id)
        content = read(self.root, now.path) if now else None
        if now is None or content is None or digest(content) != target.hash:
            raise RefusedError(f"{target.id} has changed or gone since it was shown")
        return now.path, content

    def new_leaf(self, draft: Draft, *, ascii_only: bool = False) -> Edit:
        """The draft as a file under an unused name. Neither its title nor its text is in that."""
        tree = layout.tree_name(draft.change.project, ascii_only=ascii_only)
        # Names that differ only by case collide, so join a tree that is already there.
        taken = [
            name.removesuffix("_LTM.md")
            for layer in (layout.LTM, layout.MTM, layout.STM)
            if (self.root / layer).is_dir()
            for name in sorted(os.listdir(self.root / layer))
        ]
        alike = next((name for name in taken if name.casefold() == tree), tree)
        tree = f"{tree}-hegi" if ascii_only and alike != tree else alike
        for attempt in itertools.count():
            memory_id = layout.new_id(f"{draft.key}/{attempt}")
            path = layout.leaf_path(tree, draft.change, memory_id)
            if not (self._index.get(memory_id) or os.path.lexists(self.root / path)):
                break
        return Edit(memory_id, path, None, document.render(path, draft))

    def sync(self) -> None:
        if not look.has_checked(self):
            self._index.sync(walk(self.root, layout.LIVE), self._load)
            look.note_checked(self)

    def update(self, commit: Commit | None) -> None:
        if commit is None:
            self._index.rebuild(walk(self.root, layout.LIVE), self._load)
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
        memory = self._parse(path, content) if content else None
        return [memory] if memory else []
