"""`hegi fleet`."""

from collections.abc import Sequence
from dataclasses import asdict

from rich.table import Table
from rich.text import Text

from hegi_memory.admin import fleet_history
from hegi_memory.admin.fleet import NEARLY_FULL, Health, survey
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.session import reading
from hegi_memory.hermes import profiles
from hegi_memory.util.text import in_bytes

_COLUMNS = ("Memory", "Budget", "Skills", "Files", "Ratio", "State", "Messages", "Staged")
_TOTALS = ("memory_bytes", "skill_files", "skill_bytes", "state_bytes", "messages", "staged")
_WIDTH = 100


def show(inv: Invocation) -> int:
    with reading(inv) as rt, inv.progress("Measuring"):
        fleet = survey(rt)
        with rt.db.read() as conn:
            snapshots = fleet_history.recorded(conn)
    changes = [fleet_history.change(health, snapshots, rt.clock()) for health in fleet]
    totals = {name: sum(getattr(health, name) for health in fleet) for name in _TOTALS}
    listed = [{**asdict(h), "change": change} for h, change in zip(fleet, changes, strict=True)]
    root = profiles.root_of(inv.home.root)
    inv.emit({"root": root, "profiles": listed, "totals": totals, "snapshots": snapshots})
    if inv.json:
        return 0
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
    return 0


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
