"""Finds corrections and durable facts in one message, with no model."""

import re
from collections.abc import Callable
from typing import NamedTuple

from hegi_memory.analysis.lessons import korean, russian, topics, wording
from hegi_memory.analysis.lessons.english import sentence as english
from hegi_memory.analysis.lessons.patterns import either
from hegi_memory.analysis.lessons.wording import Strength

LONGEST_ENTRY = 300

_HANGUL = re.compile("[가-힣]")
_CYRILLIC = re.compile("[а-яё]", re.IGNORECASE)
_ANNOUNCEMENT = either(r"""
    (?:please )?(?:remember|keep in mind|bear in mind|note)(?: that\b|[,:]) | for future reference
    | from now on | going forward | in (?:the )?future, | fyi\b
    | 참고로 | 앞으로는 | 기억해(?: ?[둬줘])?[,:] | запомни[,:] | учти[,:]
""")
_LEAD_IN = re.compile(rf"{_ANNOUNCEMENT}[\s,:–—-]*", re.IGNORECASE)


class Found(NamedTuple):
    quote: str
    text: str
    """The entry: the same words, without what only led up to them."""
    is_steering: bool


class _Language(NamedTuple):
    filler: re.Pattern[str]
    """Openings that say nothing. Its group `corrective` is set by those that object."""
    reproach: re.Pattern[str]
    task: re.Pattern[str]
    strength: Callable[[str], Strength]


_ENGLISH, _KOREAN, _RUSSIAN = (
    _Language(module.FILLER, module.REPROACH, module.TASK, module.strength)
    for module in (english, korean, russian)
)


def find(message: str) -> list[Found]:
    """The lessons in what the operator typed, in order."""
    found, is_correcting, is_task, announced = [], False, False, False
    for sentence in wording.sentences(wording.own_words(message)):
        language, body = _language_of(sentence), sentence
        if filler := language.filler.match(sentence):
            body = sentence[filler.end() :]
            is_correcting = is_correcting or bool(filler["corrective"])
        if not body or len(body) > LONGEST_ENTRY:
            continue
        plain = wording.masked(body)
        if plain.endswith(":"):  # "From now on:" speaks for the list below it
            announced = language.strength(f"{plain} do it so") == Strength.STANDING
            continue
        strength = language.strength(plain)
        if announced and not plain.endswith("?") and " " in plain:
            strength = Strength.STANDING
        needed = Strength.IF_CORRECTING if is_correcting else Strength.GENERAL
        if strength >= (Strength.STANDING if is_task else needed) or topics.is_private_fact(plain):
            found.append(Found(sentence, _entry(body), False))
        elif strength == Strength.STEERING and not is_task:
            found.append(Found(sentence, _entry(body), True))
        elif language.reproach.match(plain):
            is_correcting = True
        elif language.task.match(plain):
            is_task = True
    return found


def _language_of(sentence: str) -> _Language:
    if sentence.isascii():
        return _ENGLISH
    if _HANGUL.search(sentence):
        return _KOREAN
    return _RUSSIAN if _CYRILLIC.search(sentence) else _ENGLISH


def _entry(body: str) -> str:
    if lead := _LEAD_IN.match(body):
        body = body[lead.end() :] or body
    first = body.split()[0]
    # `npm` and `iOS` keep their case; a word that is known to be a word gets a capital.
    is_word = first.lower() == first and (not first.isascii() or english.is_opening_word(first))
    return body[0].upper() + body[1:] if is_word else body
