"""Commands that set up, diagnose and migrate."""

from hegi_memory.cli.arguments.declare import Commands, command, dry_run_or


def declare(commands: Commands) -> None:
    _setup(commands)
    command(commands, "doctor", "check the installation, and say how to mend it", "doctor:run")

    migrate = command(commands, "migrate", "upgrade state.db, HEGI's included", "migrate:run")
    dry_run_or(migrate, "--apply", "back up, then upgrade in one transaction")

    summary = "write a report with no token, id or message text"
    export = command(commands, "export-diagnostics", summary, "diagnostic:export")
    export.add_argument("--output", metavar="FILE", help="default: hegi/diagnostics.json")

    uninstall = command(commands, "uninstall", "disable the plugin", "uninstall:run")
    summary = "keep the configuration, state, memories and archive (nothing else is offered)"
    uninstall.add_argument("--keep-data", action="store_true", required=True, help=summary)


def _setup(commands: Commands) -> None:
    setup = command(commands, "setup", "find the settings and write config.yaml", "setup:run")
    dry_run_or(setup, "--apply", "write hegi/config.yaml, after backing up the old one")
    add = setup.add_argument
    add("--hermes-root", metavar="DIR", help="the folder that holds the profiles")
    add("--chat-id", metavar="ID", help="the group, or the last digits of one that setup listed")
    summary = "a Telegram user who may approve; repeat it for several"
    add("--professor-user-id", metavar="ID", action="append", default=[], help=summary)
    add("--curator-env", metavar="FILE", help="the file that holds the bot's token")
    add("--project", metavar="NAME", help="the project that memories are filed under")
    add("--forest", metavar="DIR", help="keep approved memory in this Memory Forest of yours")
    add("--no-telegram", action="store_true", help="report and approve in the terminal")
    others = setup.add_mutually_exclusive_group().add_argument
    summary = "recall from the curator in HOME; in a curator, make the profile in HOME do so"
    others("--join", metavar="HOME", help=summary)
    others("--all-profiles", action="store_true", help="also let every other profile recall")
