"""The weekly snapshots, and what has changed since one."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from hegi_memory.admin.fleet import Health
from hegi_memory.db import marks

WEEK = 7 * 86400
FIGURES = (
    *("memory_bytes", "budget_used", "skill_files", "skill_bytes"),
    *("state_bytes", "messages", "staged"),
)
_MARK = "fleet.snapshots"
_KEPT = 53

Snapshot = dict[str, Any]
"""`{at, profiles: {name: {figure: value}}}`."""


def snapshot(fleet: Sequence[Health], now: float) -> Snapshot:
    figures = {health.name: {name: getattr(health, name) for name in FIGURES} for health in fleet}
    return {"at": now, "profiles": figures}


def recorded(conn: Connection) -> list[Snapshot]:
    """Oldest first."""
    return list(marks.get(conn, _MARK, []))


def record(conn: Connection, taken: Snapshot) -> None:
    # Those from a clock that has been put right since would stay "the latest" for good.
    earlier = [old for old in recorded(conn) if old["at"] < taken["at"]]
    marks.put(conn, _MARK, [*earlier, taken][-_KEPT:])


def change(health: Health, snapshots: Sequence[Snapshot], now: float) -> dict[str, float] | None:
    """Against the newest snapshot that is a week old, or failing that the oldest."""
    having = [old for old in snapshots if health.name in old["profiles"] and old["at"] <= now]
    if not having:
        return None
    base = next((old for old in reversed(having) if now - old["at"] >= WEEK), having[0])
    was = base["profiles"][health.name]
    moved = {name: round(getattr(health, name) - was[name], 4) for name in FIGURES}
    return {"since": base["at"], **moved}
