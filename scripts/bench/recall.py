#!/usr/bin/env python3
"""Rank memories for each query with the product's search, and score it if there are labels."""

import search_sets as sets


def main() -> None:
    args = sets.arguments(__doc__, "queries", "--rankings")
    queries, indexes = sets.read(args.asked), sets.indexes(args)
    for row in queries:
        row["ranked"] = [hit.memory.id for hit in indexes[row["scope"]].search(row["text"], 10)]
    sets.write(args.output, ({"id": row["id"], "ranked": row["ranked"]} for row in queries))
    if labelled := [row for row in queries if "relevant" in row]:
        for scope, rows in sets.by_scope(labelled).items():
            ranks = list(map(_rank, rows))
            hits = sets.percent(0 < rank <= 5 for rank in ranks)
            reciprocal = sets.percent(rank and 1 / rank for rank in ranks)
            print(f"{scope:12} {len(rows):5} queries  hit@5 {hits}  MRR@10 {reciprocal}")


def _rank(row: sets.Row) -> int:
    return next((at for at, found in enumerate(row["ranked"], 1) if found in row["relevant"]), 0)


if __name__ == "__main__":
    main()
