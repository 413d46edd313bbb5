"""Where things go in a forest. Paths are relative to its root, with forward slashes."""

import json
import os
import re
import secrets
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from hegi_memory.config import Config
from hegi_memory.errors import RefusedError, TransientError
from hegi_memory.home import Home
from hegi_memory.model.memory import Change, Edit
from hegi_memory.util import addresses
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.files import private_dir, sync_dir, write_atomic
from hegi_memory.util.text import digest

LAYERS = ("00 life_archive", "01 xltm", "02 ltm", "03 mtm", "04 stm", "05 daily", "06 istm")
ARCHIVE, XLTM, LTM, MTM, STM, DAILY, ISTM = LAYERS
LIVE = (XLTM, LTM, MTM, STM)
"""The layers that hold memories. The others are history and raw sources."""
IDENTITY = ".memory-forest/forest.json"
TOP = f"{XLTM}/XLTM.md"
TOP_TEXT = "# Memory Forest\n"
FILE_BYTES = 4 * 1024 * 1024

_OWN_NAME = re.compile(r"/(m-[0-9a-f]{10})\.md\Z")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def new_id(seed: str) -> str:
    return f"m-{digest(seed)[:10]}"


def id_of(path: str) -> str:
    """Our files are named by their id. Anyone else's file is known by its path."""
    own = _OWN_NAME.search(path)
    return own[1] if own else new_id(unicodedata.normalize("NFC", path))


def tree_name(project: str, *, ascii_only: bool = False) -> str:
    """A project as one safe folder name."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", project).casefold())
    name = unicodedata.normalize("NFC", "-".join(words))[:50].strip("-") or "general"
    if _WINDOWS_DEVICE.fullmatch(name) or (ascii_only and not name.isascii()):
        return "-".join([*(re.findall("[a-z0-9]+", name) or ["project"]), digest(name)[:6]])
    return name


def leaf_path(tree: str, change: Change, memory_id: str) -> str:
    """A branch for each month keeps folders small."""
    month = re.match(r"[0-9]{4}-[0-9]{2}", change.date)
    return f"{STM}/{tree}/{month[0] if month else 'undated'}/{memory_id}.md"


def parent_of(path: str) -> str | None:
    """The file that `path` must link to."""
    match path.split("/"):
        case [layer, tree, branch, _] if layer == STM:
            return f"{MTM}/{tree}/{branch}.md"
        case [layer, tree, _] if layer == MTM:
            return f"{LTM}/{tree}_LTM.md"
        case [layer, name] if layer == LTM and name.endswith("_LTM.md"):
            return TOP
    return None


def parent_link(path: str) -> str:
    return f"[[{'../' * path.count('/')}{parent_of(path)}]]"


def ancestors(path: str) -> dict[str, str]:
    """The files that `path` hangs from, top first, with the text that each starts out with."""
    parent = parent_of(path)
    if parent is None:
        return {}
    if parent == TOP:
        return {TOP: TOP_TEXT}
    title = parent.rsplit("/", 1)[1].removesuffix(".md").removesuffix("_LTM")
    return {**ancestors(parent), parent: f"# {title}\n\n{parent_link(parent)}\n"}


def new_identity() -> str:
    identity = {
        "forest_id": secrets.token_hex(16),
        "layers": LAYERS,
        "layout": "layer/domain/branch/leaf",
        "schema_version": 1,
    }
    return json.dumps(identity) + "\n"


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
        if (self.root / STM).is_dir():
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
            and all(name in LAYERS or name[0] == "." for name in os.listdir(self.root))
        ):
            raise TransientError(
                f"{self.root} is not a forest; set `memory.approval.forest_root` to a forest, "
                "or to a new folder"
            )

    def create(self) -> None:
        """Add whatever a valid forest still lacks."""
        for layer in LAYERS:
            private_dir(self.root / layer)
        self._supply(IDENTITY, new_identity())
        self._supply(TOP, TOP_TEXT)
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
                for path, content in ancestors(edit.path).items():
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
