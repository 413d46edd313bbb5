"""The files below `context/`, where self-ershov-memory keeps them too, and their index."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hegi_memory.errors import InputError
from hegi_memory.home import Home
from hegi_memory.language.secrets import redact
from hegi_memory.model.memory import Hit, Memory
from hegi_memory.search.index import Index
from hegi_memory.util.files import private_dir, stamp
from hegi_memory.util.text import clean, digest
from hegi_memory.util.textfile import read_text

_MOST_BYTES = 4 * 1024 * 1024
_LONGEST_NAME = 200


@dataclass
class Context:
    home: Home
    troubles: list[str] = field(default_factory=list)
    """The files that could not be read, each with the cause."""

    @property
    def root(self) -> Path:
        return self.home.root / "context"

    @property
    def index_path(self) -> Path:
        """Not `context_fts.db`: that file is the other tool's, and in another format."""
        return self.root / "hegi-index.db"

    def folder_of(self, session: str) -> Path:
        name = re.sub(r"[^A-Za-z0-9_.-]+", "-", session).strip("-")[:_LONGEST_NAME]
        return self.root / "sessions" / (name if name.strip(".") else digest(session)[:12])

    def markdown(self, scope: str = "") -> list[Path]:
        return sorted(path for path in (self.root / scope).rglob("*.md") if path.is_file())

    def read(self, path: Path) -> str:
        """Empty for a file that is missing or unreadable."""
        try:
            return redact(clean(read_text(path, _MOST_BYTES))) if path.exists() else ""
        except InputError as error:
            self.troubles.append(str(error))
            return ""

    def index(self) -> int:
        """Bring the index up to date, and return the number of files in it."""
        private_dir(self.root)
        with self._synced(readonly=False) as index:
            return len(index.entries())

    def search(self, query: str, limit: int) -> list[Hit]:
        """In the files as they are now. An index only makes it quicker."""
        with self._synced(readonly=True) as index:
            return index.search(query, limit)

    @contextmanager
    def _synced(self, readonly: bool) -> Iterator[Index]:
        stamps = {path.relative_to(self.root).as_posix(): stamp(path) for path in self.markdown()}
        with closing(Index(self.index_path, readonly=readonly)) as index:
            index.sync(stamps, self._load)
            yield index

    def _load(self, name: str) -> list[Memory]:
        text, scope = self.read(self.root / name), name.partition("/")[0]
        return [Memory(name, text, digest(text), title=scope)] if text else []
