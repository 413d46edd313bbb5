"""`hegi migrate`, and the commands behind the scripts that take over from HEGI and roll back."""

import argparse
import sqlite3
import sys
from collections.abc import Sequence
from pathlib import Path

from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.parser import dry_run_or
from hegi_memory.errors import HegiError, InputError, cause_of
from hegi_memory.hermes import programs
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.takeover import install, migration, rollback

SCRIPTS = ("migrate-existing-install.sh", "rollback.sh")
_NOT_APPLIED = "\nNothing was changed. Add --apply."


def main(argv: Sequence[str]) -> int:
    """The first argument is the script's name."""
    args = parser(argv[0]).parse_args(argv[1:])
    inv = Invocation(args, Home.resolve(args.runtime_home), Host())
    try:
        args.run(inv)
    except (HegiError, OSError, sqlite3.Error) as error:
        inv.warn(f"{argv[0]}: {cause_of(error)}")
        return 2 if isinstance(error, InputError) else 1
    return 0


def parser(script: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(prog=f"scripts/{script}", allow_abbrev=False)
    add = made.add_argument
    dry_run_or(made, "--apply", "back up, then make the changes")
    add("--runtime-home", metavar="DIR", required=True, help="the Hermes home that HEGI uses")
    if script == "rollback.sh":
        made.description = "hand a home back to HEGI"
        add("--backup-dir", metavar="DIR", required=True, help="the takeover's backup")
        add("--restore-db", action="store_true", help="also put the old state.db back")
        add(
            "--enable-old-service",
            action="store_true",
            help=f"enable and start {programs.OLD_UNIT}",
        )
    else:
        made.description = "replace an installed HEGI with this plugin"
        add("--keep-old-service", action="store_true", help=f"leave {programs.OLD_UNIT} as it is")
        add("--hermes-python", metavar="FILE", type=Path, help="default: the one beside `hermes`")
    made.set_defaults(json=False, run=_roll_back if script == "rollback.sh" else _take_over)
    return made


def _take_over(inv: Invocation) -> None:
    args = inv.args
    plan = install.plan(inv.home, keep_service=args.keep_old_service, python=args.hermes_python)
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
    for name, value in rows.items():
        inv.say(f"{name:<15}{value}")
    _show(inv, plan.rehearsal)
    if not args.apply:
        inv.say(f"{_NOT_APPLIED} It prints the backup's final name, which holds the time.")
        return
    inv.say()
    for step in plan.apply():
        inv.say(step)


def _roll_back(inv: Invocation) -> None:
    args = inv.args
    source = Path(args.backup_dir).expanduser().resolve()
    plan = rollback.plan(
        inv.home, source, restore_db=args.restore_db, enable_service=args.enable_old_service
    )
    inv.say(f"The backup in {source} is whole.")
    if args.apply:
        for step in plan.apply():
            inv.say(step)
        inv.say(programs.next_steps(["hermes gateway restart"], inv.home, inside_hermes=True))
        return
    inv.say(
        f"Would disable {PLUGIN}" + (f" and enable {OLD_PLUGIN}" if plan.enables_plugin else "")
    )
    for path in filter(None, (inv.home.config, plan.plugin_folder)):
        inv.say(f"Would restore {path}")
    inv.say(f"Would {'restore' if plan.restores_db else 'keep'} {inv.home.state}")
    if plan.service:
        inv.say(f"Would run {programs.written(plan.service.command('enable'))}")
    inv.say(_NOT_APPLIED)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))


def migrate(inv: Invocation) -> int:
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
    return 0


def _show(inv: Invocation, outcome: migration.Outcome) -> None:
    if outcome.carried:
        inv.say("From HEGI's tables, which stay as they are:")
    for what, count in outcome.carried.items():
        inv.say(f"  {what}: {count:,}")
    for note in outcome.notes:
        inv.warn(note)
