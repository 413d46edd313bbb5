"""The best matches for a query: FTS5 and the embeddings find candidates, which are scored here.

Each hit carries what was measured on the way:

covered     the share of the query's weight that the memory holds
shared      that weight, counted in words that no other memory has
words       how many separate words of substance they have in common
telling     how many of those are no everyday words
repeated    the share of the memory's terms of substance that the query holds
subject     the weight of the memory's opening term, if the query has it too
topic       the same, for a term that opens one of the two and comes first or second in the other
rarest      the weight of the rarest term that both have, and `next_rarest` that of the second

for a memory with cues:

hinted      the share of the query's weight that only its cues hold
hints       how many further words of the query those are, and `telling_hints` as for `telling`

and, with the `semantic` extra:

similarity  of the two embeddings: 0 for unrelated sentences, 1 for equal ones
standout    the same, without what all the store's memories have in common
echo        how much of the query the memory says, in the same words or like ones
"""

import json
import math
import sqlite3
from itertools import pairwise, repeat
from typing import TYPE_CHECKING

from hegi_memory.language.terms import everyday, of_substance, substance, terms
from hegi_memory.model.memory import Hit
from hegi_memory.search import rows

if TYPE_CHECKING:
    from hegi_memory.search.vectors import Vectors

_CANDIDATES, _FUSED_CANDIDATES = 25, 50
_LONGEST_QUERY = 300
_RAREST = 48
# Rarity is counted as if the store held this many more, so that one memory has rare words too.
_UNSEEN = 50
# BM25's two. A claim is one sentence, so repeats and length say less than in a document.
_SATURATION, _LENGTH, _USUAL_LENGTH = 0.9, 0.3, 14
# A store of passages, which have more terms than this, gets the usual weight of length.
_PASSAGE, _PASSAGE_LENGTH = 60, 0.75
# What a cue counts for beside a word of the text: in the score, and against the word's rarity.
_CUE, _CUE_RARITY = 0.6, 0.5
_SUBJECT_BONUS, _PHRASE_BONUS = 0.2, 0.2
# Cues say much of what embeddings would, and more exactly, so beside them these count for less.
_MEANING, _MEANING_WITH_CUES, _FUSED_SUBJECT = 2.5, 0.75, 0.1
_OF_WORDS = "covered shared words telling repeated subject topic rarest next_rarest"
NO_MATCH = dict.fromkeys(_OF_WORDS.split(), 0.0)


def rank(
    db: sqlite3.Connection,
    query: str,
    limit: int,
    vectors: "Vectors | None",
    among: set[int] | None = None,
) -> list[Hit]:
    asked = _Query(db, query)
    question = vectors.ask(db, query) if vectors and asked.weights else None
    depth = max(limit, _FUSED_CANDIDATES if question else _CANDIDATES)
    alike = question.nearest(depth if among is None else depth * 64) if question else ()
    numbers = {*[n for n in alike if among is None or n in among][:depth]}
    numbers.update(asked.candidates(db, depth, among))
    found = db.execute(
        "SELECT number, e.terms, wording = ?1, text, coalesce(c.terms, '')"
        " FROM entries e LEFT JOIN cues c USING (number)"
        " WHERE number IN (SELECT value FROM json_each(?2)"
        " UNION ALL SELECT number FROM entries WHERE wording = ?1)",
        (rows.wording(query), json.dumps([*numbers])),
    ).fetchall()
    meanings = question.signals({row[0]: row[3] for row in found}) if question else {}
    cued = sum(bool(row[4]) for row in found) / (len(found) or 1)
    trust, scored = _MEANING + cued * (_MEANING_WITH_CUES - _MEANING), []
    for number, words, is_equal, _, hints in found:
        held, cues = words.split(), hints.split()
        has_subject = len(held) < _PASSAGE and next(of_substance(held), "") in asked.weights
        score = asked.score(held, cues) * (1 + _SUBJECT_BONUS * has_subject)
        if meaning := meanings.get(number):
            score += trust * (meaning["standout"] + meaning["echo"] + _FUSED_SUBJECT * has_subject)
        scored.append((is_equal, score, number, held, cues))
    best = sorted(scored, reverse=True)[:limit]
    memories = rows.memories(db, [row[2] for row in best])
    return [
        Hit(memories[number], score, asked.signals(held, cues) | meanings.get(number, {}))
        for _, score, number, held, cues in best
    ]


