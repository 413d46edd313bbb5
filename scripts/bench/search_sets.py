"""What the search benchmarks share: their arguments, their files, and an index a scope."""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from hegi_memory.errors import HegiError
from hegi_memory.home import Home
from hegi_memory.model.memory import Memory
from hegi_memory.search import models
from hegi_memory.search.index import Index

Row = dict[str, Any]


def parser(summary: str, asked: str, output: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=summary)
    parser.add_argument("memories", type=Path, help="JSON Lines of {id, scope, text}")
    parser.add_argument("asked", type=Path, metavar=asked, help="the same, perhaps with labels")
    add_model(parser)
    parser.add_argument(output, dest="output", type=Path, metavar="OUT", help="write results here")
    return parser


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--semantic", action="store_true", help="use the `semantic` extra")
    parser.add_argument("--model", default="", help="a name on the hub, or a folder")


def read(path: Path) -> list[Row]:
    rows = []
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        sys.exit(f"{path}: {error.strerror}")
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                row = json.loads(line)
                rows.append({"scope": "", "id": number, **row, "text": row["text"] + ""})
        except (ValueError, KeyError, TypeError):
            sys.exit(f"{path}, line {number}: not a JSON object with a `text`")
    return rows


def write(path: Path | None, rows: Iterable[Row]) -> None:
    if path:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def indexes(memories: list[Row], args: argparse.Namespace) -> dict[str, Index]:
    """A scope with no memories gets an empty index."""
    model = models.chosen({"semantic": args.semantic, "model": args.model}, Home(Path.cwd()))
    scopes = defaultdict(list)
    for row in memories:
        scopes[row["scope"]].append(Memory(str(row["id"]), row["text"], ""))
    built: dict[str, Index] = defaultdict(Index)
    for scope, held in scopes.items():
        built[scope] = Index(model=model)
        built[scope].put(scope, "", held)
        try:
            while built[scope].embed_more():
                pass
        except HegiError as error:
            sys.exit(str(error))
    return built


def by_scope(rows: list[Row]) -> dict[str, list[Row]]:
    scopes = sorted({row["scope"] for row in rows})
    parts = {scope: [row for row in rows if row["scope"] == scope] for scope in scopes}
    return {**(parts if len(parts) > 1 else {}), "all": rows}


def percent(values: Iterable[float]) -> str:
    listed = list(values)
    return f"{100 * sum(listed) / len(listed):5.1f}" if listed else "    -"
