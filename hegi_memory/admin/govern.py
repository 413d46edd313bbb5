"""Sets the posture of profiles."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hegi_memory.config import Config
from hegi_memory.errors import InputError
from hegi_memory.hermes import posture, profiles, settings
from hegi_memory.hermes.posture import Concern, Posture
from hegi_memory.hermes.profiles import Profile
from hegi_memory.home import Home


@dataclass
class Outcome:
    name: str
    home: Path
    posture: str = "unknown"
    switches: Posture | None = None
    """None if its configuration cannot be read."""
    concerns: list[Concern] = field(default_factory=list)
    changes: dict[str, object] = field(default_factory=dict)
    backup: Path | None = None
    error: str | None = None


def scope(home: Home, config: Config, names: Sequence[str]) -> list[Profile]:
    """Those named, else those under `profiles`, else all from the root or one from a profile."""
    is_root = profiles.root_of(home.root) == home.root
    return profiles.selected(home.root, names or config.profiles or ("all" if is_root else ()))


def govern(profile: Profile, wanted: str | None, apply: bool) -> Outcome:
    """A profile that cannot be set whole is left as it is."""
    outcome = Outcome(profile.name, profile.home)
    try:
        _measure(outcome)
        if wanted:
            changes = _needed(profile, posture.KEYS[wanted])
            rewrite = settings.rewrite(profile.home, changes)
            if apply:
                outcome.backup = rewrite.apply()
                _measure(outcome)
            outcome.changes = changes
    except InputError as error:
        outcome.error = str(error)
    return outcome


def _measure(outcome: Outcome) -> None:
    real = settings.read(outcome.home)
    outcome.switches = Posture.of(real)
    outcome.posture = outcome.switches.name
    outcome.concerns = posture.of_switches(outcome.name, real)


def _needed(profile: Profile, keys: dict[str, object]) -> dict[str, object]:
    """A variable that happens to give the right value is replaced too: it can change."""
    real, typed = settings.read(profile.home), settings.own_values(profile.home)
    for key, value in keys.items():
        if real.is_managed(key) and not _means(real, key, value):
            raise InputError(
                f"the managed configuration pins `{key}` to {real.get(key)}; "
                "its administrator must change it there"
            )
    return {key: value for key, value in keys.items() if not _means(typed, key, value)}


def _means(given: settings.Settings, key: str, value: object) -> bool:
    section, _, name = key.partition(".")
    return given.is_gated(section) if name == "write_approval" else given.get(key) == value
