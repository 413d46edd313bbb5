"""Runs the user's own programs: an argument list, a time-out, bounded output, few variables."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from hegi_memory.errors import TransientError, UnavailableError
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
    folder: Path
    """Where it runs, and where a relative path starts."""
    seconds: float
    variables: Mapping[str, str] = field(default_factory=dict)

    def locate(self) -> list[str]:
        """The setting is one path, spaces and all, or a command with its first arguments."""
        with contextlib.suppress(ValueError):
            for words in ([self.command], shlex.split(self.command)):
                name = os.path.expanduser(words[0]) if words else ""
                found = shutil.which(self.folder / name if os.path.dirname(name) else name)
                if found:
                    return [os.path.abspath(found), *map(os.path.expanduser, words[1:])]
        what = (
            f"`{self.command}` is not there, or not executable" if self.command else "it is unset"
        )
        raise UnavailableError(f"`memory.approval.{self.key}` must name a program: {what}")

    def run(
        self,
        *arguments: str,
        given: str = "",
        lock: Path | None = None,
        keep: Path | None = None,
    ) -> Finished:
        """Run it to its end. It reads and writes files, not pipes, so it can outlive us.

        lock  held until the program ends, even if this process dies first
        keep  where its output stays, for the next process to read
        """
        command = [*self.locate(), *arguments]
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        with contextlib.ExitStack() as stack:
            held = [stack.enter_context(self.alone(lock))] if lock else []
            source = stack.enter_context(tempfile.TemporaryFile())
            errors = stack.enter_context(tempfile.TemporaryFile())
            output: IO[bytes]
            if keep:
                output = stack.enter_context(private_file(keep).open("w+b"))
            else:
                output = stack.enter_context(tempfile.TemporaryFile())
            source.write(given.encode())
            source.seek(0)
            try:
                process = subprocess.Popen(
                    command,
                    stdin=source,
                    stdout=output,
                    stderr=errors,
                    cwd=self.folder if self.folder.is_dir() else None,
                    env={**inherited, "PYTHONUTF8": "1", **self.variables},
                    pass_fds=() if sys.platform == "win32" else held,
                    start_new_session=True,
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
    def alone(self, lock: Path) -> Iterator[int]:
        """Wait for a run that an earlier process left behind."""
        held = FileLock(lock)
        if not held.acquire(self.seconds):
            raise TransientError(f"a command that was started earlier still runs, and holds {lock}")
        try:
            yield held.fileno()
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
