"""Measures every profile. It only reads, and what cannot be read becomes a finding."""

import os
import sqlite3
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from hegi_memory.config import Config
from hegi_memory.db import marks
from hegi_memory.errors import HegiError, InputError, cause_of
from hegi_memory.hermes import memory_files, policy, posture, profiles, settings, skills, staged
from hegi_memory.hermes.conversations import open_state
from hegi_memory.hermes.posture import Concern, Posture
from hegi_memory.hermes.profiles import Profile
from hegi_memory.hermes.settings import Settings
from hegi_memory.home import Home
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.runtime import Runtime

NEARLY_FULL = 0.9


@dataclass(frozen=True, slots=True)
class Budget:
    file: str
    entries: int
    chars: int
    limit: int
    used: float
    """1.0 is exactly full."""


@dataclass(slots=True)
class Health:
    name: str
    home: Path
    posture: str = "unknown"
    memory_files: int = 0
    memory_bytes: int = 0
    budget_used: float = 0.0
    """Of the fuller store."""
    budgets: list[Budget] = field(default_factory=list)
    skills: int = 0
    skill_files: int = 0
    skill_bytes: int = 0
    skills_to_memory: float | None = None
    """In bytes. None where there is no memory."""
    state_bytes: int = 0
    messages: int = 0
    staged: int = 0
    findings: list[Concern] = field(default_factory=list)


def scan(root: Path, drained: Collection[Path], now: float) -> list[Health]:
    """`drained` holds the homes whose staged writes a worker turns into proposals."""
    try:
        listed = profiles.under(root)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    read = [_settings(profile) for profile in listed]
    fleet = [own for own, _ in read]
    return [_examine(health, own, fleet, own.home in drained, now) for own, health in read]


def _settings(profile: Profile) -> tuple[Settings, Health]:
    health = Health(profile.name, profile.home)
    if not profile.home.is_dir():
        fix = "Name Hermes's home with --runtime-home or HERMES_HOME."
        health.findings.append(Concern("home_unreadable", f"{profile.home} is not a folder", fix))
        return Settings(profile.home), health
    try:
        own = settings.read(profile.home)
    except InputError as error:
        health.findings.append(posture.unreadable_config(error))
        return Settings(profile.home), health
    health.posture = Posture.of(own).name
    return own, health


def _examine(
    health: Health, own: Settings, fleet: Sequence[Settings], drained: bool, now: float
) -> Health:
    def attempt(part: str, fix: str, measure: Callable[[], None]) -> None:
        try:
            measure()
        except (HegiError, OSError, RuntimeError, sqlite3.Error) as error:
            health.findings.append(Concern(f"{part}_unreadable", cause_of(error), fix))

    mend = "Check the owner and mode of that path, or restore it from a backup."
    attempt("memory", mend, lambda: _memory(health, own, "memory"))
    attempt("memory", mend, lambda: _memory(health, own, "user"))
    attempt("skills", mend, lambda: _skills(health))
    attempt("state", "Run `hermes doctor` for that profile.", lambda: _state(health))
    attempt("staged", mend, lambda: _staged(health, drained, now))
    if health.posture != "unknown":
        attempt("config", mend, lambda: _governance(health, own, fleet))
    if health.memory_bytes:
        health.skills_to_memory = round(health.skill_bytes / health.memory_bytes, 1)
    return health


def _memory(health: Health, own: Settings, store: str) -> None:
    path = memory_files.path_of(health.home, store)
    if path.is_file():
        health.memory_files += 1
        health.memory_bytes += path.stat().st_size
    file = memory_files.read(path)
    chars, limit = memory_files.size(file.entries), own.limit(store)
    budget = Budget(path.name, len(file.entries), chars, limit, round(chars / limit, 4))
    health.budgets.append(budget)
    health.budget_used = max(health.budget_used, budget.used)
    for problem in file.problems:
        detail, _, fix = problem.rpartition("; ")
        health.findings.append(Concern("memory_format", detail, f"{fix[:1].upper()}{fix[1:]}."))
    size = f"{path.name} holds {chars:,} of {limit:,} characters ({chars / limit:.0%})"
    if chars > limit:
        detail = f"{size}, so Hermes refuses every new entry"
        fix = f"Run `hegi upkeep {health.name} --execute`, and approve the report."
        health.findings.append(Concern("over_budget", detail, fix))
    elif budget.used > NEARLY_FULL and own.is_on(store):
        fix = f"`hegi upkeep {health.name}` lists what is stale or said twice."
        health.findings.append(Concern("nearly_full", size, fix))


