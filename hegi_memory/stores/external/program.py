"""Runs the user's own programs: an argument list, a time-out, bounded output, few variables."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from hegi_memory.errors import TransientError, UnavailableError
from hegi_memory.home import Home
from hegi_memory.util.codec import mapping
from hegi_memory.util.files import private_file
from hegi_memory.util.locks import FileLock

OUTPUT_BYTES = 32 * 1024 * 1024
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "SYSTEMROOT")
# How long an interrupted program has to clean up, unless its time-out is shorter.
_GRACE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Finished:
    status: int
    output: bytes

    @property
    def reply(self) -> dict[str, Any]:
        """The JSON object that it printed; empty if it printed anything else."""
        return mapping(self.output)

    @property
    def complaint(self) -> str:
        """Never what it printed, which may quote a memory."""
        return f"exit status {self.status}; run it by hand to see why"


@dataclass(frozen=True)
class Program:
    key: str
    """Its key under `memory.approval`, for messages."""
    command: str
    home: Home
    """It runs in its root, and a relative path starts there."""
    seconds: float
    variables: Mapping[str, str]

    def locate(self) -> list[str]:
        """The setting is one path, spaces and all, or a command with its first arguments."""
        with contextlib.suppress(ValueError):
            for words in ([self.command], shlex.split(self.command)):
                name = os.path.expanduser(words[0]) if words else ""
                found = shutil.which(self.home.root / name if os.path.dirname(name) else name)
                if found:
                    return [os.path.abspath(found), *map(os.path.expanduser, words[1:])]
        what = (
            f"`{self.command}` is not there, or not executable" if self.command else "it is unset"
        )
        raise UnavailableError(f"`memory.approval.{self.key}` must name a program: {what}")

    def run(
        self, *arguments: str, given: str = "", alone: bool = False, keep: Path | None = None
    ) -> Finished:
        """Run it to its end. It reads and writes files, not pipes, so it can outlive us.

        alone  the lock is held until the program ends, even if this process dies first
        keep   where its output stays, for the next process to read
        """
        command = [*self.locate(), *arguments]
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # A shell's `&` makes us ignore SIGINT, and the program would inherit that.
        is_deaf = sys.platform != "win32" and signal.getsignal(signal.SIGINT) == signal.SIG_IGN
        listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL) if is_deaf else None
        with (
            self.alone() if alone else contextlib.nullcontext(()) as held,
            tempfile.TemporaryFile() as source,
            tempfile.TemporaryFile() as errors,
            private_file(keep).open("w+b") if keep else tempfile.TemporaryFile() as output,
        ):
            source.write(given.encode())
            source.seek(0)
            try:
                process = subprocess.Popen(
                    command,
                    stdin=source,
                    stdout=output,
                    stderr=errors,
                    cwd=self.home.root if self.home.root.is_dir() else None,
                    env={**inherited, "PYTHONUTF8": "1", **self.variables},
                    pass_fds=() if sys.platform == "win32" else held,
                    start_new_session=True,
                    preexec_fn=listen,
                )
            except OSError as error:
                raise TransientError(f"{command[0]} cannot be run: {error.strerror}") from None
            try:
                self._wait(process, (output, errors))
            finally:
                self._stop(process)
            output.seek(0)
            return Finished(process.returncode, output.read())

    @contextlib.contextmanager
    def alone(self) -> Iterator[Sequence[int]]:
        """Wait for a run that an earlier process left behind."""
        lock = self.home.data / "forest-command.lock"
        held = FileLock(lock)
        if not held.acquire(self.seconds):
            raise TransientError(f"a command that was started earlier still runs, and holds {lock}")
        try:
            yield [held.fileno()]
        finally:
            held.release()

    def _wait(self, process: "subprocess.Popen[bytes]", outputs: Sequence[IO[bytes]]) -> None:
        deadline = time.monotonic() + self.seconds
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.01)
            if any(os.fstat(file.fileno()).st_size > OUTPUT_BYTES for file in outputs):
                raise TransientError(f"{self.command} printed more than {OUTPUT_BYTES:,} bytes")
            if process.returncode is not None:
                return
            if time.monotonic() > deadline:
                raise TransientError(
                    f"{self.command} did not finish within {self.seconds:g} s "
                    "(`memory.approval.timeout_seconds`), and was interrupted"
                )

    def _stop(self, process: "subprocess.Popen[bytes]") -> None:
        if sys.platform == "win32":
            process.kill()
        else:
            # SIGINT first: on any other signal Memory Forest leaves its lock behind for good.
            for number in (signal.SIGINT, signal.SIGKILL):
                with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    if process.poll() is None:
                        os.killpg(process.pid, number)
                        process.wait(min(_GRACE_SECONDS, self.seconds))
        process.wait()


RECEIPTS = ".memory-forest/receipts"
# Any query gives the snapshot, and one without matches gives the shortest answer.
_NO_MATCH = "hegisnapshot"


class ForestError(TransientError):
    """The command refused, and named the reason."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class ForestCommand:
    def __init__(self, program: Program, root: Path) -> None:
        self.program = program
        self.root = root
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
        self._require("index", alone=True)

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
            self._require(operation, "-", given=given, alone=True)
        except ForestError as error:
            # A kill while it indexes leaves these, and every later write fails on them.
            leftovers = list(self.journal.glob("index-*.tmp-journal"))
            if error.code != "unsafe_write_journal" or not leftovers:
                raise
            for path in leftovers:
                path.unlink(missing_ok=True)
            self._require(operation, "-", given=given, alone=True)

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
