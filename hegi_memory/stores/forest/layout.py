"""Where things go in a forest. Paths are relative to its root, with forward slashes."""

import json
import re
import secrets
import unicodedata

from hegi_memory.model.memory import Change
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
