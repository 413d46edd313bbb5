"""The best matches for a query: FTS5 finds the candidates, and they are scored here.

Each hit carries what was measured on the way:

covered   the share of the query's weight that the memory holds
shared    that weight, counted in words that no other memory has
subject   the weight of the memory's opening term, if the query has it too
cosine    the similarity of the two embeddings, with the `semantic` extra
standout  how far that is above the rest of the store
"""

import math
import sqlite3
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from hegi_memory.model.memory import Hit, Memory
from hegi_memory.search import rows
from hegi_memory.search.terms import substance, terms

_CANDIDATES = 60
_LONGEST_QUERY = 300
_RAREST = 48
# Rarity is counted as if the store held this many more, so that one memory has rare words too.
_UNSEEN = 50
# BM25's two. A claim is one sentence, so repeats and length say less than in a document.
_SATURATION, _LENGTH, _USUAL_LENGTH = 0.9, 0.3, 14
_SUBJECT_BONUS, _PHRASE_BONUS = 0.2, 0.2
_MEANING = 2.0


@dataclass(frozen=True)
class Nearest:
    """What the embeddings say of one query."""

    numbers: list[int] = field(default_factory=list)
    signals: Callable[[int], Mapping[str, float]] = lambda number: {}


def rank(db: sqlite3.Connection, query: str, limit: int, nearest: Nearest) -> list[Hit]:
    asked = terms(query)[:_LONGEST_QUERY]
    size = db.execute("SELECT entries FROM totals").fetchone()[0] + _UNSEEN
    count = "SELECT doc FROM vocabulary WHERE term = ?"
    holders = {term: (db.execute(count, (term,)).fetchone() or (0,))[0] for term in set(asked)}
    unique = math.log(size / 1.5)
    weights = {t: substance(t) * math.log(size / (holders[t] + 0.5)) / unique for t in asked}
    numbers = {*nearest.numbers, *_matching(db, holders, max(limit, _CANDIDATES))}
    found = db.execute(
        f"SELECT number, terms, wording = ?1, {rows.MEMORY} FROM entries"
        f" WHERE wording = ?1 OR number IN ({','.join(map(str, numbers))})",
        (rows.wording(query),),
    )
    total, scored = sum(weights.values()) or 1, []
    for number, words, is_equal, *memory in found:
        held = words.split()
        shared = sum(weights[term] for term in weights.keys() & held)
        subject = weights.get(_opening(held), 0)
        signals = {"covered": shared / total, "shared": shared, "subject": subject}
        signals |= nearest.signals(number)
        score = _lexical(asked, held, weights) * (1 + _SUBJECT_BONUS * bool(subject)) / total
        score += _MEANING * signals.get("standout", 0)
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


def _opening(held: list[str]) -> str:
    """What a claim is about usually comes first."""
    return next((term for term in held if substance(term) == 1), "")


def _lexical(asked: list[str], held: list[str], weights: Mapping[str, float]) -> float:
    damping = _SATURATION * (1 - _LENGTH + _LENGTH * len(held) / _USUAL_LENGTH)
    counts = Counter(term for term in held if term in weights)
    score = sum(weights[t] * n * (_SATURATION + 1) / (n + damping) for t, n in counts.items())
    if len(counts) > 1:
        near = {*pairwise(held), *zip(held, held[2:], strict=False)}
        together = (p for p in set(pairwise(asked)) if p in near or p[::-1] in near)
        score += _PHRASE_BONUS * sum(min(weights[a], weights[b]) for a, b in together)
    return score
