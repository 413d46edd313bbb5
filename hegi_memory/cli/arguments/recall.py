"""Commands that look memory up."""

from hegi_memory.cli.arguments.declare import Commands, command


def declare(commands: Commands) -> None:
    parser = command(commands, "recall", "search the approved memories", "recall:search")
    parser.add_argument("query", nargs="+", metavar="QUERY", help="any text")
    parser.add_argument("--limit", type=int, default=5, metavar="N", help="how many (default: 5)")

    parser = command(commands, "why", "show where a memory came from", "why:explain")
    parser.add_argument("id", metavar="ID", help="a memory, or the proposal that made it")

    command(commands, "reindex", "rebuild the search index", "recall:reindex")
