"""Checks a model's claim against the messages that it cites."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime

from hegi_memory.language import dates, numbers
from hegi_memory.language.secrets import redact
from hegi_memory.model.sources import Message
from hegi_memory.util.text import clean

Said = tuple[str, date]
"""A text, and the local day on which it was said."""

_PLAIN = str.maketrans("‘’“”–—−", "''\"\"---", "*`")
_MONTH = re.compile(rf"\b(?:{'|'.join(m.title() for m in dates.MONTHS if m != 'may')})\b")
_WEEKDAY = re.compile(rf"{'|'.join(dates.WEEKDAYS)}|[{dates.KOREAN_WEEKDAYS}]요일")
_MEASURE = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?) ?([numckgt]?)([glmsbv]|hz)(?![a-z])")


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
    for message in cited:  # the digits in a name such as user08 count nothing
        if not message.speaker.isdigit():
            claim = re.sub(rf"\b{re.escape(message.speaker)}(?![a-z0-9.])", "", claim)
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
    known = numbers.heard(_plain(text)) | {str(n) for d in named for n in (d.year, d.month, d.day)}
    missing += [words for words, values in numbers.stated(_plain(rest)) if not values & known]
    missing += _rescaled(_plain(rest), _plain(text))
    months = {day.month for day in named} | {int(n) for n in re.findall(r"(\d\d?)월", text)}
    missing += [
        name
        for name in _MONTH.findall(rest)
        if name[:3].lower() not in text.lower() and dates.month_number(name) not in months
    ]
    weekdays = _weekdays(text) | {day.weekday() for day in named}
    return missing + [dates.WEEKDAYS[number] for number in sorted(_weekdays(rest) - weekdays)]


def _rescaled(claim: str, text: str) -> list[str]:
    """Amounts that were said only at another scale of their unit: 5 g, where it was 5 mg."""
    stated, said = (set(_MEASURE.findall(words.replace("μ", "u"))) for words in (claim, text))
    given = {(number, unit) for number, _, unit in said}
    return sorted(f"{n} {scale}{unit}" for n, scale, unit in stated - said if (n, unit) in given)


def _plain(text: str) -> str:
    normal = unicodedata.normalize("NFKC", clean(text)).replace("&lt;", "<")
    return " ".join(normal.translate(_PLAIN).casefold().split())


def _weekdays(text: str) -> set[int]:
    return {dates.weekday_number(name) for name in _WEEKDAY.findall(_plain(text))}
