"""The embedded forest's folder: whether it is there, and writing into it."""

import os
from collections.abc import Sequence
from pathlib import Path

from hegi_memory.config import Config
from hegi_memory.errors import RefusedError, TransientError
from hegi_memory.home import Home
from hegi_memory.model.memory import Edit
from hegi_memory.stores.forest import layout
from hegi_memory.util import addresses
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.files import private_dir, sync_dir, write_atomic
from hegi_memory.util.text import digest


class Folder:
    def __init__(self, home: Home, config: Config) -> None:
        chosen = config.memory.approval.forest_root or home.forest
        self.root = chosen.resolve()
        self._home = home
        self._is_default = chosen == home.forest
        # Outside the forest, to tell one that was lost from one that has not been needed yet.
        name = "default" if self._is_default else digest(addresses.of(home, chosen))[:16]
        self._marker = home.data / "forests" / name

    def check(self) -> None:
        """Raise unless this is a forest, or a place for a new one."""
        if (self.root / layout.STM).is_dir():
            return
        if self._marker.exists():
            raise TransientError(
                f"the forest at {self.root} is gone. Mount it or run `hegi restore`; "
                f"to start an empty one instead, delete {self._marker}"
            )
        if not (self._is_default or self.root.parent.is_dir()):
            raise TransientError(f"{self.root.parent}, where the forest should be, is not there")
        if self.root.exists() and not (
            self.root.is_dir()
            and all(name in layout.LAYERS or name[0] == "." for name in os.listdir(self.root))
        ):
            raise TransientError(
                f"{self.root} is not a forest; set `memory.approval.forest_root` to a forest, "
                "or to a new folder"
            )

    def create(self) -> None:
        """Add whatever a valid forest still lacks."""
        for layer in layout.LAYERS:
            private_dir(self.root / layer)
        self._supply(layout.IDENTITY, layout.new_identity())
        self._supply(layout.TOP, layout.TOP_TEXT)
        self.remember()

    def remember(self) -> None:
        """From now on, its absence is an error."""
        if not self._marker.exists():
            private_dir(self._marker.parent)
            write_atomic(self._marker, "")

    def apply(self, edits: Sequence[Edit]) -> None:
        """Make each edit's `after` true. Copies come first, so that text is never nowhere."""
        self.create()
        for edit in sorted(edits, key=lambda edit: edit.after is None):
            file = self.file(edit.path)
            if edit.after is not None:
                for path, content in layout.ancestors(edit.path).items():
                    self._supply(path, content)
                self._put(file, edit.after)
            elif file.exists():
                file.unlink()
                sync_dir(file.parent)
            crashpoint("forest.file.after")

    def file(self, path: str) -> Path:
        file = self.root / path
        if os.path.realpath(file) != str(file) or not file.is_relative_to(self.root):
            raise RefusedError(f"{file} leads through a link, or out of the forest")
        return file

    def _supply(self, path: str, content: str) -> None:
        if not os.path.lexists(self.root / path):
            self._put(self.file(path), content)

    def _put(self, file: Path, content: str) -> None:
        missing = [folder for folder in file.parents if not folder.exists()]
        private_dir(file.parent)
        for folder in missing:
            sync_dir(folder.parent)
        write_atomic(file, content, scratch=self._scratch())

    def _scratch(self) -> Path:
        """A rename cannot cross volumes, and a stray file inside would make the forest invalid."""
        drafts = private_dir(self._home.drafts / "embedded")
        for folder in (drafts, self.root.parent):
            if folder.stat().st_dev == self.root.stat().st_dev and os.access(folder, os.W_OK):
                return folder
        return self.root
