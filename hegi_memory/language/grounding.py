"""Checks a model's claim against the messages that it cites."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal

from hegi_memory.language import dates
from hegi_memory.language.secrets import redact
from hegi_memory.model.sources import Message
from hegi_memory.util.text import clean

Said = tuple[str, date]
"""A text, and the local day on which it was said."""

_PLAIN = str.maketrans("‘’“”–—−", "''\"\"---", "*`")
_NUMBER = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)*|(?<![\w.])\.\d+")
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_UNITS.split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SPELT = re.compile(rf"\b({'|'.join(_WORDS)})(?:(?<=ty)[ -]({'|'.join(_UNITS.split()[1:10])}))?\b")
_KOREAN = ["한", "두", "세", "네", "다섯", "여섯", "일곱", "여덟", "아홉", "열"]
_COUNTED = re.compile(
    rf"(?<![가-힣])({'|'.join(_KOREAN)}) ?(?:개|번|명|곳|건|가지|달|시간|배|편|차례)"
)
_MONTH = re.compile(
    r"\b(?:January|February|March|April|June|July|August|September|October|November|December)\b"
)
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_WEEKDAY = re.compile(rf"({'|'.join(_WEEKDAYS)})|([월화수목금토일])요일", re.IGNORECASE)


def fault(
    claim: str,
    quote: str,
    cited: Sequence[Message],
    local_time: Callable[[float], datetime],
    speaker: str = "",
) -> str:
    """Why the claim must be dropped (`source`, `quote`, `speaker` or `number`); "" if it stands."""
    if not cited:
        return "source"
    holders = [message for message in cited if quoted(quote, message.text)]
    if not holders:
        return "quote"
    if speaker and not any(same_name(speaker, message.speaker) for message in holders):
        return "speaker"
    evidence = [(message.text, local_time(message.at).date()) for message in cited]
    return "number" if unsupported(claim, evidence) else ""


def quoted(quote: str, text: str) -> bool:
    """Whether `quote` is in `text`, apart from case, spacing and typography.

    An ellipsis skips nothing, since what it left out could be a "not".
    """
    words = _plain(quote).strip("\"'.… ")
    if sum(character.isalnum() for character in words) < 2:
        return False
    # The model saw the text with its secrets removed.
    pattern = rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])"
    return any(re.search(pattern, _plain(form)) for form in (text, redact(text)))


def same_name(given: str, known: str) -> bool:
    """Whether `given` is `known`, or whole words of it: "Yuna" for "Seo Yuna"."""
    ours, theirs = (set(re.findall(r"[^\W_]+", _plain(name))) for name in (given, known))
    return _plain(given) == _plain(known) or (bool(ours) and ours <= theirs)


def unsupported(claim: str, evidence: Iterable[Said]) -> list[str]:
    """The numbers and dates in `claim` that the evidence does not give."""
    said = list(evidence)
    text = "\n".join(words for words, _ in said)
    named = {mention.day for words, day in said for mention in dates.find(words, day)}
    spoken = {day for _, day in said}
    # A claim without a year fits whichever year the evidence means.
    readings = [dates.find(claim, day) for day in sorted(spoken)]
    missing, rest = [], claim
    for mention in readings[0] if readings else ():
        days = {m.day for reading in readings for m in reading if m.start == mention.start}
        words = claim[mention.start : mention.end]
        if mention.kind != "weekday":
            rest = rest[: mention.start] + " " * len(words) + rest[mention.end :]
            if not days & named and _plain(words) not in _plain(text):
                missing.append(words)
    known = _numbers(text) | {str(part) for d in named for part in (d.year, d.month, d.day)}
    missing += sorted(_numbers(rest, strict=True) - known)
    months = {day.month for day in named} | {int(n) for n in re.findall(r"(\d\d?)월", text)}
    missing += [
        name
        for name in _MONTH.findall(rest)
        if name[:3].lower() not in text.lower() and dates.month_number(name) not in months
    ]
    weekdays = _weekdays(text) | {day.weekday() for day in named}
    return missing + [_WEEKDAYS[number] for number in sorted(_weekdays(rest) - weekdays)]


def _plain(text: str) -> str:
    normal = unicodedata.normalize("NFKC", clean(text)).replace("&lt;", "<")
    return " ".join(normal.translate(_PLAIN).casefold().split())


def _numbers(text: str, strict: bool = False) -> set[str]:
    """With `strict`, without "one", which is more often a pronoun than a count."""
    plain = _plain(text)
    spelt = {_WORDS[tens] + _WORDS.get(unit, 0) for tens, unit in _SPELT.findall(plain)}
    spelt |= {_KOREAN.index(word) + 1 for word in _COUNTED.findall(plain)}
    found = {str(number) for number in spelt if not (strict and number == 1)}
    for number in _NUMBER.findall(plain):
        digits = number.replace(",", "")
        # Not normalised further: version 3.10 is not 3.1.
        found.add(digits if digits.count(".") > 1 else f"{Decimal(digits):f}")
    return found


def _weekdays(text: str) -> set[int]:
    return {
        _WEEKDAYS.index(english.casefold()) if english else "월화수목금토일".index(korean)
        for english, korean in _WEEKDAY.findall(_plain(text))
    }
