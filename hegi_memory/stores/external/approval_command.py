"""HEGI's approval command, and the queue of drafts that it shares with the MCP server."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hegi_memory.errors import TransientError
from hegi_memory.stores.external.program import Finished, Program
from hegi_memory.stores.external.tools import draft_id_in
from hegi_memory.stores.forest import layout

_WRAPPERS = ("draft", "record", "payload", "result")


@dataclass(frozen=True, slots=True)
class Shown:
    """A draft, as the command shows it."""

    text: str
    status: str
    written: str
    """The path of its memory, if the command says that it has been committed."""


class ApprovalCommand:
    def __init__(self, program: Program, queue: Path | None, lock: Path) -> None:
        self.program = program
        self.queue = queue
        self._lock = lock

    def show(self, draft_id: str) -> Shown:
        reply = self._require("show", draft_id)
        text = _field(reply, "current_judgment")
        if not isinstance(text, str):
            raise TransientError(f"`{self.program.command} show` gave no `current_judgment`")
        status = _field(reply, "state") or _field(reply, "status") or ""
        return Shown(text, str(status).lower(), written_path(reply))

    def approve(self, draft_id: str, note: str) -> None:
        self._require("approve", draft_id, "--note", note, "--no-commit", lock=self._lock)

    def commit(self, draft_id: str, keep: Path) -> str:
        """The path that it wrote. Its answer is also left in `keep`."""
        finished = self.program.run("commit", draft_id, lock=self._lock, keep=keep)
        path = written_path(finished.reply)
        if not path:
            said = finished.complaint
            raise TransientError(f"`{self.program.command} commit` confirmed nothing ({said})")
        return path

    def wait(self) -> None:
        """Until a call that a dead worker left running has ended."""
        with self.program.alone(self._lock):
            return

    def look_up(self, mark: str, since: float) -> str | None:
        """The id of the draft that holds `mark`: empty if there is none, None if we cannot see."""
        if not (self.queue and self.queue.is_dir()):
            return None
        for path in sorted(self.queue.rglob("*")):
            if path.is_file() and path.stat().st_mtime >= since:
                if path.stat().st_size > layout.FILE_BYTES:
                    return None
                if mark.encode() in (content := path.read_bytes()):
                    named = draft_id_in(Finished(0, content).reply)
                    is_one_draft = re.fullmatch(r"\.(json|md|ya?ml)", path.suffix)
                    return named or (is_one_draft and draft_id_in({"id": path.stem})) or None
        return ""

    def _require(self, *arguments: str, lock: Path | None = None) -> dict[str, Any]:
        finished = self.program.run(*arguments, lock=lock)
        reply = finished.reply
        if finished.status or reply.get("ok") is False or reply.get("error"):
            what = f"`{self.program.command} {arguments[0]}`"
            raise TransientError(f"{what} ended with {finished.complaint}")
        return reply


def written_path(reply: dict[str, Any]) -> str:
    """A commit counts only with `ok`, a path, and an id or a hash."""
    result = _field(reply, "forest_result")
    if not (isinstance(result, dict) and result.get("ok") is True):
        return ""
    path = result.get("path")
    is_named = result.get("memory_id") or result.get("sha256")
    return path if isinstance(path, str) and is_named else ""


def _field(reply: dict[str, Any], name: str) -> Any:
    """The outermost value of that name: the draft itself may be wrapped."""
    levels = [reply]
    for level in levels:
        if name in level:
            return level[name]
        levels += [level[key] for key in _WRAPPERS if isinstance(level.get(key), dict)]
    return None
