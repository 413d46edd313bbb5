"""The one parser behind `hegi` and `hermes hegi`."""

import argparse
import re
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, NoReturn, TypeAlias

from hegi_memory import __version__

_DAILY = ("try", "status", "review", "recall", "remember", "meetings", "actions", "view")
# What other programs call our commands.
_MEANT = {
    "search find query ask": "recall",
    "list ls show memories": "journey proposals meetings actions",
    "tasks todo": "actions",
    "add save": "remember",
    "delete remove rm": "forget",
    "approve reject pending": "review",
    "init install config": "setup",
}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="version", version=f"hegi-memory {__version__}")
    add_home(parser, None)
    parser.usage = "%(prog)s [--runtime-home DIR] COMMAND ..."
    commands = parser.add_subparsers(dest="hegi_command", prog=parser.prog, help=argparse.SUPPRESS)
    groups: dict[str, tuple[str, ...]] = {"Every day": _DAILY}
    for heading, add in (
        ("Meetings and proposals", _for_meetings),
        ("Memories", _for_recall),
        ("Lessons and sessions", _for_lessons),
        ("Profiles", _for_fleet),
        ("Checking and repairing", _for_safety),
        ("Installing", _for_operations),
    ):
        listed = {*_DAILY, *commands.choices}
        add(commands)
        groups[heading] = tuple(name for name in commands.choices if name not in listed)
    lines = [parser.description or ""]
    for heading, names in groups.items():
        lines += [f"\n{heading}:", *(f"  {n:<12} {commands.choices[n].description}" for n in names)]
    parser.description, parser.formatter_class = "\n".join(lines), argparse.RawTextHelpFormatter
    parser.epilog = "`%(prog)s COMMAND --help` explains one command."
    parser.set_defaults(hegi_parser=parser)
    # Hermes makes the parser, so it cannot be a subclass.
    vars(parser)["error"] = partial(_refuse, parser, list(commands.choices))


def _refuse(parser: argparse.ArgumentParser, names: list[str], message: str) -> NoReturn:
    from difflib import get_close_matches  # every `hermes` command loads this module

    if unknown := re.search(r"invalid choice: (.(.*?).) \(choose", message):
        word = unknown[2].lower()
        meant = [ours.split() for theirs, ours in _MEANT.items() if word in theirs.split()]
        near = meant[0] if meant else get_close_matches(word, names, cutoff=0.7)
        advice = " or ".join(f"`{parser.prog} {name}`" for name in near or ["--help"])
        parser.exit(2, f"{parser.prog}: there is no command {unknown[1]}. Try {advice}.\n")
    argparse.ArgumentParser.error(parser, message)


def build() -> argparse.ArgumentParser:
    summary = "Minutes, lessons and approved memory for Hermes agents. Start with `hegi try`."
    parser = argparse.ArgumentParser(prog="hegi", description=summary, allow_abbrev=False)
    declare(parser)
    return parser


if TYPE_CHECKING:
    Commands: TypeAlias = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = object


def command(commands: Commands, name: str, summary: str, handler: str) -> argparse.ArgumentParser:
    """Add a command. `handler` is `module:function` below `hegi_memory`.

    The function takes an `Invocation` and returns the exit status.
    """
    parser = commands.add_parser(name, description=summary, allow_abbrev=False)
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


def _for_meetings(commands: Commands) -> None:
    summary = "see it work on a sample, or on your own conversations"
    parser = command(commands, "try", summary, "cli.trial:run")
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a Hermes home, state.db files, a Telegram JSON export or a transcript",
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

    summary = "write the minutes of a spoken meeting, and propose its decisions"
    parser = command(commands, "minutes", summary, "cli.transcript:minutes")
    parser.add_argument("file", metavar="FILE", help="WebVTT, SRT, or lines of `Name: text`")
    parser.add_argument("--chat-id", metavar="ID", help="the group that met, if there are several")
    summary = "when it was held (default: the day in the file's name, or when it was saved)"
    parser.add_argument("--date", type=date.fromisoformat, metavar="YYYY-MM-DD", help=summary)

    parser = command(
        commands, "meetings", "list meetings, or show one's minutes", "cli.meetings:meetings"
    )
    parser.add_argument("id", nargs="?", metavar="ID", help="a meeting, or one of its reports")

    summary = "list open action items, or close, add, re-date or reassign one"
    parser = command(commands, "actions", summary, "cli.meetings:actions")
    summary = "done ID, add TITLE, due ID DATE, or assign ID NAME"
    parser.add_argument("verb", nargs="?", choices=["done", "add", "due", "assign"], help=summary)
    parser.add_argument("words", nargs="*", metavar="WORDS", help="as the verb needs")
    parser.add_argument("--owner", metavar="NAME", help="with add: whose task it is")
    parser.add_argument("--due", metavar="DATE", help="with add: such as 2026-03-20, or Friday")
    _for_chat(parser, "with add: the chat whose task it is (default: only the approvers see it)")
    parser.add_argument("--all", action="store_true", help="list closed items too")

    command(commands, "status", "what is waiting, and what is wrong", "cli.status:status")

    parser = command(commands, "proposals", "list the proposals", "cli.proposals:list_proposals")
    parser.add_argument("--open", action="store_true", help="only those that wait for an answer")

    parser = command(commands, "reply", "answer a report from the terminal", "cli.proposals:reply")
    parser.add_argument("report", metavar="REPORT_ID")
    parser.add_argument("words", metavar="WORDS", nargs="+", help="such as: remember 1 3")

    command(commands, "review", "walk through all that is pending", "cli.proposals:review")

    parser = command(
        commands, "run-once", "collect, analyse and report once", "cli.status:run_once"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="rehearse: send nothing (the default)")
    mode.add_argument("--send", action="store_true", help="archive, send, and run what is due")
    mode.add_argument("--diagnostic", action="store_true", help="inspect a private copy")


