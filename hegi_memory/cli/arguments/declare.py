"""How a command is declared, without importing the code that runs it."""

import argparse
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = object


def command(commands: Commands, name: str, summary: str, handler: str) -> argparse.ArgumentParser:
    """Add a command. `handler` is `module:function` below `hegi_memory.cli`.

    The function takes an `Invocation` and returns the exit status.
    """
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(hegi_handler=handler)
    add_home(parser, argparse.SUPPRESS)
    parser.add_argument("--json", action="store_true", help="print one JSON value")
    return parser


def add_home(parser: argparse.ArgumentParser, default: str | None) -> None:
    summary = "the Hermes home (default: HERMES_HOME, else ~/.hermes)"
    parser.add_argument("--runtime-home", metavar="DIR", default=default, help=summary)


def dry_run_or(parser: argparse.ArgumentParser, flag: str, summary: str) -> None:
    """A command that only shows what it would do, unless it is given `flag`."""
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="change nothing (the default)")
    mode.add_argument(flag, action="store_true", help=summary)
