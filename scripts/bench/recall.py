#!/usr/bin/env python3
"""Rank memories for each query with the product's search, and score it if there are labels."""

import itertools
from pathlib import Path

import search_sets as sets

from hegi_memory.model.memory import Hit
from hegi_memory.recall import relevance


def main() -> None:
    parser = sets.parser(__doc__, "queries", "--rankings")
    parser.add_argument("--unrelated", type=Path, metavar="FILE", help="messages on other topics")
    args = parser.parse_args()
    queries, indexes = sets.read(args.asked), sets.indexes(sets.read(args.memories), args)
    for row in queries:
        hits = indexes[row["scope"]].search(row["text"], 10)
        row["ranked"], row["block"] = [hit.memory.id for hit in hits], _block(hits)
    sets.write(args.output, ({"id": row["id"], "ranked": row["ranked"]} for row in queries))
    if labelled := [row for row in queries if "relevant" in row]:
        for scope, rows in sets.by_scope(labelled).items():
            ranks = list(map(_rank, rows))
            hits = sets.percent(0 < rank <= 5 for rank in ranks)
            reciprocal = sets.percent(rank and 1 / rank for rank in ranks)
            given = sets.percent(bool({*row["block"]} & {*row["relevant"]}) for row in rows)
            figures = f"hit@5 {hits}  MRR@10 {reciprocal}  in the block {given}"
            print(f"{scope:12} {len(rows):5} queries  {figures}")
    if args.unrelated:
        chatter = [row["text"] for row in sets.read(args.unrelated)]
        pairs = zip(chatter, itertools.cycle(indexes.values()))
        quiet = sets.percent(not _block(index.search(text, 10)) for text, index in pairs)
        print(f"{'unrelated':12} {len(chatter):5} messages  with no block {quiet}")


def _block(hits: list[Hit]) -> list[str]:
    """What a turn would be given."""
    return [hit.memory.id for hit in relevance.near_the_best(filter(relevance.for_turn, hits))][:5]


def _rank(row: sets.Row) -> int:
    return next((at for at, found in enumerate(row["ranked"], 1) if found in row["relevant"]), 0)


if __name__ == "__main__":
    sets.run(main)
