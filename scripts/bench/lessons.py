"""How many lessons the lessons pass finds, and how many traps it takes.

A YAML file holds `lesson` and `trap`, each with a list of cases for each language. A case is one
message, or a `session` of turns with the words that its lessons must hold (`has`) and must not
(`lacks`). Each is a session of its own, and all are read in batches, as a sweep reads them.
A JSON Lines file of `{text}` is unlabelled talk: only the share that is taken is reported.
"""

import argparse
import json
import random
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml

from hegi_memory.app import open_runtime
from hegi_memory.collect import sessions
from hegi_memory.extract.engines import extract
from hegi_memory.hermes import sittings
from hegi_memory.hermes.conversations import open_state
from hegi_memory.home import Home
from hegi_memory.model.lessons import Source
from hegi_memory.model.ports import unrecorded

SETS = Path(__file__).with_name("lessons_set")
SCHEMA = """
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, git_repo_root TEXT);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_call_id, timestamp REAL
);
CREATE INDEX by_session ON messages (session_id, timestamp);
"""
Case = dict[str, Any]


def rows_of(turn: Any) -> Iterator[tuple[str, str, str | None, str | None]]:
    """A turn is the operator's text, or one of `agent`, `run` and `patch`."""
    if isinstance(turn, str):
        yield "user", turn, None, None
    elif "agent" in turn:
        yield "assistant", turn["agent"], None, None
    else:
        name, given = (
            ("terminal", {"command": turn["run"]}) if "run" in turn else ("patch", turn["patch"])
        )
        call = [{"id": "c", "function": {"name": name, "arguments": given}}]
        yield "assistant", "", json.dumps(call), None
        yield (
            "tool",
            json.dumps({"output": turn.get("out", ""), "exit_code": turn.get("exit", 0)}),
            None,
            "c",
        )


def learn(cases: list[Case], analysis: dict[str, str]) -> tuple[list[list[str]], Counter[str]]:
    """What each case teaches at its first sighting, and the claims that each check dropped."""
    found, dropped, owner = [list[str]() for _ in cases], Counter[str](), {}
    with tempfile.TemporaryDirectory() as folder:
        path, home = Path(folder, "state.db"), Home.resolve(folder)
        home.config.parent.mkdir()
        home.config.write_text(json.dumps({"timezone": "UTC", "analysis": analysis}))
        order = list(range(len(cases)))
        random.Random(0).shuffle(order)  # or a model could tell the label from the place
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript(SCHEMA)
            for number in order:
                case = cases[number]
                db.execute(
                    "INSERT INTO sessions VALUES (?, 'cli', ?)", (number, case.get("folder"))
                )
                for values in (row for turn in case["session"] for row in rows_of(turn)):
                    owner[row := len(owner) + 1] = number
                    said = (row, str(number), *values, 1_800_000_000 + row)
                    db.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", said)
        with closing(open_runtime(home, readonly=True)) as rt, open_state(path) as state:
            spans, _ = sessions.advance(state, None, 0)
            source, model = Source("bench", str(path), {"": folder}), rt.model(rt.engine)
            for episode in sittings.read(state, source, spans, rt.conversations, True):
                learnt = extract(episode, model, rt.config.analysis, unrecorded)
                dropped.update(learnt.dropped)
                for lesson in (one for one in learnt.claims if one.kind != "steering"):
                    words = [lesson.details.get(name, "") for name in ("title", "fix")]
                    found[owner[lesson.row]].append(" ".join([lesson.text, *words]).strip())
    return found, dropped


def load(path: Path) -> list[Case]:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        return [{"session": [json.loads(line)["text"]]} for line in text.splitlines()]
    return [
        {"label": label, "language": language, **({"session": [c]} if isinstance(c, str) else c)}
        for label, languages in yaml.safe_load(text).items()
        for language, cases in languages.items()
        for c in cases
    ]


def counts(case: Case, texts: list[str]) -> bool:
    """A lesson counts as found only in the right words. A trap counts as taken in any."""
    whole = " ".join(texts).lower()
    has = all(word.lower() in whole for word in case.get("has", ()))
    return bool(texts) and has and not any(word.lower() in whole for word in case.get("lacks", ()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = [SETS / "held-out.yaml", SETS / "sessions.yaml"]
    parser.add_argument("cases", nargs="*", type=Path, default=default)
    parser.add_argument("--base-url", default="", help="an OpenAI-compatible API (default: rules)")
    parser.add_argument("--model", default="")
    parser.add_argument("--api-key-env", default="")
    parser.add_argument("--half", choices=("tune", "report"), help="every other case")
    parser.add_argument("--errors", action="store_true", help="list the cases that it got wrong")
    args = parser.parse_args()
    cases = [{**case, "set": path.stem} for path in args.cases for case in load(path)]
    cases = cases[args.half == "report" :: 2] if args.half else cases
    found, dropped = learn(cases, {n: vars(args)[n] for n in ("base_url", "model", "api_key_env")})
    totals: dict[str, Counter[str]] = {}
    for case, texts in zip(cases, found, strict=True):
        label, is_counted = case.get("label", "message"), counts(case, texts)
        if args.errors and is_counted != (label == "lesson"):
            print(f"{label}: {case['session']!r} -> {texts!r}")
        outcome = f"{label}s {'found' if label == 'lesson' else 'taken'}"
        for group in (f"{case['set']} {case.get('language', '')}".strip(), "all"):
            totals.setdefault(group, Counter()).update({f"{label}s": 1, outcome: int(is_counted)})
    for group, total in totals.items():
        print(json.dumps({"cases": group, **total}))
    print(json.dumps({"claims kept": sum(map(len, found)), "dropped": dropped}))


if __name__ == "__main__":
    main()
