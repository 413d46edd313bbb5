"""`hegi migrate`, and the commands behind the scripts that take over from HEGI and roll back."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.main import run
from hegi_memory.cli.parser import Arguments
from hegi_memory.hermes import programs
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.host import Host
from hegi_memory.takeover import migration
from hegi_memory.takeover.install import Rollback, Takeover

SCRIPTS = ("migrate-existing-install.sh", "rollback.sh")
_NOT_APPLIED = "\nNothing was changed. Add --apply."


def main(argv: Sequence[str]) -> int:
    """The first argument is the script's name."""
    return run(parser(argv[0]).parse_args(argv[1:]), Host())


def parser(script: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(prog=f"scripts/{script}", allow_abbrev=False)
    takes = Arguments(made)
    takes.dry_run_or("--apply", "back up, then make the changes")
    takes("--runtime-home DIR", "the Hermes home that HEGI uses", required=True)
    if script == "rollback.sh":
        handler, made.description = "roll_back", "hand a home back to HEGI"
        takes("--backup-dir DIR", "the takeover's backup", required=True)
        takes("--restore-db", "also put the old state.db back")
        takes("--enable-old-service", f"enable and start {programs.OLD_UNIT}")
    else:
        handler, made.description = "take_over", "replace an installed HEGI with this plugin"
        takes("--keep-old-service", f"leave {programs.OLD_UNIT} as it is")
        takes("--hermes-python FILE", "default: the one beside `hermes`", type=Path)
    made.set_defaults(json=False, hegi_command=script, hegi_handler=f"takeover.commands:{handler}")
    return made


def take_over(inv: Invocation) -> None:
    args = inv.args
    plan = Takeover(inv.home, keep_service=args.keep_old_service, python=args.hermes_python)
    libraries = programs.written(plan.install_libraries) or "Hermes has them all"
    if plan.python is None:
        libraries = "Hermes's Python was not found; `hermes hegi doctor` will give the command"
    rows = {
        "Runtime home": inv.home.root,
        "Configuration": inv.home.config,
        "State": inv.home.state,
        "Old plugin": plan.old_plugin or "no folder",
        "Old service": f"{plan.service}{'; to be disabled' if plan.stops_service else ''}",
        "New plugin": "installed with pip" if plan.is_packaged else plan.folder,
        "Libraries": libraries,
        "Backup": plan.backup,
        "To roll back": plan.rollback_command,
    }
    inv.fields(rows, 15)
    _show(inv, plan.rehearsal)
    if not args.apply:
        inv.say(f"{_NOT_APPLIED} It prints the backup's final name, which holds the time.")
        return
    inv.say()
    for step in plan.apply():
        inv.say(step)


def roll_back(inv: Invocation) -> None:
    args = inv.args
    source = Path(args.backup_dir).expanduser().resolve()
    plan = Rollback(
        inv.home, source, restore_db=args.restore_db, enable_service=args.enable_old_service
    )
    inv.say(f"The backup in {source} is whole.")
    if args.apply:
        for step in plan.apply():
            inv.say(step)
        inv.say(programs.next_steps(["hermes gateway restart"], inv.home, inside_hermes=True))
        return
    inv.say(f"Would disable {PLUGIN}" + f" and enable {OLD_PLUGIN}" * plan.enables_plugin)
    for path in filter(None, (inv.home.config, plan.plugin_folder)):
        inv.say(f"Would restore {path}")
    inv.say(f"Would {'restore' if plan.restores_db else 'keep'} {inv.home.state}")
    if plan.service:
        inv.say(f"Would run {programs.written(plan.service.command('enable'))}")
    inv.say(_NOT_APPLIED)


def migrate(inv: Invocation) -> None:
    applies = inv.args.apply
    with inv.progress("Migrating" if applies else "Migrating a copy"):
        outcome = migration.apply(inv.home) if applies else migration.rehearse(inv.home)
    _show(inv, outcome)
    if not outcome.is_change:
        inv.say(f"{inv.home.state} needs no migration.")
    elif applies:
        inv.say(f"Migrated {inv.home.state}. The backup is {outcome.backup}.")
    else:
        inv.say("The migration worked on a copy, and nothing was changed. Add --apply.")
    applied = applies and outcome.is_change
    inv.emit({**vars(outcome), "needed": outcome.is_change, "applied": applied})


def _show(inv: Invocation, outcome: migration.Outcome) -> None:
    if outcome.carried:
        inv.say("From HEGI's tables, which stay as they are:")
    for what, count in outcome.carried.items():
        inv.say(f"  {what}: {count:,}")
    for note in outcome.notes:
        inv.warn(note)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