def _for_recall(commands: Commands) -> None:
    parser = command(commands, "recall", "search the approved memories", "cli.memories:recall")
    parser.add_argument("query", nargs="+", metavar="QUERY", help="any text")
    parser.add_argument("--limit", type=int, default=5, metavar="N", help="how many (default: 5)")
    parser.add_argument("--as-of", default="", metavar="DATE", help="what held on that day")

    parser = command(commands, "why", "show where a memory came from", "cli.memories:why")
    parser.add_argument("id", metavar="ID", help="a memory, or the proposal that made it")

    parser = command(commands, "edit", "reword a memory or a skill", "cli.revise:edit")
    parser.add_argument("id", metavar="ID", help=_ID)
    parser.add_argument(
        "words", metavar="TEXT", nargs="*", help="default: $EDITOR, or standard input in a pipe"
    )
    parser.add_argument("--text", help="the new text, as one argument")
    parser.add_argument("--file", help="take the new text from this file")

    parser = command(commands, "forget", "archive a memory or a skill", "cli.revise:forget")
    parser.add_argument("id", metavar="ID", help=_ID)
    parser.add_argument(
        "--purge", action="store_true", help="also erase its text, backups included; no undo"
    )

    parser = command(commands, "remember", "keep something, in your words", "cli.revise:remember")
    parser.add_argument("words", nargs="+", metavar="TEXT", help="what to keep")
    _for_chat(parser, "the chat that may recall it (default: only the approvers)")
    for name, summary in (("pin", "give a memory in every session"), ("unpin", "take a pin off")):
        parser = command(commands, name, summary, "cli.revise:pin")
        parser.add_argument("id", metavar="ID", help="a memory")
    summary = "serve approved memory, tasks and minutes to an MCP client"
    parser = command(commands, "mcp", summary, "cli.mcp:serve")
    _for_chat(parser, "serve only what this chat may see")
    command(commands, "reindex", "rebuild the search index", "cli.memories:reindex")


def _for_lessons(commands: Commands) -> None:
    summary = "find corrections, fixed errors and skills in recent sessions"
    parser = command(commands, "lessons", summary, "cli.lessons:lessons")
    summary = "change nothing (the default; it wins over --execute)"
    parser.add_argument("--dry-run", action="store_true", help=summary)
    summary = "file the proposals and, at a terminal that may approve, walk through them"
    parser.add_argument("--execute", action="store_true", help=summary)
    parser.add_argument("--quick", action="store_true", help="read the last day (the default)")
    parser.add_argument("--full", action="store_true", help="read the last thirty days")

    summary = "write a session's state to context/sessions/ID/checkpoint.md"
    parser = command(commands, "checkpoint", summary, "cli.context:checkpoint")
    _session(parser)
    parser.add_argument("--dry-run", action="store_true", help="print it, and write nothing")

    summary = "print what an agent needs to take a session up again"
    parser = command(commands, "rebuild", summary, "cli.context:rebuild")
    _session(parser)
    summary = "the most characters to print (default: 48000)"
    parser.add_argument("--budget", metavar="N", type=int, default=48_000, help=summary)

    command(commands, "fts-index", "index the Markdown files below context/", "cli.context:index")

    parser = command(
        commands, "fts-search", "search the files below context/", "cli.context:search"
    )
    parser.add_argument("words", metavar="QUERY", nargs="+", help="any words")
    parser.add_argument("--limit", metavar="N", type=int, default=5, help="default: 5")


def _session(parser: argparse.ArgumentParser) -> None:
    summary = "a session's id, as `hermes sessions list` shows it"
    parser.add_argument("--session", metavar="ID", required=True, help=summary)


_ID = "a memory or a skill, as `journey` and `recall` name it"


