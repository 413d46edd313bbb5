"""What the search benchmarks share: their arguments, their files, and an index a scope."""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from hegi_memory import llm
from hegi_memory.config import Config
from hegi_memory.errors import HegiError
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.model.memory import Memory
from hegi_memory.model.ports import Model
from hegi_memory.records import cues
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
    parser.add_argument("--encoder", default="", help="its model: a name on the hub, or a folder")
    parser.add_argument("--base-url", metavar="URL", help="an OpenAI-compatible API to ask")
    parser.add_argument("--model", default="", metavar="NAME", help="the language model there")
    parser.add_argument("--api-key-env", default="", metavar="NAME", help="where its key is")


def language_model(args: argparse.Namespace) -> Model | None:
    if not args.base_url:
        if args.model:
            sys.exit("--model needs --base-url; the embedding model is --encoder")
        return None
    named = {"base_url": args.base_url, "model": args.model, "api_key_env": args.api_key_env}
    config = Config.model_validate({"analysis": named})
    return llm.build("endpoint", config, Home(Path.cwd()), Host())


def cues_of(model: Model | None, texts: list[str], *, proposed: bool = False) -> dict[str, str]:
    """The model is shown nothing but these texts."""
    found = {}
    for at in range(0, len(texts), cues.BATCH) if model else ():
        batch = texts[at : at + cues.BATCH]
        written = cues.write(model, batch, proposed=proposed)
        found |= {text: one.words for text, one in zip(batch, written, strict=True)}
    return found


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except HegiError as error:
        sys.exit(str(error))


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
    model = models.chosen({"semantic": args.semantic, "model": args.encoder}, Home(Path.cwd()))
    scopes = defaultdict(list)
    for row in memories:
        scopes[row["scope"]].append(Memory(str(row["id"]), row["text"], ""))
    built: dict[str, Index] = defaultdict(Index)
    for scope, held in scopes.items():
        built[scope] = Index(model=model)
        built[scope].put(scope, "", held)
        built[scope].cue(cues_of(language_model(args), [memory.text for memory in held]))
        while built[scope].embed_more():
            pass
    return built


def by_scope(rows: list[Row]) -> dict[str, list[Row]]:
    scopes = sorted({row["scope"] for row in rows})
    parts = {scope: [row for row in rows if row["scope"] == scope] for scope in scopes}
    return {**(parts if len(parts) > 1 else {}), "all": rows}


def percent(values: Iterable[float]) -> str:
    listed = list(values)
    return f"{100 * sum(listed) / len(listed):5.1f}" if listed else "    -"
