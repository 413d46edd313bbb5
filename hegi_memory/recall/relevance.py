"""Whether a search result is worth showing. A search always has a best match, however poor.

`scripts/bench/recall.py` shows what the bars for a turn let through.
"""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from hegi_memory.memory.catalogue import Recalled
from hegi_memory.model.memory import Hit

Scored = TypeVar("Scored", Hit, Recalled)

DEPTH = 40
"""How many results to look through, since some will be for another audience."""
_OF_THE_BEST = 0.5
_COVERED, _COVERED_BY_ONE, _COVERED_BY_SUBJECT = 0.15, 0.28, 0.08
_REPEATED, _SUBJECT = 0.4, 0.75
_ALIKE, _ALIKE_IN_SEARCH, _UNLIKE = 0.5, 0.3, 0.15


def for_search(hit: Hit) -> bool:
    """For someone who is searching: any real word in common will do, or a like meaning."""
    signals = hit.signals
    if not signals or signals.get("similarity", 0) >= _ALIKE_IN_SEARCH:
        return True
    return bool(signals["words"]) or signals["covered"] >= _COVERED_BY_ONE


def for_turn(hit: Hit) -> bool:
    """Nobody asked, so one word in common must be the memory's subject, or much of the message."""
    signals, covered = hit.signals, hit.signals["covered"]
    similarity = signals.get("similarity", _UNLIKE)
    if not _UNLIKE <= similarity < _ALIKE:
        return similarity >= _ALIKE
    if signals["words"] >= 2:
        # In a long message, what counts is how much of the memory it repeats.
        return covered >= _COVERED or signals["repeated"] >= _REPEATED
    is_subject = signals["subject"] >= _SUBJECT and covered >= _COVERED_BY_SUBJECT
    return bool(signals["words"]) and (is_subject or covered >= _COVERED_BY_ONE)


def near_the_best(found: Iterable[Scored]) -> Iterator[Scored]:
    """Results come best first. Beside a good answer, a poor one is only noise."""
    best = None
    for item in found:
        best = item.score if best is None else best
        if item.score < best * _OF_THE_BEST < best:
            return
        yield item
