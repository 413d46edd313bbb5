"""Which entries contradict each other, and which can be said as one."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import Any

from hegi_memory.hermes import memory_files, threats
from hegi_memory.language import relate
from hegi_memory.language.terms import terms
from hegi_memory.model.ports import Model
from hegi_memory.util.text import clean

_NEGATION = re.compile(
    r"\b(?:not|never|no|avoid|without|cannot)\b|n[’']t\b|지 ?(?:않|마|말)\S*|금지\S*|없\S*|\b안 ",
    re.IGNORECASE,
)
_NEUTRAL = re.compile(r"\b(?:always|now|currently|should|must)\b|항상|이제", re.IGNORECASE)
_VALUE = re.compile(
    r"(?<![\w./-])v?\d+(?:[.:,-]\d+)*|\b(?:mon|tues|wednes|thurs|fri|satur|sun)days?\b|[월화수목금토일]요일"
    r"|\b(?:enabled|disabled|true|false)\b",
    re.IGNORECASE,
)
# "The default shell is zsh" has one value. "The user likes tea" can stand beside coffee.
_SETTING = re.compile(r"(.*\b(?:default|preferred|main|primary)\b.* is) (\S+(?: \S+)?)", re.I)

_INSTRUCTIONS = (
    "These numbered notes are an agent's memory. Under `contradictions`, list the pairs that "
    "cannot both be true now. Under `merges`, list notes that overlap, each group with one shorter "
    "note that keeps every fact, name and number, in their own words and language. Notes that are "
    "merely related belong in neither list. Most lists are empty."
)
_NUMBERS = {"type": "array", "items": {"type": "integer"}}
_MERGE = {
    "type": "object",
    "properties": {"notes": _NUMBERS, "text": {"type": "string"}},
    "required": ["notes", "text"],
}
_SCHEMA = {
    "type": "object",
    "properties": {
        "contradictions": {"type": "array", "items": _NUMBERS},
        "merges": {"type": "array", "items": _MERGE},
    },
    "required": ["contradictions", "merges"],
}


@dataclass
class Judgement:
    """Entries are named by their places in the list that was judged, in order."""

    contradictions: list[tuple[int, ...]] = field(default_factory=list)
    merges: list[tuple[tuple[int, ...], str]] = field(default_factory=list)


def judge(texts: Sequence[str], model: Model | None) -> Judgement:
    """By rule, and with a model by one call too. Code checks each merge that the model words."""
    # Three of one pattern are a list of things, such as the ports of three services.
    patterns = Counter(map(_frame, texts))
    single = [place for place, text in enumerate(texts) if patterns[_frame(text)] < 3]
    clashing: list[tuple[int, ...]] = [
        (a, b) for a, b in combinations(single, 2) if contradict(texts[a], texts[b])
    ]
    if model is None or len(texts) < 2:
        return Judgement(clashing)
    listed = "\n".join(f"{n}. {' '.join(text.split())}" for n, text in enumerate(texts, 1))
    answer = model.ask(_INSTRUCTIONS, listed, _SCHEMA)
    pairs = (_places(pair, len(texts)) for pair in _items(answer.get("contradictions")))
    clashing += [pair for pair in pairs if len(pair) == 2 and pair not in clashing]
    return Judgement(clashing, list(_merges(answer, texts)))


def contradict(a: str, b: str) -> bool:
    """The same statement, once denied or with another value."""
    frame = _frame(a)
    if len(frame) >= 2 and frame == _frame(b):
        if _denials(a) != _denials(b):
            return _values(a) == _values(b)
        # Two values that differ are two subjects: "GPU 0 has 24 GB", "GPU 1 has 48 GB".
        return not _denials(a) and len(_values(a) - _values(b)) == len(_values(b) - _values(a)) == 1
    return _set_differently(a, b) or (_numbers(a) == _numbers(b) and relate.reverses(b, a))


def loses_nothing(merged: str, parts: Sequence[str]) -> bool:
    """It has the words, numbers and denials of its parts, and no others."""
    whole = " ".join(parts)
    denials = [len(_NEGATION.findall(part)) for part in parts]
    return (
        set(terms(merged)) == set(terms(whole))
        and max(denials) <= len(_NEGATION.findall(merged)) <= sum(denials)
        and len(merged) < len(whole)
    )


def _set_differently(a: str, b: str) -> bool:
    first, second = (_SETTING.fullmatch(text.rstrip(". ")) for text in (a, b))
    if not (first and second) or _denials(a) or _denials(b) or terms(first[1]) != terms(second[1]):
        return False
    one, other = (set(match[2].lower().split()) for match in (first, second))
    return not (one <= other or other <= one)


@lru_cache(maxsize=1000)
def _frame(text: str) -> frozenset[str]:
    return frozenset(terms(_VALUE.sub(" ", _NEUTRAL.sub(" ", _NEGATION.sub(" ", text)))))


def _values(text: str) -> set[str]:
    return {value.lower().rstrip("s") for value in _VALUE.findall(text)}


def _numbers(text: str) -> list[str]:
    return re.findall(r"\d+", text)


def _denials(text: str) -> bool:
    return bool(_NEGATION.search(text))


def _merges(answer: dict[str, Any], texts: Sequence[str]) -> Iterator[tuple[tuple[int, ...], str]]:
    for item in _items(answer.get("merges")):
        if isinstance(item, dict) and isinstance(item.get("text"), str):
            places, text = _places(item.get("notes"), len(texts)), clean(item["text"])
            is_sound = memory_files.is_one_entry(text) and not threats.blanked_for(text)
            if len(places) > 1 and is_sound and loses_nothing(text, [texts[n] for n in places]):
                yield places, text


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _places(numbers: object, count: int) -> tuple[int, ...]:
    given = _items(numbers)
    if not all(type(number) is int and 0 < number <= count for number in given):
        return ()
    return tuple(sorted({number - 1 for number in given}))
