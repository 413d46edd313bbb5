"""Where the plugin keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    """One Hermes home. Resolve it once: `HERMES_HOME` can change under a running process."""

    root: Path

    @classmethod
    def resolve(cls, given: str | os.PathLike[str] | None = None) -> "Home":
        chosen = given or os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"
        return cls(Path(chosen).expanduser().resolve())

    @property
    def data(self) -> Path:
        return self.root / "hegi"

    @property
    def config(self) -> Path:
        return self.data / "config.yaml"

    @property
    def state(self) -> Path:
        return self.data / "state.db"

    @property
    def inbox(self) -> Path:
        return self.data / "inbox.db"

    @property
    def policy(self) -> Path:
        """What the hooks need of the last good configuration, as JSON."""
        return self.data / "policy.json"

    @property
    def lock(self) -> Path:
        return self.data / "daemon.lock"

    @property
    def heartbeat(self) -> Path:
        return self.data / "worker.json"

    @property
    def log(self) -> Path:
        return self.data / "run.log"

    @property
    def archive(self) -> Path:
        return self.data / "archive"

    @property
    def forest(self) -> Path:
        return self.data / "forest"

    @property
    def drafts(self) -> Path:
        return self.data / "drafts"

    @property
    def backups(self) -> Path:
        return self.data / "backups"

    @property
    def view(self) -> Path:
        return self.data / "view.html"

    @property
    def indexes(self) -> Path:
        """Derived data: safe to delete."""
        return self.data / "index"

    @property
    def hermes_state(self) -> Path:
        """The conversations of this home's own agent."""
        return self.root / "state.db"
