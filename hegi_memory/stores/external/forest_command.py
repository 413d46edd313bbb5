"""The `memory-forest` command. It is a GPL program, and is only ever run as a subprocess."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from hegi_memory.errors import TransientError
from hegi_memory.stores.external.program import Program

RECEIPTS = ".memory-forest/receipts"
# Any query gives the snapshot, and one without matches gives the shortest answer.
_NO_MATCH = "hegisnapshot"


class ForestError(TransientError):
    """The command refused, and named the reason."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class ForestCommand:
    def __init__(self, program: Program, root: Path, lock: Path) -> None:
        self.program = program
        self.root = root
        self._lock = lock
        self.maintenance_lock = root.with_name(f"{root.name}.maintenance.lock")
        self.journal = root.with_name(f"{root.name}.write-journal")

    def problems(self, check: str, paths: Collection[str] | None = None) -> list[str]:
        """What `validate` or `audit` finds: in these files, or for None anywhere."""
        reply = self._call(check)
        if reply["ok"]:
            return []
        issues = reply.get("issues")
        if not (issues and isinstance(issues, list) and all(isinstance(i, dict) for i in issues)):
            return [f"`memory-forest {check}` failed without naming a cause"]
        return [
            f"{issue.get('path') or self.root}: `memory-forest {check}` finds {_code(issue)}"
            for issue in issues
            if issue.get("level") != "warning"
            and (paths is None or not issue.get("path") or issue["path"] in paths)
        ]

    def index(self) -> None:
        self._require("index", lock=self._lock)

    def state(self) -> tuple[str, str]:
        """The forest's id, and the hash of its memories as they are now."""
        try:
            reply = self._require("structured-context", _NO_MATCH)
        except ForestError as error:
            if not error.code.startswith("index_"):
                raise
            self.index()
            reply = self._require("structured-context", _NO_MATCH)
        identity, snapshot = reply.get("forest_id"), reply.get("forest_snapshot_sha256")
        if not (isinstance(identity, str) and isinstance(snapshot, str)):
            raise TransientError("`memory-forest` gave no snapshot; it must be 0.3.0 or newer")
        return identity, snapshot

    def apply(self, operation: str, plan: Mapping[str, Any]) -> None:
        """The same plan may be sent any number of times."""
        given = json.dumps(plan, ensure_ascii=False)
        try:
            self._require(operation, "-", given=given, lock=self._lock)
        except ForestError as error:
            # A kill while it indexes leaves these, and every later write fails on them.
            leftovers = list(self.journal.glob("index-*.tmp-journal"))
            if error.code != "unsafe_write_journal" or not leftovers:
                raise
            for path in leftovers:
                path.unlink(missing_ok=True)
            self._require(operation, "-", given=given, lock=self._lock)

    def has_receipt(self, plan: Mapping[str, Any]) -> bool:
        return (self.root / RECEIPTS / f"{plan['transaction_id']}.json").exists()

    def _require(self, operation: str, *arguments: str, **how: Any) -> dict[str, Any]:
        reply = self._call(operation, *arguments, **how)
        if not reply["ok"]:
            raise TransientError(f"`memory-forest {operation}` failed without naming a cause")
        return reply

    def _call(self, operation: str, *arguments: str, **how: Any) -> dict[str, Any]:
        finished = self.program.run("--json", operation, str(self.root), *arguments, **how)
        reply = finished.reply
        error = reply.get("error")
        if finished.status == 2 and isinstance(error, dict):
            code = _code(error)
            said = f"`memory-forest {operation}` refused: {code}"
            raise ForestError(said + self._advice(code), code)
        if (finished.status, reply.get("ok")) not in ((0, True), (1, False)):
            raise TransientError(f"`memory-forest {operation}` ended with {finished.complaint}")
        return reply

    def _advice(self, code: str) -> str:
        if code == "maintenance_lock_busy":
            return f". If no memory-forest is running, delete the folder {self.maintenance_lock}"
        if code.startswith("preflight_") or code == "forest_invalid":
            return f". Mend what `memory-forest audit` finds in {self.root}"
        return ""


def _code(fault: Mapping[str, Any]) -> str:
    """The message beside it may quote a memory."""
    code = str(fault.get("code"))
    return code if re.fullmatch("[a-z][a-z0-9_]{0,63}", code) else "an unnamed fault"
