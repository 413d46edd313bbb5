"""Commands that look after profiles and what they have learned."""

import argparse

from hegi_memory.cli.arguments.declare import Commands, command, dry_run_or

_ID = "a memory or a skill, as `journey` and `recall` name it"


def declare(commands: Commands) -> None:
    command(commands, "fleet", "measure every profile, and name what is wrong", "fleet:show")

    summary = "propose merges, moves to the forest, and Hermes's staged writes"
    parser = command(commands, "upkeep", summary, "upkeep:run")
    _profiles(parser, "those under `profiles`, else this one")
    dry_run_or(parser, "--execute", "file the proposals and send their reports")

    summary = "show or set how freely each profile writes memory and skills"
    parser = command(commands, "govern", summary, "govern:run")
    _profiles(parser, "those under `profiles`, else all from the root and one from a profile")
    parser.add_argument("--posture", choices=("off", "governed"), help="the posture to set")
    dry_run_or(parser, "--apply", "write it to config.yaml, after saving a backup")

    summary = "list every memory and learned skill, oldest first"
    parser = command(commands, "journey", summary, "journey:show")
    _profiles(parser, "all, and the forest")
    parser.add_argument("--graph", action="store_true", help="show what is linked to what")

    parser = command(commands, "edit", "reword a memory or a skill", "revise:edit")
    parser.add_argument("id", metavar="ID", help=_ID)
    parser.add_argument(
        "words", metavar="TEXT", nargs="*", help="default: $EDITOR, or standard input in a pipe"
    )
    parser.add_argument("--text", help="the new text, as one argument")
    parser.add_argument("--file", help="take the new text from this file")

    parser = command(commands, "forget", "archive a memory or a skill", "revise:forget")
    parser.add_argument("id", metavar="ID", help=_ID)
    parser.add_argument(
        "--purge", action="store_true", help="also erase its text, backups included; no undo"
    )

    parser = command(commands, "view", "write one HTML page of everything", "view:write")
    parser.add_argument("--output", metavar="FILE", help="default: hegi/view.html in the home")
    summary = "show only what this chat may see: a group's id, or a person's"
    parser.add_argument(
        "--for", dest="chats", metavar="CHAT", action="append", default=[], help=summary
    )


def _profiles(parser: argparse.ArgumentParser, default: str) -> None:
    summary = f"profile names, or `all` (default: {default})"
    parser.add_argument("names", metavar="PROFILE", nargs="*", help=summary)
