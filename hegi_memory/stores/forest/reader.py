"""A forest's files as they are now, and our index over them."""

import itertools
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hegi_memory.errors import ChangedError, InputError, TransientError
from hegi_memory.model.memory import Commit, Draft, Edit, Hit, Memory
from hegi_memory.search import opening
from hegi_memory.search.index import Load
from hegi_memory.search.opening import open_index
from hegi_memory.stores.forest import document, layout
from hegi_memory.stores.forest.identity import Identities, Owner
from hegi_memory.util.files import stamp
from hegi_memory.util.text import digest
from hegi_memory.util.textfile import read_text

if TYPE_CHECKING:
    from hegi_memory.hookspecs import Setup

Stamps = dict[str, tuple[int, int, int]]


# Files that a turn reads, at most, in search of one that has moved.
_LOOKED_AT = 500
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


def _elsewhere(root: Path) -> Stamps:
    """The files outside the live layers. What is put in the archive is retired."""
    found: Stamps = {}
    folders: list[str] = []
    with suppress(OSError):
        _scan(root, "", found, folders)
    for folder in set(folders) - {layout.ARCHIVE, *layout.LIVE}:
        with suppress(TransientError):
            found |= walk(root, [folder])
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
                path = f"{folder}/{name}" if folder else name
                if name.endswith(".md") and entry.is_file(follow_symlinks=False):
                    try:
                        seen = os.stat(entry) if sys.platform == "win32" else entry.stat()
                    except FileNotFoundError:
                        continue
                    found[path] = seen.st_mtime_ns, seen.st_size, seen.st_ino
                elif entry.is_dir(follow_symlinks=False):
                    todo.append(path)
    finally:
        if isinstance(place, int):
            os.close(place)


def read(root: Path, path: str) -> str | None:
    """A file's text, or None if it is not there. Raises `InputError` if it cannot be read."""
    file = root / path
    if file.is_symlink():
        raise InputError(f"{file}: a forest cannot hold a symbolic link")
    return read_text(file, layout.FILE_BYTES) if file.exists() else None


def content_of(root: Path, path: str) -> str:
    """One bad file must not hide the rest. `validate` names it."""
    try:
        return read(root, path) or ""
    except InputError:
        return ""


def holds(root: Path, memory: Memory, indexed: Callable[[], Collection[str]]) -> bool:
    """Whether a file still has the words of an indexed memory, even one moved a moment ago."""
    if os.path.lexists(root / memory.path):
        content = content_of(root, memory.path)
        return digest(content) == memory.hash or document.says(content, memory.text)
    name = memory.path.rpartition("/")[2]
    new = {*walk(root, layout.LIVE), *_elsewhere(root)}.difference(indexed())
    likeliest = sorted(new, key=lambda path: (not path.endswith(name), path))[:_LOOKED_AT]
    return any(document.says(content_of(root, path), memory.text) for path in likeliest)


