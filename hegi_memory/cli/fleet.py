"""Commands about profiles: `fleet` and `govern`."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from rich.table import Table
from rich.text import Text

from hegi_memory.admin.fleet import NEARLY_FULL, Health, change_of, drained, snapshots_in, survey
from hegi_memory.admin.govern import Outcome, govern, scope
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.config import load_config
from hegi_memory.errors import InputError
from hegi_memory.hermes import profiles
from hegi_memory.util.text import in_bytes

_COLUMNS = ("Memory", "Budget", "Skills", "Files", "Ratio", "State", "Messages", "Staged")
_TOTALS = ("memory_bytes", "skill_files", "skill_bytes", "state_bytes", "messages", "staged")
_WIDTH = 100


def show_fleet(inv: Invocation) -> None:
    with session.client(inv).reading() as rt, inv.progress("Measuring"):
        fleet = survey(rt)
        with rt.db.read() as conn:
            snapshots = snapshots_in(conn)
    changes = [change_of(health, snapshots, rt.clock()) for health in fleet]
    totals = {name: sum(getattr(health, name) for health in fleet) for name in _TOTALS}
    listed = [{**asdict(h), "change": change} for h, change in zip(fleet, changes, strict=True)]
    root = profiles.root_of(inv.home.root)
    inv.emit({"root": root, "profiles": listed, "totals": totals, "snapshots": snapshots})
    if inv.json:
        return
    if not inv.console.is_terminal:
        inv.console.width = max(_WIDTH, inv.console.width)
    inv.console.print(_table(fleet, inv.console.width >= _WIDTH))
    state, memory, skills = (in_bytes(totals[f"{n}_bytes"]) for n in ("state", "memory", "skill"))
    inv.say(f"\nIn all: {state} of conversations, {memory} of memory, {skills} of skills.")
    moved = [
        f"  {health.name}, since {rt.config.local_time(change['since']):%Y-%m-%d}: {words}"
        for health, change in zip(fleet, changes, strict=True)
        if change and (words := _in_words(change))
    ]
    if moved:
        inv.say("\n".join(["\nChanged", *moved]))
    for health in fleet:
        if health.findings:
            inv.say(f"\n{health.name}")
        for finding in health.findings:
            inv.say(f"  • {finding.detail}\n    {finding.fix}")


def _table(fleet: Sequence[Health], is_wide: bool) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 2 if is_wide else 1, 0, 0))
    table.add_column("Profile", overflow="fold")
    table.add_column("Posture", no_wrap=True)
    for name in _COLUMNS:
        table.add_column(name, justify="right", overflow="fold")
    for health in fleet:
        used, ratio = health.budget_used, health.skills_to_memory
        table.add_row(
            health.name,
            health.posture,
            f"{in_bytes(health.memory_bytes)} ({health.memory_files})",
            Text(f"{used:.0%}", "red" if used > 1 else "yellow" if used > NEARLY_FULL else ""),
            in_bytes(health.skill_bytes),
            f"{health.skill_files:,}",
            "-" if ratio is None else f"{ratio:,.{int(ratio < 10)}f}×",
            in_bytes(health.state_bytes),
            f"{health.messages:,}",
            str(health.staged),
        )
    return table


def _in_words(change: dict[str, float]) -> str:
    def sized(count: float) -> str:
        return f"{'+' if count > 0 else ''}{in_bytes(count)}"

    words = {
        "memory_bytes": f"memory {sized(change['memory_bytes'])}",
        "budget_used": f"budget {change['budget_used']:+.0%}",
        "skill_files": f"skill files {change['skill_files']:+,}",
        "state_bytes": f"state {sized(change['state_bytes'])}",
        "messages": f"messages {change['messages']:+,}",
        "staged": f"staged {change['staged']:+,}",
    }
    return ", ".join(text for name, text in words.items() if change[name])


_SWITCHES = {
    "memory": "MEMORY.md",
    "user": "USER.md",
    "review": "review",
    "curator": "curator",
    "memory_gate": "memory gate",
    "skill_gate": "skill gate",
}


def set_posture(inv: Invocation) -> int:
    wanted, apply, names = inv.args.posture, inv.args.apply, inv.args.names
    if apply and not wanted:
        raise InputError("--apply needs --posture off or --posture governed")
    config = load_config(inv.home)
    chosen = scope(inv.home, config, names if wanted else names or "all")
    outcomes = [govern(profile, wanted, apply) for profile in chosen]
    ok = not any(outcome.error for outcome in outcomes)
    inv.emit({"ok": ok, "applied": apply, "profiles": list(map(asdict, outcomes))})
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


def _describe(inv: Invocation, outcome: Outcome, applied: bool) -> None:
    switches = outcome.switches
    inv.say(f"{outcome.name}: {outcome.posture}")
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