class _Query:
    def __init__(self, db: sqlite3.Connection, text: str) -> None:
        asked = terms(text)[:_LONGEST_QUERY]
        entries, length = db.execute("SELECT entries, terms FROM totals").fetchone()
        size, self._usual = entries + _UNSEEN, max(_USUAL_LENGTH, length / (entries or 1))
        self._own, self._cued = (rows.holders(db, table, {*asked}) for table in ("words", "hints"))
        holders = {t: min(entries, n + _CUE_RARITY * self._cued[t]) for t, n in self._own.items()}
        unique = math.log(size / 1.5)
        self.weights = weights = {
            term: substance(term) * math.log(size / (holders[term] + 0.5)) / unique
            for term in asked
        }
        self._total, self._opening = sum(weights.values()) or 1, [*of_substance(asked)][:2]
        self._words = [{*of_substance(terms(word))} for word in {*text.split()[:_LONGEST_QUERY]}]
        self._phrases = {
            (a, b): _PHRASE_BONUS * min(weights[a], weights[b]) for a, b in pairwise(asked)
        }

    def candidates(self, db: sqlite3.Connection, limit: int, among: set[int] | None) -> list[int]:
        """The memories that hold the most of its weight, and of equals the newest.

        Adding up the word lists here takes a third of the time of FTS5's own ranking.
        """
        known = sorted((n, t) for t, own in self._own.items() if (n := own + self._cued[t]))
        shares: dict[int, float] = {}
        for _, term in known[:_RAREST]:
            weight, holding = self.weights[term], rows.holding(db, "words", term)
            if self._cued[term]:
                holding += rows.holding(db, "hints", term)
            holding = holding if among is None else [*among.intersection(holding)]
            both = {number: shares[number] + weight for number in shares.keys() & holding}
            shares.update(zip(holding, repeat(weight)))
            shares.update(both)
        return sorted(sorted(shares), key=shares.__getitem__)[-limit:]

    def score(self, held: list[str], cues: list[str]) -> float:
        """BM25, and a little for neighbours in the query that are close in the memory too."""
        length = _LENGTH if self._usual < _PASSAGE else _PASSAGE_LENGTH
        damping = _SATURATION * (1 - length + length * len(held) / self._usual)
        common, score = self.weights.keys() & held, 0.0
        for term in sorted(common | (self.weights.keys() & cues)):
            count = held.count(term) + _CUE * cues.count(term)
            score += self.weights[term] * count * (_SATURATION + 1) / (count + damping)
        if len(common) > 1:
            near = {*pairwise(held), *zip(held, held[2:], strict=False)}
            score += sum(
                v for pair, v in self._phrases.items() if pair in near or pair[::-1] in near
            )
        return score / self._total

    def signals(self, held: list[str], cues: list[str]) -> dict[str, float]:
        weights, substantial = self.weights, [*of_substance(held)]
        opening, distinct = substantial[:2], {*substantial}
        matches = {frozenset(word & distinct) for word in self._words} - {frozenset()}
        common = sorted((0, 0, *(weights[term] for term in weights.keys() & held)))
        # Either may put a word in front: "the seminar", "the lab seminar".
        both = {*self._opening[:1]} & {*opening} | {*opening[:1]} & {*self._opening}
        hinted = (weights.keys() & cues) - {*held}
        hints = {frozenset(word & hinted) for word in self._words if not word & distinct}
        hints -= {frozenset()}
        by_cues = {
            "hinted": sum(weights[term] for term in hinted) / self._total,
            "hints": len(hints),
            "telling_hints": sum(not match <= everyday() for match in hints),
        }
        return (by_cues if cues else {}) | {
            "covered": sum(common) / self._total,
            "shared": sum(common),
            # Chinese and Japanese have no spaces, so a long match counts as several words.
            "words": sum(1 + len(match) // 6 for match in matches),
            "telling": sum(not match <= everyday() for match in matches),
            "repeated": len(distinct & weights.keys()) / (len(distinct) or 1),
            "subject": weights.get("".join(opening[:1]), 0),
            "topic": max((weights[term] for term in both), default=0),
            "rarest": common[-1],
            "next_rarest": common[-2],
        }
