"""`hegi migrate`."""

from hegi_memory.cli.invocation import Invocation
from hegi_memory.takeover import migration


def run(inv: Invocation) -> int:
    applies = inv.args.apply
    with inv.progress("Migrating" if applies else "Migrating a copy"):
        outcome = migration.apply(inv.home) if applies else migration.rehearse(inv.home)
    show(inv, outcome)
    if not outcome.is_change:
        inv.say(f"{inv.home.state} needs no migration.")
    elif applies:
        inv.say(f"Migrated {inv.home.state}. The backup is {outcome.backup}.")
    else:
        inv.say("The migration worked on a copy, and nothing was changed. Add --apply.")
    applied = applies and outcome.is_change
    inv.emit({**vars(outcome), "needed": outcome.is_change, "applied": applied})
    return 0


def show(inv: Invocation, outcome: migration.Outcome) -> None:
    if outcome.carried:
        inv.say("From HEGI's tables, which stay as they are:")
    for what, count in outcome.carried.items():
        inv.say(f"  {what}: {count:,}")
    for note in outcome.notes:
        inv.warn(note)
