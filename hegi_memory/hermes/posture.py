"""How freely a profile's agent writes its own memory and skills."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from hegi_memory.errors import InputError
from hegi_memory.hermes import profiles, settings, skills, staged
from hegi_memory.hermes.settings import Settings

KEYS: dict[str, dict[str, object]] = {
    "off": {
        "memory.memory_enabled": False,
        "memory.user_profile_enabled": False,
        "memory.nudge_interval": 0,
        "skills.creation_nudge_interval": 0,
        "skills.write_approval": True,
        "curator.enabled": False,
        # Hermes 0.18 and 0.19 ignore this one. It is the off switch of later releases.
        "auxiliary.background_review.enabled": False,
    },
    "governed": {
        "memory.memory_enabled": True,
        "memory.user_profile_enabled": True,
        "memory.write_approval": True,
        "skills.write_approval": True,
    },
}

_DAY = 86400
_OVERDUE_DAYS = 7


@dataclass(frozen=True, slots=True)
class Concern:
    code: str
    detail: str
    fix: str


@dataclass(frozen=True, slots=True)
class Posture:
    memory: bool
    user: bool
    review: bool
    curator: bool
    memory_gate: bool
    skill_gate: bool

    @classmethod
    def of(cls, given: Settings) -> Self:
        memory, user = given.is_on("memory"), given.is_on("user")
        reviews_memory = (memory or user) and _counts(given, "memory.nudge_interval")
        return cls(
            memory=memory,
            user=user,
            review=reviews_memory or _counts(given, "skills.creation_nudge_interval"),
            curator=bool(given.get("curator.enabled", True)),
            memory_gate=given.is_gated("memory"),
            skill_gate=given.is_gated("skills"),
        )

    @property
    def name(self) -> str:
        """`off`, `governed`, `open` (as Hermes comes) or `partial`."""
        if self.skill_gate and not (self.memory or self.user or self.review or self.curator):
            return "off"
        if self.memory and self.user and self.memory_gate == self.skill_gate:
            return "governed" if self.skill_gate else "open"
        return "partial"

    @property
    def writes_memory_freely(self) -> bool:
        return (self.memory or self.user) and not self.memory_gate


def half_way(home: Path, drained: bool, now: float) -> list[Concern]:
    """What `doctor` warns of. `drained`: a worker turns its staged writes into proposals."""
    profile = profiles.at(home)
    try:
        own = settings.read(profile.home)
    except InputError as error:
        return [unreadable_config(error)]
    fleet = [settings.read_or_defaults(p.home) for p in profiles.under(profiles.root_of(home))]
    return [
        *of_switches(profile.name, own),
        *of_sharing(profile.name, own, fleet),
        *of_staged(staged.waiting(home), drained, now),
    ]


def unreadable_config(error: Exception) -> Concern:
    fix = "Mend the file: until then Hermes starts with its defaults, and both gates open."
    return Concern("config_unreadable", str(error), fix)


def govern_command(name: str, posture: str = "governed") -> str:
    return f"`hegi govern {name} --posture {posture} --apply`"


def of_switches(name: str, own: Settings) -> list[Concern]:
    now, found = Posture.of(own), []
    either = f"Run {govern_command(name)}, or the same with `off`."
    if now.memory != now.user:
        on, off = ("MEMORY.md", "USER.md") if now.memory else ("USER.md", "MEMORY.md")
        detail = f"{off} is switched off but {on} is on, so the memory tool still writes both"
        found.append(Concern("one_store_off", detail, either))
    hidden = own.get("display.memory_notifications")
    writes = now.writes_memory_freely or not now.skill_gate
    if (hidden is False or str(hidden).lower() == "off") and now.review and writes:
        detail = "memory notifications are hidden, but the background review still writes"
        found.append(Concern("hidden_review", detail, either))
    if now.writes_memory_freely if now.skill_gate else now.memory_gate:
        gated, free = ("skill", "memory") if now.skill_gate else ("memory", "skill")
        detail = f"{gated} writes are gated, but {free} writes are not"
        found.append(Concern("one_gate", detail, f"Run {govern_command(name)}."))
    if not (now.memory or now.user) and now.name != "off":
        left = {"the background review": now.review, "the curator": now.curator}
        left["the skill tool"] = not now.skill_gate
        running = " and ".join(what for what, is_on in left.items() if is_on)
        detail = f"both memory stores are off, but {running} can still change skills"
        found.append(Concern("half_off", detail, f"Run {govern_command(name, 'off')}."))
    if now.name in KEYS and (provider := own.get("memory.provider")):
        detail = f"the memory provider `{provider}` writes past both gates"
        found.append(Concern("provider", detail, "Remove `memory.provider` from its config.yaml."))
    return found


def of_sharing(name: str, own: Settings, fleet: Sequence[Settings]) -> list[Concern]:
    folder, found = skills.folder_of(own.home).resolve(), []
    readers = [
        profiles.at(other.home).name
        for other in fleet
        if other.home != own.home and any(map(folder.is_relative_to, other.skill_dirs))
    ]
    if readers and Posture.of(own).name != "off":
        detail = f"skills that it learns land in {folder}, which {', '.join(readers)} also loads"
        fix = "Give it a skills folder of its own, and share others through `skills.external_dirs`."
        found.append(Concern("shared_skills", detail, fix))
    shared = own.external_skill_dirs
    if learned := _learned_in(own.home, shared):
        detail = f"learned skills are in a shared folder: {', '.join(learned)}"
        found.append(Concern("shared_skills", detail, f"Move them to {folder}."))
    elif shared and not own.is_gated("skills"):
        detail = f"its agent can rewrite the shared skills in {shared[0]} unasked"
        found.append(Concern("shared_skills", detail, f"Run {govern_command(name)}."))
    return found


def of_staged(writes: Sequence[staged.Staged], drained: bool, now: float) -> list[Concern]:
    found = [
        Concern("staged_unreadable", w.problem, "Delete the file.") for w in writes if w.problem
    ]
    if not writes:
        return found
    days = max(0, int((now - writes[0].at) // _DAY))
    detail = f"staged writes waiting: {len(writes)}, the oldest for {days} d"
    if not drained:
        fix = "Add the profile to `profiles` in hegi/config.yaml, and run `hegi upkeep --execute`."
        found.append(Concern("staged_undrained", f"{detail}; nothing drains them", fix))
    elif days >= _OVERDUE_DAYS:
        fix = "Answer their reports; `hegi upkeep` lists any that no longer apply."
        found.append(Concern("staged_overdue", detail, fix))
    return found


def _counts(given: Settings, key: str) -> bool:
    try:
        return int(given.get(key, 10)) > 0
    except (TypeError, ValueError, OverflowError):
        return True


def _learned_in(home: Path, shared: Sequence[Path]) -> list[str]:
    try:
        usage = skills.read_usage(home) if shared else {}
    except InputError:
        return []
    learned = {name for name, used in usage.items() if used.created_by == "agent"}
    there = {path.parent.name for folder in shared if learned for path in folder.rglob("SKILL.md")}
    return sorted(learned & there)