def _skills(health: Health) -> None:
    """Hidden entries are Hermes's records and its archive, not skills."""
    root = skills.folder_of(health.home)
    todo, failed = [str(root)] if root.exists() else [], None
    linked: set[Path] = set()
    while todo:
        try:
            with os.scandir(todo.pop()) as entries:
                for entry in entries:
                    if entry.name[0] == ".":
                        continue
                    if entry.is_file():
                        health.skill_bytes += entry.stat().st_size
                        health.skill_files += 1
                        health.skills += entry.name == "SKILL.md"
                    elif entry.is_dir() and _is_new(entry, root, linked):
                        todo.append(entry.path)
        except FileNotFoundError:
            continue  # the curator moved it meanwhile
        except OSError as error:
            failed = error
    if failed:
        raise failed


def _is_new(folder: os.DirEntry[str], root: Path, linked: set[Path]) -> bool:
    """Hermes follows links. One that leads back into what is being walked is not counted again."""
    if not folder.is_symlink():
        return True
    real = Path(folder.path).resolve()
    walked = (root.resolve(), *linked)
    if any(real.is_relative_to(other) or other.is_relative_to(real) for other in walked):
        return False
    linked.add(real)
    return True


def _state(health: Health) -> None:
    path = health.home / "state.db"
    if path.exists():
        files = (path, path.with_name("state.db-wal"))
        health.state_bytes = sum(file.stat().st_size for file in files if file.exists())
        with open_state(path, traceless=True) as state:
            (health.messages,) = state.conn.execute("SELECT count(*) FROM messages").fetchone()


def _staged(health: Health, drained: bool, now: float) -> None:
    writes = staged.waiting(health.home)
    health.staged = len(writes)
    health.findings += posture.of_staged(writes, drained, now)


def _governance(health: Health, own: Settings, fleet: Sequence[Settings]) -> None:
    if health.posture == "open":
        detail = "its agent writes memory and skills without approval"
        fix = f"Run {posture.govern_command(health.name)}."
        health.findings.append(Concern("ungoverned", detail, fix))
    health.findings += posture.of_switches(health.name, own)
    health.findings += posture.of_sharing(health.name, own, fleet)


def survey(rt: Runtime) -> list[Health]:
    return scan(profiles.root_of(rt.home.root), drained(rt.home, rt.config), rt.clock())


def drained(home: Home, config: Config) -> set[Path]:
    """The profiles whose staged writes this home's worker, or another's, turns into proposals."""
    listed = profiles.under(profiles.root_of(home.root))
    known = {p.home: found.settings for p in listed if (found := policy.current(Home(p.home)))}
    if home.config.exists() or home.state.exists():
        known[home.root] = config.model_dump()
    covered = set()
    for owner, values in known.items():
        parts = (values, values.get("upkeep", {}), values.get("memory", {}))
        if all(part.get("enabled") for part in parts) and not values["recall"].get("home"):
            given = values.get("profiles")
            names = [name.lower() for name in given or ()]
            covered |= {p.home for p in listed if given == "all" or p.name in names}
            covered |= set() if given else {owner}
    return covered


WEEK = 7 * 86400
FIGURES = (
    *("memory_bytes", "budget_used", "skill_files", "skill_bytes"),
    *("state_bytes", "messages", "staged"),
)
_MARK = "fleet.snapshots"
_KEPT = 53

Snapshot = dict[str, Any]
"""`{at, profiles: {name: {figure: value}}}`."""


def snapshots_in(conn: Connection) -> list[Snapshot]:
    """Oldest first."""
    return list(marks.get(conn, _MARK, []))


def _snapshot(rt: Runtime) -> None:
    figures = {one.name: {name: getattr(one, name) for name in FIGURES} for one in survey(rt)}
    now = rt.clock()
    with rt.db.write() as conn:
        # Those from a clock that has been put right since would stay "the latest" for good.
        earlier = [old for old in snapshots_in(conn) if old["at"] < now]
        marks.put(conn, _MARK, [*earlier, {"at": now, "profiles": figures}][-_KEPT:])


def change_of(health: Health, snapshots: Sequence[Snapshot], now: float) -> dict[str, float] | None:
    """Against the newest snapshot that is a week old, or failing that the oldest."""
    having = [old for old in snapshots if health.name in old["profiles"] and old["at"] <= now]
    if not having:
        return None
    base = next((old for old in reversed(having) if now - old["at"] >= WEEK), having[0])
    was = base["profiles"][health.name]
    moved = {name: round(getattr(health, name) - was[name], 4) for name in FIGURES}
    return {"since": base["at"], **moved}


SERVICE: Service[Runtime] = Service(
    duties=[Duty("fleet snapshot", _snapshot, WEEK, "fleet.snapshot_at")]
)
