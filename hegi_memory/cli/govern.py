"""`hegi govern`."""

import json
from dataclasses import asdict
from typing import Any

from hegi_memory.admin.fleet import drained
from hegi_memory.admin.govern import Outcome, govern, scope
from hegi_memory.cli.invocation import Invocation
from hegi_memory.config import load_config
from hegi_memory.errors import InputError
from hegi_memory.hermes import profiles

_SWITCHES = {
    "memory": "MEMORY.md",
    "user": "USER.md",
    "review": "review",
    "curator": "curator",
    "memory_gate": "memory gate",
    "skill_gate": "skill gate",
}


def run(inv: Invocation) -> int:
    wanted, apply, names = inv.args.posture, inv.args.apply, inv.args.names
    if apply and not wanted:
        raise InputError("--apply needs --posture off or --posture governed")
    config = load_config(inv.home)
    chosen = scope(inv.home, config, names if wanted else names or "all")
    outcomes = [govern(profile, wanted, apply) for profile in chosen]
    ok = not any(outcome.error for outcome in outcomes)
    inv.emit({"ok": ok, "applied": apply, "profiles": list(map(_as_json, outcomes))})
    for outcome in outcomes:
        _describe(inv, outcome, apply)
    if any(outcome.changes for outcome in outcomes):
        inv.say(
            "\nNew sessions follow this. A running one may not, until /new or a gateway restart."
            if apply
            else "\nNothing was changed. Add --apply to write this."
        )
    if wanted:
        covered = drained(inv.home, config)
        if left := [profile.name for profile in chosen if profile.home not in covered]:
            root = profiles.root_of(inv.home.root)
            inv.say(
                f"Nothing drains the staged writes of: {', '.join(left)}. "
                f"Set `profiles: all` in {root / 'hegi' / 'config.yaml'}."
            )
    return 1 if wanted and not ok else 0


def _as_json(outcome: Outcome) -> dict[str, Any]:
    switches = outcome.switches
    return {
        "name": outcome.profile.name,
        "home": outcome.profile.home,
        "posture": switches.name if switches else "unknown",
        "switches": switches and asdict(switches),
        "concerns": list(map(asdict, outcome.concerns)),
        "changes": outcome.changes,
        "backup": outcome.backup or None,
        "error": outcome.error or None,
    }


def _describe(inv: Invocation, outcome: Outcome, applied: bool) -> None:
    switches = outcome.switches
    inv.say(f"{outcome.profile.name}: {switches.name if switches else 'unknown'}")
    for state in ("on", "off") if switches else ():
        names = [_SWITCHES[key] for key in _SWITCHES if getattr(switches, key) == (state == "on")]
        if names:
            inv.say(f"  {state + ':':<5}{', '.join(names)}")
    for concern in outcome.concerns:
        inv.say(f"  ! {concern.detail}")
    for key, value in outcome.changes.items():
        inv.say(f"  {'set' if applied else 'would set'} {key}: {json.dumps(value)}")
    if outcome.backup:
        inv.say(f"  backup: {outcome.backup}")
    if outcome.error:
        inv.warn(f"  hegi: {outcome.error}")
