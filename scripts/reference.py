"""Writes the command and configuration references from the code. `--check` only compares."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from hegi_memory.cli import parser
from hegi_memory.config.schema import Config, Section
from hegi_memory.takeover import commands as scripts

DOCS = Path(__file__).resolve().parents[1] / "docs"
MARK = "<!-- scripts/reference.py writes everything below this line. -->\n"
_COMMON = ("help", "json", "runtime_home")


def commands() -> Iterator[str]:
    (group,) = (a for a in parser.build()._actions if isinstance(a, argparse._SubParsersAction))
    yield "| Command | What it does |\n|---|---|"
    for name, command in group.choices.items():
        yield _row(f"[`{name}`](#hegi-{name})", command.description)
    for name, command in group.choices.items():
        yield from _command(f"hegi {name}", command, _COMMON)
    for name in scripts.SCRIPTS:
        yield from _command(f"scripts/{name}", scripts.parser(name), ("help",))


def _command(name: str, command: argparse.ArgumentParser, common: tuple[str, ...]) -> Iterator[str]:
    actions = [a for a in command._actions if a.dest not in common and a.help != argparse.SUPPRESS]
    usage = argparse.HelpFormatter(name, width=10_000)
    usage.add_usage(None, actions, command._mutually_exclusive_groups, prefix="")
    summary = command.description or ""
    yield f"\n## {name}\n\n{summary[:1].upper()}{summary[1:]}."
    if actions:
        yield f"\n```\n{usage.format_help().strip()}\n```"
    if explained := [action for action in actions if action.help]:
        yield "\n| Argument | Meaning |\n|---|---|"
        for action in explained:
            yield _row(f"`{_spelling(action)}`", action.help % vars(action))


def _spelling(action: argparse.Action) -> str:
    value = "|".join(action.choices or ()) or action.dest.upper()
    value = "" if action.nargs == 0 else action.metavar or value
    return f"{', '.join(action.option_strings)} {value}".strip()


def configuration(section: type[Section] = Config, path: str = "") -> Iterator[str]:
    yield f"\n## `{path}`" if path else "\n## Top level"
    yield "\n| Key | Default | Meaning |\n|---|---|---|"
    below = {}
    for name, field in section.model_fields.items():
        key = field.alias or name
        for inner in (field.annotation, *get_args(field.annotation)):
            if get_origin(inner) is None and isinstance(inner, type) and issubclass(inner, Section):
                below[f"{path}.{key}".lstrip(".")] = inner
        if isinstance(field.default, Section):
            continue
        if not field.description:
            sys.exit(f"{section.__name__}.{name} has no docstring")
        value = None if field.is_required() else field.get_default(call_default_factory=True)
        default = "" if value in (None, "", (), {}) else "`" + json.dumps(value).strip('"') + "`"
        meaning = " ".join(field.description.split())
        if get_origin(field.annotation) is Literal:
            meaning += f" One of {', '.join(f'`{one}`' for one in get_args(field.annotation))}."
        yield _row(f"`{key}`", "required" if field.is_required() else default, meaning)
    for inner in dict.fromkeys(below.values()):
        yield from configuration(inner, "`, `".join(k for k in below if below[k] is inner))


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--check", action="store_true")
    check, stale = options.parse_args().check, []
    for make in (commands, configuration):
        page = DOCS / f"{make.__name__}.md"
        text = page.read_text(encoding="utf-8")
        wanted = text.partition(MARK)[0] + MARK + "\n" + "\n".join(make()).strip() + "\n"
        if not check:
            page.write_text(wanted, encoding="utf-8")
        elif wanted != text:
            stale.append(f"docs/{page.name}")
    if stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run `python scripts/reference.py`.")


if __name__ == "__main__":
    main()
