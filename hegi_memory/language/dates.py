"""Dates in English and Korean, counted from the local day on which they were said.

Weeks start on Monday. "Next Friday" is the Friday of next week, as 다음 주 금요일 is. A period
("next week", "end of the month") stands for its last working day, or its last day.
"""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

Kind = Literal["full", "yearless", "relative", "weekday", "period"]


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    day: date
    kind: Kind


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_MONTH = (
    r"(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_WEEKDAY = r"(?P<w>(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?-i:Mon|Tues?|Wed|Thu(?:rs)?|Fri))\b"
_YEAR = r"(?:,? (?P<y>(?:19|20)\d\d)\b)?"
_KO = r"(?<![가-힣])"
_KO_WHICH = r"(?P<o>이번|금|다다음|다음|담|차|내|지난|저번)"
# fmt: off
_OFFSETS = {
    "next": 1, "last": -1, "다음": 1, "담": 1, "차": 1, "내": 1, "다다음": 2,
    "지난": -1, "저번": -1,
}
_NEAR = {
    "today": 0, "tonight": 0, "eod": 0, "end of day": 0, "end of the day": 0, "tomorrow": 1,
    "the day after tomorrow": 2, "yesterday": -1, "the day before yesterday": -2,
    "오늘": 0, "금일": 0, "내일": 1, "명일": 1, "모레": 2, "내일모레": 2, "내일 모레": 2, "글피": 3,
    "어제": -1, "그저께": -2,
}
_COUNTS = {
    "a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10,
    "일": 1, "한": 1, "두": 2, "세": 3, "하루": 1, "이틀": 2, "사흘": 3, "나흘": 4, "열흘": 10,
}
# fmt: on
_RECURRING = re.compile(r"(?:\b(?:every|each|every other)|매주|격주|매달|매월|매년) ?$", re.I)
_DUE_BEFORE = re.compile(
    r"\b(?:by|before|until|till|due(?: on| by)?|no later than|deadline(?: is|:)?|within)"
    r" (?:the )?(?:end of |noon |\d[\d:]* ?[ap]m )?(?:on )?$|(?:마감|기한)[은이:]? ?$",
    re.I,
)
_DUE_AFTER = re.compile(
    r" ?(?:\(.\) ?)?(?:오[전후]|아침|저녁|밤)? ?(?:\d+시 ?)?(?:전?까지|전에|중으로|안에|내로)"
)
_NEEDS_NO_ON = re.compile(
    r"\b(?:by|before|after|until|till|from|since|on|for|to|of|starting|due|is|than)[: ]+$", re.I
)

Groups = dict[str, str]


def month_number(name: str) -> int:
    return int(name) if name.isdigit() else _MONTHS.index(name[:3].lower()) + 1


def _calendar_day(found: Groups, said: date) -> date:
    month = month_number(found["m"])
    if found.get("y"):
        return date(int(found["y"]), month, int(found["d"]))
    if found.get("o"):
        return date(said.year + {"내년": 1, "작년": -1}.get(found["o"], 0), month, int(found["d"]))
    # Plans look further ahead than talk looks back.
    year = said.year + ((month, int(found["d"])) < (said.month, said.day))
    ahead = date(year, month, int(found["d"]))
    return ahead if (ahead - said).days <= 270 else ahead.replace(year=year - 1)


def _weekday(found: Groups, said: date) -> date:
    name = found["w"]
    wanted = "월화수목금토일".index(name) if len(name) == 1 else _DAYS.index(name[:3])
    which = found.get("o", "")
    if which == "last":
        return said - timedelta((said.weekday() - wanted) % 7 or 7)
    if which in ("", "coming", "this coming", "오는"):
        return said + timedelta((wanted - said.weekday()) % 7 or 7)
    day = said + timedelta(wanted - said.weekday() + 7 * _OFFSETS.get(which, 0))
    return day + timedelta(7) if which == "this" and day < said else day


def _week_end(found: Groups, said: date) -> date:
    weeks = _OFFSETS.get(found.get("o", ""), 0)
    day = said + timedelta((6 if found.get("e") else 4) - said.weekday() + 7 * weeks)
    return day if weeks else max(day, said)


def _in_month(said: date, months: int, day: int = 31) -> date:
    year, month = divmod(said.year * 12 + said.month - 1 + months, 12)
    return date(year, month + 1, min(day, calendar.monthrange(year, month + 1)[1]))


def _month_day(found: Groups, said: date) -> date:
    day = int(found.get("d", 31))
    if name := found.get("m"):
        return _in_month(said, (month_number(name) - said.month) % 12)
    if not 1 <= day <= 31:
        raise ValueError("not a day of the month")
    return _in_month(said, _OFFSETS.get(found["o"], 0) if "o" in found else day < said.day, day)


def _later(found: Groups, said: date) -> date:
    count = _COUNTS.get(found["n"]) or int(found["n"])
    unit = found.get("u", "day")
    if unit in ("month", "달", "개월"):
        return _in_month(said, count, said.day)
    return said + timedelta(count * (7 if unit in ("week", "주", "주일") else 1))


def _near(found: Groups, said: date) -> date:
    return said + timedelta(_NEAR[found["n"]])


# Where two overlap, the earlier one wins.
_FORMS: list[tuple[str, Kind, Callable[[Groups, date], date]]] = [
    (r"(?<![\w./-])(?P<y>\d{4})([-./]) ?(?P<m>\d\d?)\2 ?(?P<d>\d\d?)(?!\d)", "full", _calendar_day),
    (
        r"(?:(?P<y>\d{4})년 ?|(?P<o>내년|올해|작년) ?)?(?<!\d)(?P<m>\d\d?)월 ?(?P<d>\d\d?)일"
        r"(?: ?[월화수목금토일]요일)?",
        "yearless",
        _calendar_day,
    ),
    (
        rf"\b(?:{_WEEKDAY},? )?{_MONTH}\.? (?P<d>\d\d?)(?:st|nd|rd|th)?\b(?![.:]\d){_YEAR}",
        "yearless",
        _calendar_day,
    ),
    (
        rf"\b(?:{_WEEKDAY},? )?(?:the )?(?<![.:])(?P<d>\d\d?)(?:st|nd|rd|th)? (?:of )?"
        rf"{_MONTH}{_YEAR}",
        "yearless",
        _calendar_day,
    ),
    (
        r"(?:(?<=by )|(?<=due )|(?<=until ))(?P<m>\d\d?)/(?P<d>\d\d?)(?![\d/])",
        "yearless",
        _calendar_day,
    ),
    (r"(?<![\d/])(?P<m>\d\d?)/(?P<d>\d\d?)(?= ?까지)", "yearless", _calendar_day),
    (rf"\b{_WEEKDAY},? (?:of )?(?P<o>next|this) week\b", "relative", _weekday),
    (
        rf"(?<!the )\b(?P<o>next|this coming|this|coming|last) (?:week,? (?:on )?)?{_WEEKDAY}",
        "relative",
        _weekday,
    ),
    (rf"{_KO}{_KO_WHICH} ?(?:주 ?)?(?P<w>[월화수목금토일])요일", "relative", _weekday),
    (rf"{_KO}(?P<o>오는) (?P<w>[월화수목금토일])요일", "relative", _weekday),
    (rf"{_KO}{_KO_WHICH} ?달 ?(?P<d>\d\d?)일", "relative", _month_day),
    (rf"\b{_WEEKDAY}", "weekday", _weekday),
    (r"(?P<w>[월화수목금토일])요일(?!마다)", "weekday", _weekday),
    (
        r"\b(?P<n>the day (?:after tomorrow|before yesterday)|today|tonight|tomorrow|yesterday)\b",
        "relative",
        _near,
    ),
    (r"(?<=by )(?:the )?(?P<n>eod|end of (?:the )?day)\b(?! to)", "relative", _near),
    (rf"{_KO}(?P<n>내일 ?모레|오늘(?!날)|금일|내일|명일|모레|글피|어제|그저께)", "relative", _near),
    (
        r"\b(?:in|within) (?P<n>\d{1,3}|a|one|two|three|four|five|six|seven|ten)"
        r" (?P<u>day|week|month)s?\b",
        "period",
        _later,
    ),
    (
        rf"{_KO}(?<!\d)(?P<n>\d{{1,3}}|일|한|두|세) ?(?P<u>주일|일|주|달|개월)"
        r" ?(?:뒤|후|안에|이내|내로|내에)",
        "period",
        _later,
    ),
    (rf"{_KO}(?P<n>하루|이틀|사흘|나흘|열흘) ?(?:뒤|후|안에|이내|내로)", "period", _later),
    (
        r"\b(?:end of (?:the )?(?=week)|(?:end of )?(?<!the )(?P<o>this|next) )week(?P<e>end)?\b",
        "period",
        _week_end,
    ),
    (rf"{_KO}{_KO_WHICH} ?주(?P<e>말)?(?![제석소요장기차문])", "period", _week_end),
    (
        r"\b(?:end of (?:the )?(?=month)|(?:end of )?(?<!the )(?P<o>this|next) )month\b",
        "period",
        _month_day,
    ),
    (rf"\bend of {_MONTH}", "period", _month_day),
    (rf"{_KO}(?:{_KO_WHICH} ?달(?: ?말)?|(?P<m>\d\d?)월 ?말|이달 ?말|월말)", "period", _month_day),
    (
        r"(?:(?<=by )|(?<=due )|(?<=before )|(?<=until ))the (?P<d>\d\d?)(?:st|nd|rd|th)\b"
        r"(?! (?!and\b|but\b|for\b|pls\b)[a-z]{3})",
        "relative",
        _month_day,
    ),
    (r"(?<![\d.])(?P<d>\d\d?)일(?= ?까지)", "period", _month_day),
]
_COMPILED = [(re.compile(pattern, re.IGNORECASE), kind, day) for pattern, kind, day in _FORMS]


def find(text: str, said: date) -> list[Mention]:
    """The days that `text` names, in order. What recurs ("every Friday") is not a day."""
    mentions: list[Mention] = []
    taken = bytearray(len(text))
    for pattern, kind, day_of in _COMPILED:
        for match in pattern.finditer(text):
            start, end = match.span()
            if any(taken[start:end]):
                continue
            taken[start:end] = b"\1" * (end - start)
            if _RECURRING.search(text, max(0, start - 15), start):
                continue
            found = {name: value.lower() for name, value in match.groupdict().items() if value}
            try:
                mentions.append(
                    Mention(start, end, day_of(found, said), "full" if "y" in found else kind)
                )
            except (ValueError, KeyError, OverflowError):  # 30 February, or a look-alike letter
                continue
    return sorted(mentions, key=lambda mention: mention.start)


def due(text: str, said: date) -> Mention | None:
    """The day that `text` marks as a limit, with "by" or 까지."""
    return next((mention for mention in find(text, said) if _is_due(text, mention)), None)


def deadline(text: str, said: date) -> date | None:
    """When a task is due: the day marked as a limit, else the last one named that is not past."""
    if marked := due(text, said):
        return marked.day
    return next((m.day for m in reversed(find(text, said)) if m.day >= said), None)


def resolve(text: str, said: date) -> str:
    """`text` as it can be read on any later day: 내일까지 becomes 2026-03-07까지."""
    for mention in reversed(find(text, said)):
        before, after = text[: mention.start], text[mention.end :]
        if not re.match(r" ?\((?:\d{4}-\d\d|week of)", after):
            text = before + _lasting(text, mention) + after
    return text


def _lasting(text: str, mention: Mention) -> str:
    words, day = text[mention.start : mention.end], mention.day.isoformat()
    if mention.kind == "relative":
        if text[mention.end : mention.end + 2] in ("'s", "’s"):
            return day
        bare = not words.isascii() or _NEEDS_NO_ON.search(text[: mention.start])
        return day if bare else f"{'On' if mention.start == 0 else 'on'} {day}"
    # "The seminar is on Friday" and "answer within two days" may be standing rules.
    if mention.kind == "yearless" or (mention.kind == "weekday" and _is_due(text, mention)):
        return f"{words} ({day})"
    if mention.kind == "period" and re.search(
        r"this|next|이번|다음|담|차주|금주|내주|지난", words, re.I
    ):
        if _is_due(text, mention) or re.search("end|말", words):
            return f"{words} ({day})"
        if re.search("month|달", words):
            return f"{words} ({day[:7]})"
        monday = mention.day - timedelta(mention.day.weekday())
        return f"{words} (week of {monday})" if words.isascii() else f"{words} ({monday} 주)"
    return words


def _is_due(text: str, mention: Mention) -> bool:
    return bool(
        _DUE_BEFORE.search(text, max(0, mention.start - 40), mention.start)
        or _DUE_AFTER.match(text, mention.end)
    )
