"""Commands that check, mend and restore."""

from hegi_memory.cli.arguments.declare import Commands, command, dry_run_or


def declare(commands: Commands) -> None:
    parser = command(commands, "undo", "take back the last change to a memory", "undo:undo")
    parser.add_argument("id", metavar="ID", help="a memory or a proposal")

    command(commands, "audit", "check the ledger, and the store against it", "audit:show")

    summary = "list, retry or discard the jobs that gave up"
    parser = command(commands, "dead-letters", summary, "dead_letters:run")
    parser.add_argument("action", nargs="?", choices=("retry", "discard"))
    parser.add_argument("id", metavar="ID", nargs="?", type=int)

    command(commands, "backup", "back up the state and the embedded forest", "backup:backup")

    parser = command(commands, "restore", "restore the state and the forest", "backup:restore")
    dry_run_or(parser, "--apply", "restore, after saving the current state")
    parser.add_argument(
        "--backup",
        metavar="NAME",
        help="go back to this backup (default: the newest, with every commit since)",
    )
