#!/usr/bin/env python3
"""How the gate, with no judge, treats decisions that are reversed or repeated in new words.

Half of the decisions are kept at a time. What is said of the other half should pass as novel.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path
from typing import cast

import search_sets as sets

from hegi_memory.model.ports import Store
from hegi_memory.records.gate import check


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", type=Path, help="language, decision, reversal and rewording, by tabs"
    )
    sets.add_model(parser)
    args = parser.parse_args()
    with args.table.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    halves = [f"{row['language']}-{at % 2}" for at, row in enumerate(rows)]
    kept = [{"id": at, "scope": halves[at], "text": row["decision"]} for at, row in enumerate(rows)]
    passed = defaultdict(list)
    for scope, index in sets.indexes(kept, args).items():
        for row, half in zip(rows, halves, strict=True):
            for kind in ("reversal", "rewording") if scope.startswith(row["language"]) else ():
                is_novel = check(cast(Store, index), row[kind]).verdict == "novel"
                passed[row["language"], kind if half == scope else "novel"].append(is_novel)
    for (language, kind), results in sorted(passed.items()):
        print(f"{language} {kind:10} {sum(results):3} of {len(results):3} passed as novel")


if __name__ == "__main__":
    main()
