"""The one parser behind `hegi` and `hermes hegi`."""

import argparse
import re
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any, NoReturn

from hegi_memory import __version__

_HOME = "the Hermes home (default: HERMES_HOME, else ~/.hermes)"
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


class Arguments:
    """Adds them as usage writes them: `--switch`, `--option VALUE`, or `name VALUE` by position."""

    def __init__(self, parser: argparse._ActionsContainer) -> None:
        self._parser = parser

    def __call__(self, usage: str, summary: str | None = None, **how: Any) -> None:
        name, _, value = usage.partition(" ")
        if value:
            how["metavar"] = value
        self._parser.add_argument(name, help=summary, **how or {"action": "store_true"})

    def one_of(self) -> "Arguments":
        return Arguments(self._parser.add_mutually_exclusive_group())

    def dry_run_or(self, flag: str, summary: str) -> None:
        """A command that only shows what it would do, unless it is given `flag`."""
        mode = self.one_of()
        mode("--dry-run", "change nothing (the default)")
        mode(flag, summary)

    def chats(self, summary: str) -> None:
        self("--for CHAT", summary, dest="chats", action="append", default=[])

    def profiles(self, default: str) -> None:
        self("names PROFILE", f"profile names, or `all` (default: {default})", nargs="*")


Command = Callable[[str, str, str], Arguments]
"""Adds one from its name, handler and summary. The handler is `module:function`, in `cli` unless
a package is named. It takes an `Invocation`, and returns the exit status or None for 0."""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="version", version=f"hegi-memory {__version__}")
    parser.add_argument("--runtime-home", metavar="DIR", help=_HOME)
    parser.usage = "%(prog)s [--runtime-home DIR] COMMAND ..."
    commands = parser.add_subparsers(dest="hegi_command", prog=parser.prog, help=argparse.SUPPRESS)

    def command(name: str, handler: str, summary: str) -> Arguments:
        made = commands.add_parser(name, description=summary, allow_abbrev=False)
        made.set_defaults(hegi_handler=handler if "." in handler else f"cli.{handler}")
        takes = Arguments(made)
        takes("--runtime-home DIR", _HOME, default=argparse.SUPPRESS)
        takes("--json", "print one JSON value")
        return takes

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
        add(command)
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


def _for_meetings(command: Command) -> None:
    takes = command("try", "trial:run", "see it work on a sample, or on your own conversations")
    summary = "a Hermes home, state.db files, a Telegram JSON export or a transcript"
    takes("paths PATH", summary, nargs="*")
    takes("--chat-id ID", "the group to read (default: the busiest)")
    takes("--professor-user-id ID", "whose word decides")
    takes("--reply WORDS", "answer each report so, without asking")
    takes("--language", "of the minutes, and of the sample", choices=["en", "ko"])
    takes("--keep DIR", "keep the home in this new folder")
    takes("--meetings N", "how many of the latest (default: 5)", type=int, default=5)
    takes("--base-url URL", "an OpenAI-compatible API to analyse with")
    takes("--model NAME", "the model to ask there")
    takes("--api-key-env VAR", "the variable that holds its key")

    summary = "write the minutes of a spoken meeting, and propose its decisions"
    takes = command("minutes", "meetings:minutes", summary)
    takes("file FILE", "WebVTT, SRT, or lines of `Name: text`")
    takes("--chat-id ID", "the group that met, if there are several")
    summary = "when it was held (default: the day in the file's name, or when it was saved)"
    takes("--date YYYY-MM-DD", summary, type=date.fromisoformat)

    takes = command("meetings", "meetings:meetings", "list meetings, or show one's minutes")
    takes("id ID", "a meeting, or one of its reports", nargs="?")

    summary = "list open action items, or close, add, re-date or reassign one"
    takes = command("actions", "meetings:actions", summary)
    summary = "done ID, add TITLE, due ID DATE, or assign ID NAME"
    takes("verb", summary, nargs="?", choices=["done", "add", "due", "assign"])
    takes("words WORDS", "as the verb needs", nargs="*")
    takes("--owner NAME", "with add: whose task it is")
    takes("--due DATE", "with add: such as 2026-03-20, or Friday")
    takes.chats("with add: the chat whose task it is (default: only the approvers see it)")
    takes("--all", "list closed items too")

    command("status", "status:status", "what is waiting, and what is wrong")

    takes = command("proposals", "proposals:list_proposals", "list the proposals")
    takes("--open", "only those that wait for an answer")

    takes = command("reply", "proposals:reply", "answer a report from the terminal")
    takes("report REPORT_ID")
    takes("words WORDS", "such as: remember 1 3", nargs="+")

    command("review", "proposals:review", "walk through all that is pending")

    mode = command("run-once", "status:run_once", "collect, analyse and report once").one_of()
    mode("--dry-run", "rehearse: send nothing (the default)")
    mode("--send", "archive, send, and run what is due")
    mode("--diagnostic", "inspect a private copy")


