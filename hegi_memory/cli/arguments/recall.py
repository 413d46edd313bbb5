"""Commands that look memory up."""

from hegi_memory.cli.arguments.declare import Commands, command


def declare(commands: Commands) -> None:
    parser = command(commands, "recall", "search the approved memories", "recall:search")
    parser.add_argument("query", nargs="+", metavar="QUERY", help="any text")
    parser.add_argument("--limit", type=int, default=5, metavar="N", help="how many (default: 5)")
