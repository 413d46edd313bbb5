#!/usr/bin/env python3
"""How the gate treats decisions that are reversed or repeated in new words.

Half of the decisions are kept at a time. What is said of the other half should pass as novel.
With `--among`, the store is too large to be shown to a judge whole, so the search must find them.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path
from typing import cast

import search_sets as sets

from hegi_memory.model.memory import Memory
from hegi_memory.model.ports import Store
from hegi_memory.records.gate import check

_KINDS = ("reversal", "rewording")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", type=Path, help="language, decision, reversal and rewording, by tabs"
    )
    parser.add_argument("--among", type=Path, metavar="FILE", help="other memories to keep too")
    parser.add_argument("--only", choices=_KINDS, help="ask only these, of the half that is kept")
    sets.add_model(parser)
    args = parser.parse_args()
    with args.table.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    halves = [f"{row['language']}-{at % 2}" for at, row in enumerate(rows)]
    kept = [{"id": at, "scope": halves[at], "text": row["decision"]} for at, row in enumerate(rows)]
    model, passed = sets.language_model(args), defaultdict(list)
    kinds, cues = [args.only] if args.only else _KINDS, {}
    for kind in kinds:
        cues |= sets.cues_of(model, [row[kind] for row in rows], proposed=True)
    others = [row["text"] for row in sets.read(args.among)] if args.among else []
    their_cues = sets.cues_of(model, others)
    for scope, index in sets.indexes(kept, args).items():
        index.put("others", "", [Memory(f"other-{at}", text, "") for at, text in enumerate(others)])
        index.cue(their_cues)
        while index.embed_more():
            pass
        for row, half in zip(rows, halves, strict=True):
            is_asked = half == scope or (scope.startswith(row["language"]) and not args.only)
            for kind in kinds if is_asked else ():
                claim = row[kind]
                found = check(cast(Store, index), claim, model=model, cues=cues.get(claim, ""))
                group = row["language"], kind if half == scope else "novel"
                passed[group].append(found.verdict == "novel")
    for (language, kind), results in sorted(passed.items()):
        print(f"{language} {kind:10} {sum(results):3} of {len(results):3} passed as novel")


if __name__ == "__main__":
    sets.run(main)