def _for_recall(command: Command) -> None:
    takes = command("recall", "memories:recall", "search the approved memories")
    takes("query QUERY", "any text", nargs="+")
    takes("--limit N", "how many (default: 5)", type=int, default=5)
    takes("--as-of DATE", "what held on that day", default="")

    takes = command("why", "memories:why", "show where a memory came from")
    takes("id ID", "a memory, or the proposal that made it")

    named = "a memory or a skill, as `journey` and `recall` name it"
    takes = command("edit", "revise:edit", "reword a memory or a skill")
    takes("id ID", named)
    takes("words TEXT", "default: $EDITOR, or standard input in a pipe", nargs="*")
    takes("--text TEXT", "the new text, as one argument")
    takes("--file FILE", "take the new text from this file")

    takes = command("forget", "revise:forget", "archive a memory or a skill")
    takes("id ID", named)
    takes("--purge", "also erase its text, backups included; no undo")

    takes = command("remember", "revise:remember", "keep something, in your words")
    takes("words TEXT", "what to keep", nargs="+")
    takes.chats("the chat that may recall it (default: only the approvers)")

    for name, summary in (("pin", "give a memory in every session"), ("unpin", "take a pin off")):
        command(name, "revise:pin", summary)("id ID", "a memory")

    takes = command("mcp", "mcp:serve", "serve approved memory, tasks and minutes to an MCP client")
    takes.chats("serve only what this chat may see")

    command("reindex", "memories:reindex", "rebuild the search index")


def _for_lessons(command: Command) -> None:
    summary = "find corrections, fixed errors and skills in recent sessions"
    takes = command("lessons", "lessons:lessons", summary)
    takes("--dry-run", "change nothing (the default; it wins over --execute)")
    takes("--execute", "file the proposals and, at a terminal that may approve, walk through them")
    takes("--quick", "read the last day (the default)")
    takes("--full", "read the last thirty days")

    session = "a session's id, as `hermes sessions list` shows it"
    summary = "write a session's state to context/sessions/ID/checkpoint.md"
    takes = command("checkpoint", "context:checkpoint", summary)
    takes("--session ID", session, required=True)
    takes("--dry-run", "print it, and write nothing")

    summary = "print what an agent needs to take a session up again"
    takes = command("rebuild", "context:rebuild", summary)
    takes("--session ID", session, required=True)
    takes("--budget N", "the most characters to print (default: 48000)", type=int, default=48_000)

    command("fts-index", "context:index", "index the Markdown files below context/")

    takes = command("fts-search", "context:search", "search the files below context/")
    takes("words QUERY", "any words", nargs="+")
    takes("--limit N", "default: 5", type=int, default=5)


def _for_fleet(command: Command) -> None:
    command("fleet", "fleet:show_fleet", "measure every profile, and name what is wrong")

    summary = "propose merges, moves to the forest, and Hermes's staged writes"
    takes = command("upkeep", "lessons:upkeep", summary)
    takes.profiles("those under `profiles`, else this one")
    takes.dry_run_or("--execute", "file the proposals and send their reports")

    summary = "show or set how freely each profile writes memory and skills"
    takes = command("govern", "fleet:set_posture", summary)
    takes.profiles("those under `profiles`, else all from the root and one from a profile")
    takes("--posture", "the posture to set", choices=("off", "governed"))
    takes.dry_run_or("--apply", "write it to config.yaml, after saving a backup")

    summary = "list every memory and learned skill, oldest first"
    takes = command("journey", "memories:journey", summary)
    takes.profiles("all, and the forest")
    takes("--graph", "show what is linked to what")

    takes = command("view", "memories:view", "write one HTML page of everything")
    takes("--output FILE", "default: hegi/view.html in the home")
    takes.chats("show only what this chat may see: a group's id, or a person's")


def _for_safety(command: Command) -> None:
    takes = command("undo", "revise:undo", "take back the last change to a memory")
    takes("id ID", "a memory or a proposal")

    command("audit", "worker:audit", "check the ledger, and the store against it")

    summary = "list, retry or discard the jobs that gave up"
    takes = command("dead-letters", "worker:dead_letters", summary)
    takes("action", nargs="?", choices=("retry", "discard"))
    takes("id ID", nargs="?", type=int)
    takes("--all", "retry every one that is not in doubt")

    command("backup", "worker:backup", "back up the state and the embedded forest")

    takes = command("restore", "worker:restore", "restore the state and the forest")
    takes.dry_run_or("--apply", "restore, after saving the current state")
    takes("--backup NAME", "go back to this backup (default: the newest, with every commit since)")


def _for_operations(command: Command) -> None:
    takes = command("setup", "install:set_up", "find the settings and write config.yaml")
    takes.dry_run_or("--apply", "write hegi/config.yaml, after backing up the old one")
    takes("--hermes-root DIR", "the folder that holds the profiles")
    takes("--chat-id ID", "the group: its id, or the name or last digits listed")
    summary = "a further group, by its name, its last digits or platform:id; repeat it, or say all"
    takes("--group NAME", summary, action="append", default=[])
    summary = "who may approve: a Telegram id, a listed name, or platform:id; repeat it for several"
    takes("--professor-user-id ID", summary, action="append", default=[])
    takes("--curator-env FILE", "the file that holds the bot's token")
    takes("--project NAME", "the project that memories are filed under")
    takes("--forest DIR", "keep approved memory in this Memory Forest of yours")
    takes("--no-telegram", "report and approve in the terminal")
    either = takes.one_of()
    summary = "recall from the curator in HOME; in a curator, make the profile in HOME do so"
    either("--join HOME", summary)
    either("--all-profiles", "also let every other profile recall")

    command("doctor", "install:doctor", "check the installation, and say how to mend it")

    takes = command("migrate", "takeover.commands:migrate", "upgrade state.db, HEGI's included")
    takes.dry_run_or("--apply", "back up, then upgrade in one transaction")

    summary = "write a report with no token, id or message text"
    takes = command("export-diagnostics", "status:export", summary)
    takes("--output FILE", "default: hegi/diagnostics.json")

    takes = command("uninstall", "install:uninstall", "disable the plugin")
    summary = "keep the configuration, state, memories and archive (nothing else is offered)"
    takes("--keep-data", summary, action="store_true", required=True)