def _for_fleet(commands: Commands) -> None:
    command(
        commands, "fleet", "measure every profile, and name what is wrong", "cli.fleet:show_fleet"
    )

    summary = "propose merges, moves to the forest, and Hermes's staged writes"
    parser = command(commands, "upkeep", summary, "cli.lessons:upkeep")
    _profiles(parser, "those under `profiles`, else this one")
    dry_run_or(parser, "--execute", "file the proposals and send their reports")

    summary = "show or set how freely each profile writes memory and skills"
    parser = command(commands, "govern", summary, "cli.fleet:set_posture")
    _profiles(parser, "those under `profiles`, else all from the root and one from a profile")
    parser.add_argument("--posture", choices=("off", "governed"), help="the posture to set")
    dry_run_or(parser, "--apply", "write it to config.yaml, after saving a backup")

    summary = "list every memory and learned skill, oldest first"
    parser = command(commands, "journey", summary, "cli.memories:journey")
    _profiles(parser, "all, and the forest")
    parser.add_argument("--graph", action="store_true", help="show what is linked to what")

    parser = command(commands, "view", "write one HTML page of everything", "cli.memories:view")
    parser.add_argument("--output", metavar="FILE", help="default: hegi/view.html in the home")
    _for_chat(parser, "show only what this chat may see: a group's id, or a person's")


def _for_chat(parser: argparse.ArgumentParser, summary: str) -> None:
    parser.add_argument(
        "--for", dest="chats", metavar="CHAT", action="append", default=[], help=summary
    )


def _profiles(parser: argparse.ArgumentParser, default: str) -> None:
    summary = f"profile names, or `all` (default: {default})"
    parser.add_argument("names", metavar="PROFILE", nargs="*", help=summary)


def _for_safety(commands: Commands) -> None:
    parser = command(commands, "undo", "take back the last change to a memory", "cli.revise:undo")
    parser.add_argument("id", metavar="ID", help="a memory or a proposal")

    command(commands, "audit", "check the ledger, and the store against it", "cli.worker:audit")

    summary = "list, retry or discard the jobs that gave up"
    parser = command(commands, "dead-letters", summary, "cli.worker:dead_letters")
    parser.add_argument("action", nargs="?", choices=("retry", "discard"))
    parser.add_argument("id", metavar="ID", nargs="?", type=int)
    parser.add_argument("--all", action="store_true", help="retry every one that is not in doubt")

    command(commands, "backup", "back up the state and the embedded forest", "cli.worker:backup")

    parser = command(commands, "restore", "restore the state and the forest", "cli.worker:restore")
    dry_run_or(parser, "--apply", "restore, after saving the current state")
    parser.add_argument(
        "--backup",
        metavar="NAME",
        help="go back to this backup (default: the newest, with every commit since)",
    )


def _for_operations(commands: Commands) -> None:
    _setup(commands)
    command(
        commands, "doctor", "check the installation, and say how to mend it", "cli.install:doctor"
    )

    migrate = command(
        commands, "migrate", "upgrade state.db, HEGI's included", "takeover.commands:migrate"
    )
    dry_run_or(migrate, "--apply", "back up, then upgrade in one transaction")

    summary = "write a report with no token, id or message text"
    export = command(commands, "export-diagnostics", summary, "cli.status:export")
    export.add_argument("--output", metavar="FILE", help="default: hegi/diagnostics.json")

    uninstall = command(commands, "uninstall", "disable the plugin", "cli.install:uninstall")
    summary = "keep the configuration, state, memories and archive (nothing else is offered)"
    uninstall.add_argument("--keep-data", action="store_true", required=True, help=summary)


def _setup(commands: Commands) -> None:
    setup = command(
        commands, "setup", "find the settings and write config.yaml", "cli.install:setup"
    )
    dry_run_or(setup, "--apply", "write hegi/config.yaml, after backing up the old one")
    add = setup.add_argument
    add("--hermes-root", metavar="DIR", help="the folder that holds the profiles")
    add("--chat-id", metavar="ID", help="the group: its id, or the name or last digits listed")
    summary = "a further group, by its name, its last digits or platform:id; repeat it, or say all"
    add("--group", metavar="NAME", action="append", default=[], help=summary)
    summary = "who may approve: a Telegram id, a listed name, or platform:id; repeat it for several"
    add("--professor-user-id", metavar="ID", action="append", default=[], help=summary)
    add("--curator-env", metavar="FILE", help="the file that holds the bot's token")
    add("--project", metavar="NAME", help="the project that memories are filed under")
    add("--forest", metavar="DIR", help="keep approved memory in this Memory Forest of yours")
    add("--no-telegram", action="store_true", help="report and approve in the terminal")
    others = setup.add_mutually_exclusive_group().add_argument
    summary = "recall from the curator in HOME; in a curator, make the profile in HOME do so"
    others("--join", metavar="HOME", help=summary)
    others("--all-profiles", action="store_true", help="also let every other profile recall")
