"""Whether a search result is worth showing. A search always has a best match, however poor.

`scripts/bench/recall.py` shows what the bars for a turn let through.
"""

from collections.abc import Iterable, Iterator

from hegi_memory.model.memory import Hit
from hegi_memory.recall.viewer import Recalled
from hegi_memory.search.terms import substance, terms

DEPTH = 40
"""How many results to look through, since some will be for another audience."""
_OF_THE_BEST = 0.5
_MOST_WORDS = 300
_COVERED, _COVERED_BY_ONE, _COVERED_BY_SUBJECT = 0.15, 0.28, 0.08
_HELD, _SUBJECT = 0.4, 0.75
_ALIKE, _UNLIKE = 0.5, 0.15


def for_search(hits: Iterable[Hit], query: str) -> Iterator[Hit]:
    """For someone who is searching: any real word in common will do."""
    for hit in hits:
        signals = hit.signals
        if not signals or signals["shared"] >= 0.7 or signals["covered"] >= 0.3:
            yield hit


def for_turn(hits: Iterable[Hit], query: str) -> Iterator[Hit]:
    """Nobody asked, so one word in common must be the memory's subject, or much of the message."""
    asked = [found for word in {*query.split()[:_MOST_WORDS]} if (found := _of_substance(word))]
    for hit in hits:
        similarity = hit.signals.get("similarity", _UNLIKE)
        if similarity >= _ALIKE or (similarity >= _UNLIKE and _shares_words(asked, hit)):
            yield hit


def _shares_words(asked: list[set[str]], hit: Hit) -> bool:
    held, covered = _of_substance(hit.memory.text), hit.signals["covered"]
    # Chinese and Japanese have no spaces, so a long match counts as several words.
    matches = {frozenset(word & held) for word in asked} - {frozenset()}
    words = sum(1 + len(match) // 6 for match in matches)
    if words >= 2:
        # In a long message, what counts is how much of the memory it repeats.
        return covered >= _COVERED or sum(map(len, matches)) >= _HELD * len(held)
    is_subject = hit.signals["subject"] >= _SUBJECT and covered >= _COVERED_BY_SUBJECT
    return bool(words) and (is_subject or covered >= _COVERED_BY_ONE)


def _of_substance(text: str) -> set[str]:
    return {term for term in terms(text) if substance(term) == 1}


def near_the_best(found: Iterable[Recalled]) -> Iterator[Recalled]:
    """Results come best first. Beside a good answer, a poor one is only noise."""
    best = None
    for item in found:
        best = item.score if best is None else best
        if item.score < best * _OF_THE_BEST < best:
            return
        yield item