class Reader:
    """The part of a `Store` that reads a forest.

    A file that has a memory's approved words is read as that memory, with its id and hash.
    """

    def __init__(self, setup: "Setup", store: str, root: Path) -> None:
        self.root = root
        self._index = open_index(setup, store, root=root)
        self._identities = Identities(setup, store, partial(content_of, root))

    def require_forest(self) -> None:
        """A store raises here, so that a forest which is gone does not pass for an empty one."""

    def parse(self, path: str, content: str) -> Memory | None:
        return document.parse(path, content)

    def search(self, query: str, limit: int) -> list[Hit]:
        self.sync()
        return self._index.search(query, limit)

    def entries(self) -> Iterator[Memory]:
        self.sync()
        return iter(self._index.entries())

    def get(self, memory_id: str) -> Memory | None:
        """Reads one file if the memory is where it was last seen."""
        self.require_forest()
        last = self._index.get(memory_id)
        owner = last and self._identities.by_path().get(last.path)
        if last and owner and owner.id == memory_id:
            for memory in self._load(last.path, owner):
                return memory
        self.sync()
        return self._index.get(memory_id)

    def unrecorded(self, text: str) -> list[Memory]:
        """The files with this text that the ledger lacks, as the last search saw them."""
        equal = [hit.memory for hit in self._index.search(text, 5) if hit.memory.text == text]
        live = {row.id for row in self._identities.by_path().values()} if equal else set()
        return [memory for memory in equal if memory.id not in live]

    def approved_paths(self) -> set[str]:
        approved = {(row.id, row.hash) for row in self._identities.by_path().values()}
        return {m.path for m in self.entries() if (m.id, m.hash) in approved}

    def unchanged(self, target: Memory) -> tuple[str, str]:
        """The path and content of a memory, which must be as it was shown."""
        now = self.get(target.id)
        content = read(self.root, now.path) if now else None
        if now is None or content is None or now.hash != target.hash:
            raise ChangedError(target.id)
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
        self.require_forest()
        if not opening.has_checked(self):
            self._index.sync(*self._sources())
            opening.note_checked(self)

    def index(self, commit: Commit | None) -> None:
        self.require_forest()
        if commit is None:
            self._index.rebuild(*self._sources())
            return
        known = self._identities.at([edit.path for edit in commit.edits])
        for edit in commit.edits:
            owner, seen = known.get(edit.path), stamp(self.root / edit.path)
            if seen and (owner or edit.path.startswith(layout.LIVE)):
                owner = owner or Owner(layout.id_of(edit.path))
                self._index.put(edit.path, _version(seen, owner), self._load(edit.path, owner))
            else:
                self._index.remove(edit.path)

    def close(self) -> None:
        self._index.close()

    def _sources(self) -> tuple[dict[str, object], Load]:
        files = walk(self.root, layout.LIVE)
        owners = self._identities.owners(files, partial(_elsewhere, self.root))
        versions = {
            path: _version(files.get(path) or stamp(self.root / path), owner)
            for path, owner in owners.items()
        }
        return versions, lambda path: self._load(path, owners[path])

    def _load(self, path: str, owner: Owner) -> list[Memory]:
        content = content_of(self.root, path)
        memory = self.parse(path, content) if content else None
        # A merge or an undo records the file as it found it, with any tags.
        is_as_written = (
            memory
            and memory.hash == owner.hash
            and document.bare(document.claims(content)[0]) == memory.text
        )
        if owner.hash and not is_as_written:
            memory = self._identities.as_approved(owner, path, content) or memory
        return [memory if memory.id == owner.id else replace(memory, id=owner.id)] if memory else []


def _version(seen: object, owner: Owner) -> object:
    """What is read from a file also depends on what the ledger says of it."""
    return seen, owner.id, owner.hash


def form(root: Path, paths: Collection[str], approved: Collection[str]) -> Iterator[str]:
    """Where a person keeps an `approved` memory, and what they link it to, is up to them."""
    for path in sorted(paths):
        try:
            read(root, path)
        except InputError as error:
            yield str(error)
        if path.startswith(layout.STM) and layout.parent_of(path) is None and path not in approved:
            yield f"{path}: a memory belongs in {layout.STM}/<tree>/<branch>/"


def links(root: Path, paths: Collection[str], approved: Collection[str]) -> Iterator[str]:
    present = set(paths)
    for path in sorted(paths):
        try:
            targets = set(document.links(path, read(root, path) or ""))
        except InputError:
            continue
        parent = layout.parent_of(path)
        if path in approved:
            targets &= {parent}
        elif parent and parent not in targets:
            yield f"{path}: the link {layout.parent_link(path)} is missing"
        for target in sorted(targets):
            if not _adjacent(path, target):
                yield f"{path}: the link to {target} must lead to the layer above or below"
            elif target not in present and not (root / target).is_file():
                yield f"{path}: it links to {target}, which is not there"


def _adjacent(path: str, target: str) -> bool:
    layers = [name.partition("/")[0] for name in (path, target)]
    return layers[1] in layout.LAYERS and abs(int(layers[0][:2]) - int(layers[1][:2])) == 1
