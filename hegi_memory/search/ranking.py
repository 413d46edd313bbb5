"""The best matches for a query: FTS5 and the embeddings find candidates, which are scored here.

Each hit carries what was measured on the way:

covered     the share of the query's weight that the memory holds
shared      that weight, counted in words that no other memory has
subject     the weight of the memory's opening term, if the query has it too
topic       the same, for a term that opens one of the two and comes first or second in the other
rarest      the weight of the rarest term that both have, and `next_rarest` that of the second

and, with the `semantic` extra:

similarity  of the two embeddings: 0 for unrelated sentences, 1 for equal ones
standout    the same, without what all the store's memories have in common
echo        how much of the query the memory says, in the same words or like ones
"""

import math
import sqlite3
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from hegi_memory.model.memory import Hit, Memory
from hegi_memory.search import rows
from hegi_memory.search.terms import substance, terms, topic

if TYPE_CHECKING:
    from hegi_memory.search.vectors import Vectors

_CANDIDATES = 50
_LONGEST_QUERY = 300
_RAREST = 48
# Rarity is counted as if the store held this many more, so that one memory has rare words too.
_UNSEEN = 50
# BM25's two. A claim is one sentence, so repeats and length say less than in a document.
_SATURATION, _LENGTH, _USUAL_LENGTH = 0.9, 0.3, 14
_SUBJECT_BONUS, _PHRASE_BONUS = 0.2, 0.2
_FUSION = {"standout": 2.5, "echo": 2.5}
_FUSED_SUBJECT = 0.25


def rank(db: sqlite3.Connection, query: str, limit: int, vectors: "Vectors | None") -> list[Hit]:
    asked = terms(query)[:_LONGEST_QUERY]
    size = db.execute("SELECT entries FROM totals").fetchone()[0] + _UNSEEN
    holders = rows.holders(db, set(asked))
    unique = math.log(size / 1.5)
    weights = {t: substance(t) * math.log(size / (holders[t] + 0.5)) / unique for t in asked}
    question = vectors.ask(db, query) if vectors and asked else None
    depth = max(limit, _CANDIDATES)
    numbers = {*(question.nearest(depth) if question else ()), *_matching(db, holders, depth)}
    found = db.execute(
        f"SELECT number, terms, wording = ?1, {rows.MEMORY} FROM entries"
        f" WHERE wording = ?1 OR number IN ({','.join(map(str, numbers))})",
        (rows.wording(query),),
    ).fetchall()
    meanings = question.signals({row[0]: row[4] for row in found}) if question else {}
    total, phrases, scored = sum(weights.values()) or 1, _phrases(asked, weights), []
    about = topic(asked)
    for number, words, is_equal, *memory in found:
        held = words.split()
        common = [weights[term] for term in weights.keys() & held]
        opening = topic(held)
        subject, shared = weights.get("".join(opening[:1]), 0), sum(common)
        signals = {"covered": shared / total, "shared": shared, "subject": subject}
        # Either may put a word in front: "the seminar", "the lab seminar".
        both = {*about[:1]}.intersection(opening) | {*opening[:1]}.intersection(about)
        signals["topic"] = max((weights[term] for term in both), default=0)
        signals["rarest"], signals["next_rarest"] = sorted((*common, 0, 0), reverse=True)[:2]
        score = _lexical(held, weights, phrases) * (1 + _SUBJECT_BONUS * bool(subject)) / total
        if meaning := meanings.get(number):
            signals |= meaning
            score += sum(weight * meaning[name] for name, weight in _FUSION.items())
            score += _FUSED_SUBJECT * bool(subject)
        scored.append((-is_equal, -score, -number, memory, signals))
    scored.sort()
    return [Hit(Memory(*memory), -score, found) for _, score, _, memory, found in scored[:limit]]


def _matching(db: sqlite3.Connection, holders: Mapping[str, int], limit: int) -> list[int]:
    known = sorted((count, term) for term, count in holders.items() if count)[:_RAREST]
    if not known:
        return []
    query = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
    match = " OR ".join(f'"{term}"' for _, term in known)
    return [number for (number,) in db.execute(query, (match, limit))]


def _phrases(asked: list[str], weights: Mapping[str, float]) -> dict[tuple[str, str], float]:
    return {(a, b): _PHRASE_BONUS * min(weights[a], weights[b]) for a, b in pairwise(asked)}


def _lexical(
    held: list[str], weights: Mapping[str, float], phrases: Mapping[tuple[str, str], float]
) -> float:
    """BM25, and a little for neighbours in the query that are close in the memory too."""
    damping = _SATURATION * (1 - _LENGTH + _LENGTH * len(held) / _USUAL_LENGTH)
    counts = Counter(term for term in held if term in weights)
    score = sum(weights[t] * n * (_SATURATION + 1) / (n + damping) for t, n in counts.items())
    if len(counts) > 1:
        near = {*pairwise(held), *zip(held, held[2:], strict=False)}
        score += sum(bonus for pair, bonus in phrases.items() if pair in near or pair[::-1] in near)
    return score
