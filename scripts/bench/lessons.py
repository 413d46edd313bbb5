"""Precision and recall of the lessons pass.

Each case is one message in a session of its own, and goes through the reader that a sweep uses.
A YAML file holds `lesson` and `trap`, each with a list of messages for each language. A JSON Lines
file of `{text}` is unlabelled talk: only the share that is taken is reported.
"""

import argparse
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import yaml

from hegi_memory.app import open_runtime
from hegi_memory.hermes.conversations import open_state
from hegi_memory.home import Home
from hegi_memory.propose.lessons import reading

HELD_OUT = Path(__file__).with_name("lessons_set") / "held-out.yaml"
SCHEMA = """
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT);
CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, timestamp REAL);
CREATE INDEX by_session ON messages (session_id, timestamp);
"""


def taken(messages: list[str], home: Path | None = None) -> list[bool]:
    """Whether each message, said once, is a lesson. `home` configures the engine."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.db")
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript(SCHEMA)
            for row, text in enumerate(messages, 1):
                db.execute("INSERT INTO sessions VALUES (?, 'cli')", (row,))
                said = (row, str(row), text, 1_800_000_000 + row)
                db.execute("INSERT INTO messages VALUES (?, ?, 'user', ?, ?)", said)
        with open_state(path) as state:
            spans, _ = reading.advance(state, None, 0)
        with closing(open_runtime(Home.resolve(home or folder), readonly=True)) as rt:
            found = reading.read(rt, reading.Source("bench", path, {"": folder}), spans, rt.engine)
    rows = {lesson.row for lesson in found if lesson.kind != "steering"}
    return [row in rows for row in range(1, len(messages) + 1)]


def judged(path: Path, home: Path | None = None) -> list[tuple[str, str, str, bool]]:
    """The label, language and text of each case, and whether it was taken."""
    sets = yaml.safe_load(path.read_text(encoding="utf-8"))
    cases = [
        (label, tongue, t) for label in sets for tongue in sets[label] for t in sets[label][tongue]
    ]
    verdicts = taken([text for _, _, text in cases], home)
    return [(*case, verdict) for case, verdict in zip(cases, verdicts, strict=True)]


def score(cases: list[tuple[str, str, str, bool]]) -> dict[str, float]:
    lessons, traps = ([c[3] for c in cases if c[0] == label] for label in ("lesson", "trap"))
    return {
        "lessons": len(lessons),
        "found": sum(lessons),
        "traps": len(traps),
        "taken": sum(traps),
        "recall": round(sum(lessons) / max(1, len(lessons)), 3),
        "precision": round(sum(lessons) / max(1, sum(lessons) + sum(traps)), 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="?", type=Path, default=HELD_OUT)
    parser.add_argument("--runtime-home", type=Path, help="use its engine (default: rules)")
    parser.add_argument("--errors", action="store_true", help="list the cases that it got wrong")
    args = parser.parse_args()
    if args.cases.suffix == ".jsonl":
        lines = args.cases.read_text(encoding="utf-8").splitlines()
        verdicts = taken([json.loads(line)["text"] for line in lines], args.runtime_home)
        print(json.dumps({"messages": len(verdicts), "taken": sum(verdicts)}))
        return
    cases = judged(args.cases, args.runtime_home)
    for label, _, text, verdict in cases if args.errors else ():
        if verdict != (label == "lesson"):
            print(f"{'taken' if verdict else 'missed'}: {text!r}")
    for language in (*dict.fromkeys(case[1] for case in cases), "all"):
        chosen = [case for case in cases if language in (case[1], "all")]
        print(json.dumps({"language": language, **score(chosen)}))


if __name__ == "__main__":
    main()
