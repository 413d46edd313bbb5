#!/usr/bin/env python3
"""Put each candidate through the product's gate, and score it if there are labels."""

from typing import cast

import search_sets as sets

from hegi_memory.model.ports import Store
from hegi_memory.records.gate import check


def main() -> None:
    args = sets.parser(__doc__, "candidates", "--verdicts").parse_args()
    candidates, indexes = sets.read(args.asked), sets.indexes(sets.read(args.memories), args)
    model = sets.language_model(args)
    cues = sets.cues_of(model, [row["text"] for row in candidates], proposed=True)
    for row in candidates:
        index = indexes[row["scope"]]
        found = check(cast(Store, index), row["text"], model=model, cues=cues.get(row["text"], ""))
        best = [*found.neighbours, *(hit.memory for hit in index.search(row["text"], 5))]
        row["verdict"], row["matches"] = found.verdict, [*dict.fromkeys(m.id for m in best)][:5]
    fields = ("id", "verdict", "matches")
    sets.write(args.output, ({name: row[name] for name in fields} for row in candidates))
    if labelled := [row for row in candidates if "label" in row]:
        for scope, rows in sets.by_scope(labelled).items():
            missed = sets.percent(r["verdict"] == "novel" for r in rows if r["label"] != "novel")
            passed = sets.percent(r["verdict"] == "novel" for r in rows if r["label"] == "novel")
            taken = sum((r["label"], r["verdict"]) == ("conflict", "duplicate") for r in rows)
            print(
                f"{scope:12} {len(rows):4} candidates  let through {missed}  "
                f"novel passed {passed}  conflicts called duplicates {taken}"
            )


if __name__ == "__main__":
    sets.run(main)
