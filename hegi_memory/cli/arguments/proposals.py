"""Commands that show and answer proposals, and run the worker by hand."""

from hegi_memory.cli.arguments.declare import Commands, command


def declare(commands: Commands) -> None:
    command(commands, "status", "what is waiting, and what is wrong", "status:show")

    parser = command(commands, "proposals", "list the proposals", "proposals:show")
    parser.add_argument("--open", action="store_true", help="only those that wait for an answer")

    parser = command(commands, "reply", "answer a report from the terminal", "review:reply")
    parser.add_argument("report", metavar="REPORT_ID")
    parser.add_argument("words", metavar="WORDS", nargs="+", help="such as: remember 1 3")

    command(commands, "review", "walk through all that is pending", "review:review")

    parser = command(commands, "run-once", "collect, analyse and report once", "run_once:run")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="rehearse: send nothing (the default)")
    mode.add_argument("--send", action="store_true", help="archive, send, and run what is due")
    mode.add_argument("--diagnostic", action="store_true", help="inspect a private copy")
