"""What both external stores do alike: read the files, and maintain the forest afterwards."""

from pathlib import Path

from hegi_memory.errors import TransientError, UnavailableError
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Commit, Operation
from hegi_memory.stores.external.program import ForestCommand, Program
from hegi_memory.stores.forest import layout
from hegi_memory.stores.forest.reader import Reader
from hegi_memory.stores.journaled import DraftingStore, Drafts


class ExternalForest(Reader, DraftingStore):
    shared = True

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._settings = settings = setup.config.memory.approval
        if settings.forest_root is None:
            raise UnavailableError(f"the {self.name} store needs `memory.approval.forest_root`")
        # Memory Forest refuses a path with a symbolic link in it.
        super().__init__(setup, self.name, settings.forest_root.resolve())
        self.drafts = Drafts(setup.home.drafts / self.name)
        self.command = ForestCommand(self._program("forest_cli", settings.forest_cli), self.root)

    @property
    def programs(self) -> list[Program]:
        """All that a commit needs. None may turn out to be missing once it has begun."""
        return [self.command.program, *filter(None, [self._backup_script()])]

    def require_forest(self) -> None:
        if not (self.root / layout.STM).is_dir():
            state = "is not a forest" if self.root.exists() else "is not there"
            raise TransientError(f"{self.root} {state} (`memory.approval.forest_root`)")

    def require_means(self, op: Operation) -> None:
        super().require_means(op)
        for program in self.programs:
            program.locate()

    def validate(self, commit: Commit | None) -> list[str]:
        return self.command.problems("validate", _paths(commit))

    def audit(self, commit: Commit | None) -> list[str]:
        return self.command.problems("audit", _paths(commit))

    def backup(self, commit: Commit | None) -> None:
        if script := self._backup_script():
            finished = script.run()
            if finished.status:
                raise TransientError(f"{script.command} ended with {finished.complaint}")
        self.drafts.release(commit)

    def _program(self, key: str, command: str | Path, **variables: str) -> Program:
        seconds = self._settings.timeout_seconds
        return Program(key, str(command), self._setup.home, seconds, variables)

    def _backup_script(self) -> Program | None:
        script, root = self._settings.backup_script, str(self.root)
        return self._program("backup_script", script, MEMORY_FOREST_ROOT=root) if script else None


def _paths(commit: Commit | None) -> set[str] | None:
    """A commit answers only for its own files, not for faults that were there."""
    return {edit.path for edit in commit.edits} if commit else None
