"""The one parser behind `hegi` and `hermes hegi`."""

import argparse

from hegi_memory import __version__
from hegi_memory.cli.arguments import (
    fleet,
    lessons,
    meetings,
    operations,
    proposals,
    recall,
    safety,
)
from hegi_memory.cli.arguments.declare import add_home


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="version", version=f"hegi-memory {__version__}")
    add_home(parser, None)
    commands = parser.add_subparsers(dest="hegi_command", metavar="COMMAND", required=True)
    for group in (meetings, proposals, recall, lessons, fleet, safety, operations):
        group.declare(commands)


def build() -> argparse.ArgumentParser:
    summary = "Minutes, lessons and approved memory for Hermes agents. Start with `hegi try`."
    parser = argparse.ArgumentParser(prog="hegi", description=summary, allow_abbrev=False)
    declare(parser)
    return parser
