"""Where the plugin keeps its files."""

import os
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


def _default() -> str | Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA", "").strip() or "~/AppData/Local", "hermes")
    return "~/.hermes"


@dataclass(frozen=True)
class Home:
    """One Hermes home. Resolve it once: `HERMES_HOME` can change under a running process."""

    root: Path

    @classmethod
    def resolve(cls, given: str | os.PathLike[str] | None = None) -> "Home":
        chosen = given or os.environ.get("HERMES_HOME", "").strip() or _default()
        return cls(Path(chosen).expanduser().resolve())

    @cached_property
    def data(self) -> Path:
        return self.root / "hegi"

    @cached_property
    def config(self) -> Path:
        return self.data / "config.yaml"

    @cached_property
    def state(self) -> Path:
        return self.data / "state.db"

    @cached_property
    def inbox(self) -> Path:
        return self.data / "inbox.db"

    @cached_property
    def policy(self) -> Path:
        """What the hooks need of the last good configuration, as JSON."""
        return self.data / "policy.json"

    @cached_property
    def threads(self) -> Path:
        """The ids of the threads that were seen to be public, which Hermes does not record."""
        return self.data / "public-threads"

    @cached_property
    def lock(self) -> Path:
        return self.data / "daemon.lock"

    @cached_property
    def heartbeat(self) -> Path:
        return self.data / "worker.json"

    @cached_property
    def log(self) -> Path:
        return self.data / "run.log"

    @cached_property
    def archive(self) -> Path:
        return self.data / "archive"

    @cached_property
    def forest(self) -> Path:
        return self.data / "forest"

    @cached_property
    def drafts(self) -> Path:
        return self.data / "drafts"

    @cached_property
    def backups(self) -> Path:
        return self.data / "backups"

    @cached_property
    def view(self) -> Path:
        return self.data / "view.html"

    @cached_property
    def indexes(self) -> Path:
        """Derived data: safe to delete."""
        return self.data / "index"

    @cached_property
    def hermes_state(self) -> Path:
        """The conversations of this home's own agent."""
        return self.root / "state.db"
