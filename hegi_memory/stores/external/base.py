"""What both external stores do alike: read the files, and maintain the forest afterwards."""

from collections.abc import Iterator
from pathlib import Path

from hegi_memory.errors import InputError, TransientError, UnavailableError
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Commit, Draft, Hit, Memory
from hegi_memory.stores.external.program import ForestCommand, Program
from hegi_memory.stores.forest import document, layout
from hegi_memory.stores.forest.reader import Reader, read
from hegi_memory.stores.journaled import DraftingStore, Drafts, Staged


class ExternalForest(DraftingStore):
    shared = True

    def __init__(self, setup: Setup, name: str) -> None:
        self.name = name
        self._setup = setup
        self._settings = settings = setup.config.memory.approval
        if settings.forest_root is None:
            raise UnavailableError(f"the {name} store needs `memory.approval.forest_root`")
        # Memory Forest refuses a path with a symbolic link in it.
        self.root = settings.forest_root.resolve()
        self.drafts = Drafts(setup.home.drafts / name)
        self._lock = setup.home.data / "forest-command.lock"
        command = self._program("forest_cli", settings.forest_cli)
        self.command = ForestCommand(command, self.root, self._lock)
        self._reader = Reader(setup, name, self.root, self._parse)

    @property
    def programs(self) -> list[Program]:
        """All that a commit needs. None may turn out to be missing once it has begun."""
        return [self.command.program, *filter(None, [self._backup_script()])]

    def require_forest(self) -> None:
        if not (self.root / layout.STM).is_dir():
            state = "is not a forest" if self.root.exists() else "is not there"
            raise TransientError(f"{self.root} {state} (`memory.approval.forest_root`)")

    def search(self, query: str, limit: int) -> list[Hit]:
        self.require_forest()
        return self._reader.search(query, limit)

    def get(self, memory_id: str) -> Memory | None:
        self.require_forest()
        return self._reader.get(memory_id)

    def entries(self) -> Iterator[Memory]:
        self.require_forest()
        return iter(self._reader.entries())

    def validate(self, commit: Commit | None) -> list[str]:
        return self.command.problems("validate", _paths(commit))

    def audit(self, commit: Commit | None) -> list[str]:
        return self.command.problems("audit", _paths(commit))

    def index(self, commit: Commit | None) -> None:
        self.require_forest()
        self._reader.update(commit)

    def backup(self, commit: Commit | None) -> None:
        if script := self._backup_script():
            finished = script.run()
            if finished.status:
                raise TransientError(f"{script.command} ended with {finished.complaint}")
        self.drafts.release(commit)

    def close(self) -> None:
        self._reader.close()

    def _stage(self, draft: Draft) -> Staged:
        self.require_operation(draft)
        for program in self.programs:
            program.locate()
        return self.drafts.stage(draft)

    def _parse(self, path: str, content: str) -> Memory | None:
        return document.parse(path, content)

    def _stored(self, path: str) -> str | None:
        try:
            return read(self.root, path)
        except InputError:
            return None

    def _program(self, key: str, command: str | Path, **variables: str) -> Program:
        folder, seconds = self._setup.home.root, self._settings.timeout_seconds
        return Program(key, str(command), folder, seconds, variables)

    def _backup_script(self) -> Program | None:
        script, root = self._settings.backup_script, str(self.root)
        return self._program("backup_script", script, MEMORY_FOREST_ROOT=root) if script else None


def _paths(commit: Commit | None) -> set[str] | None:
    """A commit answers only for its own files, not for faults that were there."""
    return {edit.path for edit in commit.edits} if commit else None
