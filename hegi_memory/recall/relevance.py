"""Whether a search result is worth showing. A search always has a best match, however poor.

`scripts/bench/recall.py` shows what the bars for a turn let through.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from hegi_memory.hermes.conversations import Session
from hegi_memory.hermes.speech import person_speech
from hegi_memory.language.terms import content, of_substance
from hegi_memory.memory.catalogue import Recalled
from hegi_memory.model.memory import Hit

Scored = TypeVar("Scored", Hit, Recalled)

DEPTH = 40
"""How many results to look through, since some will be for another audience."""
_OF_THE_BEST = 0.5
_COVERED, _COVERED_BY_ONE, _COVERED_BY_SUBJECT = 0.15, 0.28, 0.08
# Where every word in common is an everyday one, and where cues count too.
_COVERED_BY_PLAIN, _COVERED_BY_ONE_PLAIN = 0.4, 0.55
_HINTED, _HINTED_WITH_PLAIN, _HINTED_BY_ONE = 0.2, 0.3, 0.5
_REPEATED, _SUBJECT, _OF_BOTH, _LONG = 0.4, 0.75, 0.06, 1.3
_ALIKE, _ALIKE_IN_SEARCH, _UNLIKE = 0.5, 0.3, 0.15
# The words of a follow-up at most, and the messages and characters in which its topic is sought.
_FOLLOW_UP, _LOOK_BACK, _TAIL = 2, 20, 400


def for_search(hit: Hit) -> bool:
    """For someone who is searching: any real word or cue in common will do, or a like meaning."""
    signals = hit.signals
    if not signals or signals.get("similarity", 0) >= _ALIKE_IN_SEARCH:
        return True
    return bool(signals["words"] or signals.get("hints")) or signals["covered"] >= _COVERED_BY_ONE


def for_turn(hit: Hit) -> bool:
    """Nobody asked, so one word in common must be the memory's subject, or much of the message."""
    signals, covered = hit.signals, hit.signals["covered"]
    if signals.get("hints") and _by_cues(signals):
        return True
    similarity = signals.get("similarity", _UNLIKE)
    if not _UNLIKE <= similarity < _ALIKE:
        return similarity >= _ALIKE
    if signals["words"] >= 2:
        # In a long message, what counts is how much of the memory it repeats.
        bar = _COVERED if signals["telling"] else _COVERED_BY_PLAIN
        return covered >= bar or signals["repeated"] >= _REPEATED
    if not signals["telling"]:
        return bool(signals["subject"]) and covered >= _COVERED_BY_ONE_PLAIN
    is_subject = signals["subject"] >= _SUBJECT and covered >= _COVERED_BY_SUBJECT
    # The less of the memory that word is, the more of the message it must be, unless it is long.
    is_passing = covered * max(signals["repeated"], 0.1) < _OF_BOTH and signals["shared"] < _LONG
    return is_subject or (covered >= _COVERED_BY_ONE and bool(signals["topic"] or not is_passing))


def _by_cues(signals: Mapping[str, float]) -> bool:
    """A memory has more cues than words, so chance matches more of them."""
    telling = signals["telling"] + signals["telling_hints"]
    matched = signals["words"] + signals["hints"]
    bar = _HINTED if telling >= 2 else _HINTED_WITH_PLAIN if matched >= 2 else _HINTED_BY_ONE
    return bool(telling) and signals["covered"] + signals["hinted"] >= bar


def under_way(text: str, history: Sequence[Mapping[str, Any]]) -> list[str]:
    """What a follow-up such as "yes, go ahead" is about: the ends of the messages before it."""
    if _is_topic(text[:200]):
        return []
    last = {}
    for message in history[-_LOOK_BACK:]:
        role, words = message.get("role"), message.get("content")
        if role == "user" and isinstance(words, str):
            said = person_speech(words, Session("", "", shared=True))
            words = said and said.text
        if isinstance(words, str) and _is_topic(words[-_TAIL:]):
            last[role] = words[-_TAIL:]
    return [last[role] for role in ("assistant", "user") if role in last]


def _is_topic(text: str) -> bool:
    return len([*of_substance(content(text))]) > _FOLLOW_UP


def near_the_best(found: Iterable[Scored]) -> Iterator[Scored]:
    """Results come best first. Beside a good answer, a poor one is only noise."""
    best = None
    for item in found:
        best = item.score if best is None else best
        if item.score < best * _OF_THE_BEST < best:
            return
        yield item
