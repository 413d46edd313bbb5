#!/usr/bin/env python3
"""Score the decisions and actions that an engine finds against a corpus's own.

Each meeting is written as a Telegram export and goes through `hegi try`. A sentence finds a
reference when it holds at least half of that reference's content words, and two of them; each
sentence and each reference counts once. `chance` is the recall of as many sentences picked blindly.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

FUNCTION_WORDS = """
    a an the this that these those it its we us our you your they them their he she his her i is
    are was were be been will would shall should can could may must not no do does have has had to
    of in on at for with by from as into about and or but so if than then there some such each all
    one also instead rather
"""
SKIPPED = frozenset(FUNCTION_WORDS.split())
KINDS = ("decisions", "actions")
START = 1_767_600_000
DRAWS = 100


def content(text: str) -> set[str]:
    """Cut to five letters, so that the score owes nothing to the product's own stemming."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return {word.removesuffix("s")[:5] for word in words if word not in SKIPPED and len(word) > 1}


def matches(found: list[str], references: list[str]) -> int:
    ours, theirs = [*map(content, found)], [*map(content, references)]
    pairs = [
        (len(one & other) / len(other), a, b)
        for a, one in enumerate(ours)
        for b, other in enumerate(theirs)
        if len(one & other) >= max(2, len(other) / 2)
    ]
    taken: dict[int, int] = {}
    for _, a, b in sorted(pairs, reverse=True):
        if a not in taken and b not in taken.values():
            taken[a] = b
    return len(taken)


def by_chance(meeting: dict, count: int, references: list[str]) -> float:
    said = (s for turn in meeting["turns"] for s in re.split(r"(?<=[.?!]) ", turn["text"]))
    full, rng = [sentence for sentence in said if len(content(sentence)) > 2], random.Random(0)
    draws = (rng.sample(full, min(count, len(full))) for _ in range(DRAWS))
    return sum(matches(draw, references) for draw in draws) / DRAWS


def analyse(meeting: dict, args: argparse.Namespace) -> dict[str, list[str]]:
    speakers = Counter(turn["speaker"] for turn in meeting["turns"])
    ids = {name: number for number, name in enumerate(speakers, 1)}
    chair = next((name for name in ids if re.search(args.chair, name, re.I)), None)
    messages = [
        {
            "id": number,
            "date_unixtime": START + turn["start_seconds"],
            "from": turn["speaker"],
            "from_id": f"user{ids[turn['speaker']]}",
            "text": turn["text"],
        }
        for number, turn in enumerate(meeting["turns"], 1)
    ]
    command = ["hermes", "hegi"] if args.hermes else [sys.executable, "-m", "hegi_memory"]
    options = {
        "--professor-user-id": ids.get(chair),
        "--base-url": args.base_url,
        "--model": args.model,
        "--api-key-env": args.api_key_env,
    }
    flags = [f"{flag}={value}" for flag, value in options.items() if value]
    with tempfile.TemporaryDirectory(prefix="hegi-bench-") as folder:
        export, home = Path(folder) / "result.json", Path(folder) / "home"
        export.write_text(json.dumps({"type": "private_group", "id": 1, "messages": messages}))
        done = subprocess.run(
            [*command, "try", export, "--json", "--meetings=1000", f"--keep={home}", *flags],
            input="",
            capture_output=True,
            text=True,
        )
        archived = [
            json.loads(path.read_text("utf-8")) for path in home.glob("**/archive/**/*.json")
        ]
    if done.returncode:
        sys.exit(f"{meeting['id']}: {done.stderr.strip().splitlines()[-1]}")
    result = json.loads(done.stdout)
    return {
        "decisions": [p["text"] for p in result["proposals"] if p["kind"] == "decision"],
        "actions": [f"{item['owner']}: {item['title']}" for item in result["actions"]],
        "dropped": [why for m in archived for why in Counter(m.get("dropped_claims")).elements()],
    }


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meetings", type=Path, help="JSON Lines: id, turns, decisions, actions")
    parser.add_argument("--only", default="", metavar="PREFIX", help="of the meetings' ids")
    parser.add_argument("--chair", default="manager", help="a pattern for whose word decides")
    parser.add_argument("--hermes", action="store_true", help="use Hermes's model")
    parser.add_argument("--base-url", help="use an OpenAI-compatible API")
    parser.add_argument("--model")
    parser.add_argument("--api-key-env")
    parser.add_argument("--found", type=Path, help="write what was found here, to read it")
    parser.add_argument("--json", action="store_true")
    return parser.parse_args()


def main() -> None:
    args = arguments()
    lines = args.meetings.read_text(encoding="utf-8").splitlines()
    meetings = [m for m in map(json.loads, filter(None, lines)) if m["id"].startswith(args.only)]
    totals, record, dropped = {kind: Counter() for kind in KINDS}, [], Counter()
    for meeting in meetings:
        print(f"{meeting['id']} ...", file=sys.stderr)
        found = analyse(meeting, args)
        dropped.update(found["dropped"])
        record.append(json.dumps({"id": meeting["id"], **found}, ensure_ascii=False) + "\n")
        for kind in KINDS:
            totals[kind].update(
                references=len(meeting[kind]),
                found=len(found[kind]),
                matched=matches(found[kind], meeting[kind]),
                chance=by_chance(meeting, len(found[kind]), meeting[kind]),
                words=sum(len(text.split()) for text in found[kind]),
            )
    if args.found:
        args.found.write_text("".join(record), encoding="utf-8")
    scores = {kind: score(total) for kind, total in totals.items()}
    if args.json:
        print(json.dumps({**scores, "dropped": dropped}))
        return
    print(" " * 10 + "".join(f"{name:>12}" for name in scores["actions"]))
    for kind, row in scores.items():
        print(f"{kind:10}" + "".join(f"{value:>12}" for value in row.values()))
    print(f"claims that the checks dropped: {dropped.total()}", dict(dropped) or "")


def score(total: Counter) -> dict[str, float]:
    references, found = total["references"] or 1, total["found"] or 1
    return {
        **{name: total[name] for name in ("references", "found", "matched")},
        "precision": round(100 * total["matched"] / found, 1),
        "recall": round(100 * total["matched"] / references, 1),
        "chance": round(100 * total["chance"] / references, 1),
        "words_each": round(total["words"] / found, 1),
    }


if __name__ == "__main__":
    main()
