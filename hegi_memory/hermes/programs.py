"""Other programs: running them, finding the gateway, and writing commands for a person."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from hegi_memory.errors import HegiError
from hegi_memory.hermes import host
from hegi_memory.home import Home
from hegi_memory.language.secrets import redact

Command = Sequence[str | Path]


def run(command: Command, seconds: float = 10) -> subprocess.CompletedProcess[str]:
    """A program that is missing or hangs counts as one that failed."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=seconds,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))


def require(doing: str, command: Command, seconds: float = 900) -> str:
    result = run(command, seconds)
    if result.returncode:
        said = redact((result.stderr or result.stdout).strip()[-1000:])
        raise HegiError(f"{doing} failed: {said or f'exit status {result.returncode}'}")
    return result.stdout


def gateway_runs(home: Home) -> bool:
    pids = map(host.recorded_pid, (home, host.shared_gateway(home) or home))
    return any(pid is not None and pid > 0 and psutil.pid_exists(pid) for pid in pids)


def aimed(command: str, home: Home, *, inside_hermes: bool) -> str:
    """A `hegi` or `hermes` command as it must be typed to reach this home. Other text stays."""
    if command.startswith("hegi "):
        # A folder install has no `hegi` script.
        command = f"hermes {command}" if inside_hermes else command
    elif not command.startswith("hermes "):
        return command
    if home == Home.resolve("~/.hermes") or sys.platform == "win32":
        return command
    return f"HERMES_HOME={written([home.root])} {command}"


def next_steps(commands: Sequence[str], home: Home, *, inside_hermes: bool) -> str:
    return "\n  ".join(["Next:", *(aimed(c, home, inside_hermes=inside_hermes) for c in commands)])


def written(command: Command) -> str:
    """Quoted for this system's shell."""
    words = [str(word) for word in command]
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if set(word) & set(" <>&|^;,()") else word for word in words)
    return shlex.join(words)


OLD_UNIT = "hegi.service"


@dataclass(frozen=True)
class OldService:
    scope: Literal["", "user", "system"] = ""
    """Empty if there is no such unit."""
    active: bool = False
    enabled: bool = False

    @property
    def competes(self) -> bool:
        return self.active or self.enabled

    def command(self, verb: str) -> list[str]:
        return [*_systemctl(self.scope), verb, "--now", OLD_UNIT]

    def __str__(self) -> str:
        if not self.scope:
            return "not installed"
        running = "running" if self.active else "stopped"
        return f"{running}, {'enabled' if self.enabled else 'disabled'} ({self.scope} unit)"


def old_service() -> OldService:
    if sys.platform == "win32":
        return OldService()
    found = [unit for unit in (_ask("user"), _ask("system")) if unit.scope]
    return max(found, key=lambda unit: unit.competes, default=OldService())


def _ask(scope: Literal["user", "system"]) -> OldService:
    active, enabled = (
        run([*_systemctl(scope), question, OLD_UNIT]).stdout.strip()
        for question in ("is-active", "is-enabled")
    )
    is_active = active in ("active", "activating", "reloading")
    if not is_active and enabled in ("", "not-found"):
        return OldService()
    return OldService(scope, is_active, enabled.startswith("enabled"))


def _systemctl(scope: str) -> list[str]:
    return ["systemctl"] if scope == "system" else ["systemctl", "--user"]
