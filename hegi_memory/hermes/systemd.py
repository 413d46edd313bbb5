"""`hegi.service`, the unit that older HEGI installations run."""

import sys
from dataclasses import dataclass
from typing import Literal

from hegi_memory.hermes import programs

UNIT = "hegi.service"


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
        return [*_systemctl(self.scope), verb, "--now", UNIT]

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
        programs.run([*_systemctl(scope), question, UNIT]).stdout.strip()
        for question in ("is-active", "is-enabled")
    )
    is_active = active in ("active", "activating", "reloading")
    if not is_active and enabled in ("", "not-found"):
        return OldService()
    return OldService(scope, is_active, enabled.startswith("enabled"))


def _systemctl(scope: str) -> list[str]:
    return ["systemctl"] if scope == "system" else ["systemctl", "--user"]
