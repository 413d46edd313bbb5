"""Finds corrections and durable facts in one message, with no model."""

import re
from collections.abc import Callable
from typing import NamedTuple

from hegi_memory.extract import topics
from hegi_memory.extract.rules import english_lessons as english
from hegi_memory.extract.rules import korean_lessons, russian_lessons
from hegi_memory.language import relate
from hegi_memory.language import sentences as wording
from hegi_memory.language.patterns import either
from hegi_memory.language.sentences import Strength

LONGEST_ENTRY = 300

_HANGUL = re.compile("[가-힣]")
_CYRILLIC = re.compile("[а-яё]", re.IGNORECASE)
_ANNOUNCEMENT = either(r"""
    (?:please )?(?:remember|keep in mind|bear in mind|note)(?: that\b|[,:]| (?=(?:my|our|we|i) ))
    | for future reference
    | from now on | going forward | in (?:the )?future, | fyi\b
    | 참고로 | 앞으로는 | 기억해(?: ?[둬줘])?[,:] | запомни[,:] | учти[,:]
""")
_ONLY_REFERS = relate.words("""
    never don t not stop doing way thing so 그렇게 이렇게 그러지 마 말고 так делай не никогда надо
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
    for module in (english, korean_lessons, russian_lessons)
)


def find(message: str) -> list[Found]:
    """The lessons in what the operator typed, in order."""
    found, is_correcting, is_task, announced = list[Found](), False, False, False
    sentences, previous = wording.sentences(wording.own_words(message)), ""
    for sentence in sentences:
        language = _language_of(sentence)
        body, objects = _body(sentence, language)
        is_correcting = is_correcting or objects
        if not body or len(body) > LONGEST_ENTRY:
            continue
        plain = wording.masked(body)
        if plain.endswith(":"):  # "From now on:" speaks for the list below it
            announced = language.strength(f"{plain} do it so") == Strength.STANDING
            continue
        strength = language.strength(plain)
        if announced and not plain.endswith("?") and " " in plain:
            strength = Strength.STANDING
        is_lesson = strength and strength >= _needed(is_task, is_correcting)
        if (is_lesson and _stands_alone(plain)) or topics.is_private_fact(plain):
            new = Found(sentence, _entry(body), False)
            is_sequel = strength == Strength.IF_CORRECTING and found and previous is found[-1].quote
            found.append(_joined(found.pop(), new) if is_sequel else new)
        elif strength and strength == Strength.STEERING and not is_task:
            found.append(Found(sentence, _entry(body), True))
        elif sentence is not sentences[-1]:
            is_correcting = is_correcting or bool(language.reproach.match(plain))
            is_task = is_task or bool(language.task.match(plain))
        previous = sentence
    return found


def _body(sentence: str, language: _Language) -> tuple[str, bool]:
    """The sentence without its opening, and whether that objected to something."""
    filler = language.filler.match(sentence.replace("’", "'"))
    body = sentence[filler.end() :] if filler else sentence
    order = english.plainly(body) if language is _ENGLISH else body
    return order, order is not body or bool(filler and filler["corrective"])


def _stands_alone(plain: str) -> bool:
    """ "Never do that" means nothing in another conversation."""
    return not relate.words(plain) <= _ONLY_REFERS or "_" in plain


def _joined(first: Found, sequel: Found) -> Found:
    """ "Don't use pip. Use uv." is one lesson."""
    if first.is_steering or len(first.text) + len(sequel.text) >= LONGEST_ENTRY:
        return sequel if first.is_steering else first
    stop = "" if first.text[-1] in ".!" else "."
    return Found(f"{first.quote} {sequel.quote}", f"{first.text}{stop} {sequel.text}", False)


def _needed(is_task: bool, is_correcting: bool) -> Strength:
    if is_task:
        return Strength.STANDING
    return Strength.IF_CORRECTING if is_correcting else Strength.GENERAL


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
