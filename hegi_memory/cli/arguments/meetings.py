"""Commands about meetings and their action items."""

from hegi_memory.cli.arguments.declare import Commands, command


def declare(commands: Commands) -> None:
    summary = "take a conversation all the way to a recalled memory, in a throwaway home"
    parser = command(commands, "try", summary, "trial:run")
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a Hermes home, state.db files or a Telegram JSON export (default: a sample)",
    )
    parser.add_argument("--chat-id", metavar="ID", help="the group to read (default: the busiest)")
    parser.add_argument("--professor-user-id", metavar="ID", help="whose word decides")
    parser.add_argument("--reply", metavar="WORDS", help="answer each report so, without asking")
    parser.add_argument(
        "--language", choices=["en", "ko"], help="of the minutes, and of the sample"
    )
    parser.add_argument("--keep", metavar="DIR", help="keep the home in this new folder")
    parser.add_argument(
        "--meetings", type=int, default=5, metavar="N", help="how many of the latest (default: 5)"
    )
    parser.add_argument(
        "--base-url", metavar="URL", help="an OpenAI-compatible API to analyse with"
    )
    parser.add_argument("--model", metavar="NAME", help="the model to ask there")
    parser.add_argument("--api-key-env", metavar="VAR", help="the variable that holds its key")

    parser = command(commands, "meetings", "list meetings, or show one's minutes", "meetings:show")
    parser.add_argument("id", nargs="?", metavar="ID", help="a meeting, or one of its reports")

    parser = command(commands, "actions", "list open action items, or close one", "actions:show")
    parser.add_argument("verb", nargs="?", choices=["done"], help="mark an item as done")
    parser.add_argument("id", nargs="?", metavar="ID", help="the item")
    parser.add_argument("--all", action="store_true", help="list closed items too")
