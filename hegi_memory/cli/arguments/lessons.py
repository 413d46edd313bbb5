"""Commands that learn from sessions, and the context sidecar."""

import argparse

from hegi_memory.cli.arguments.declare import Commands, command


def declare(commands: Commands) -> None:
    summary = "find corrections, fixed errors and skills in recent sessions"
    parser = command(commands, "lessons", summary, "lessons:run")
    summary = "change nothing (the default; it wins over --execute)"
    parser.add_argument("--dry-run", action="store_true", help=summary)
    summary = "file the proposals and, at a terminal that may approve, walk through them"
    parser.add_argument("--execute", action="store_true", help=summary)
    parser.add_argument("--quick", action="store_true", help="read the last day (the default)")
    parser.add_argument("--full", action="store_true", help="read the last thirty days")

    summary = "write a session's state to context/sessions/ID/checkpoint.md"
    parser = command(commands, "checkpoint", summary, "context:checkpoint")
    _session(parser)
    parser.add_argument("--dry-run", action="store_true", help="print it, and write nothing")

    summary = "print what an agent needs to take a session up again"
    parser = command(commands, "rebuild", summary, "context:rebuild")
    _session(parser)
    summary = "the most characters to print (default: 48000)"
    parser.add_argument("--budget", metavar="N", type=int, default=48_000, help=summary)

    command(commands, "fts-index", "index the Markdown files below context/", "context:index")

    parser = command(commands, "fts-search", "search the files below context/", "context:search")
    parser.add_argument("words", metavar="QUERY", nargs="+", help="any words")
    parser.add_argument("--limit", metavar="N", type=int, default=5, help="default: 5")


def _session(parser: argparse.ArgumentParser) -> None:
    summary = "a session's id, as `hermes sessions list` shows it"
    parser.add_argument("--session", metavar="ID", required=True, help=summary)
