"""Dates in English and Korean, counted from the local day on which they were said.

Weeks start on Monday. "Next Friday" is the Friday of next week, as 다음 주 금요일 is. A period
("next week", "end of the month") stands for its last working day, or its last day. A phrase
counts as a whole: where part of it is not understood, it names no day.
"""

import calendar
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Literal

Kind = Literal["full", "yearless", "relative", "weekday", "period", "clock"]


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    day: date
    kind: Kind


_UNKNOWN = date.min
"""The day of words that name one, but not for certain: "5/2", or a Monday that is no 16th."""

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
KOREAN_WEEKDAYS = "월화수목금토일"
_MONTH_NAMES = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS if name != "may")
# "May" is a month with its capital, or after "by" or "of".
_MONTH = rf"(?P<m>{_MONTH_NAMES}|sept|(?-i:May)|(?<=by |of )may)\b"
_WEEKDAY = (
    rf"(?P<w>{'|'.join(WEEKDAYS)}|(?-i:Mon|Tues?|Wed|Thu(?:rs?)?|Fri)"
    r"|(?<=by )(?:mon|tues?|wed|thu(?:rs?)?|fri|sat|sun))(?![a-z])"
)
_KO_DAY = rf"(?P<w>[{KOREAN_WEEKDAYS}])"
_SLASHED = r"(?<![\d/.])(?P<a>\d\d?)/(?P<b>\d\d?)(?:/(?P<y>(?:20)?\d\d))?(?![\d/])"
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
    "tmrw": 1, "the day after tomorrow": 2, "yesterday": -1, "the day before yesterday": -2,
    "오늘": 0, "금일": 0, "내일": 1, "명일": 1, "모레": 2, "내일모레": 2, "내일 모레": 2, "글피": 3,
    "어제": -1, "그저께": -2,
}
_COUNTS = {
    "a": 1, "the": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7,
    "eight": 8, "nine": 9, "ten": 10,
    "일": 1, "한": 1, "두": 2, "세": 3, "하루": 1, "이틀": 2, "사흘": 3, "나흘": 4, "열흘": 10,
}
# fmt: on
_COUNT = rf"(?P<n>\d{{1,3}}|{'|'.join(_COUNTS)})"
_CLOCK = r"(?:(?P<h>\d\d?)(?:[:.]\d\d)? ?(?P<p>[ap])\.?m\b|(?P<t>\d\d?):\d\d|noon|midnight)"
_RECURRING = re.compile(r"(?:\b(?:every|each|every other)|매주|격주|매달|매월|매년) ?$", re.I)
_SHIFT_BEFORE = re.compile(
    rf"\b(?:(?:in|within) )?{_COUNT} (?P<u>day|week|month)s? (?P<s>from|after|before) $", re.I
)
_SHIFT_AFTER = re.compile(
    rf"(?:(?:으?로)?부터|에서)? ?(?:{_COUNT} ?(?P<u>주일|일|주|달|개월)? ?(?=[뒤후전]))?"
    r"(?(n)(?P<s>[뒤후전])|(?P<next>전날|다음 ?날))"
)
_BY = r"\b(?:by|before|until|till|due(?: on| by|:)?|no later than|deadline(?: is(?: now)?|:)?) "
_KO_BY = "전?까지[는만]?|전에|중으로|안에|내로"
_DUE_WORD = re.compile(f"{_BY}|마감|기한|{_KO_BY}", re.I)
_DUE_BEFORE = re.compile(
    rf"(?:{_BY}(?:the )?(?:end of (?:(?:the )?day )?|eod |{_CLOCK},? )?(?:on )?"
    r"|(?:마감|기한)[은이:]? ?)$",
    re.I,
)
_DUE_AFTER = re.compile(
    r" ?(?:오[전후]|아침|저녁|밤|정오|자정)? ?(?:\d+시 ?(?:반|\d+분)? ?|\d+:\d\d ?)?"
    f"(?:{_KO_BY})"
)
# Beside these words, a day is only a part of the phrase that gives the time.
_PART_BEFORE = re.compile(
    r"(?:\b(?:after|since|following|or|between|first|second|third|fourth|last|early|mid|late"
    r"|(?:week|month|middle|start|beginning|\d(?:st|nd|rd|th)) of|(?:hour|day|week|month|night)s?"
    r" (?:from|before|ahead of|prior to)|(?:a|two|\d) weeks?(?: on)?|next(?: year)?|this time"
    r"|(?-i:by (?!Noon|Midnight)[A-Z][a-z]+(?= $)))(?: the)?[ -]"
    r"|(?:[째막] ?주?|첫|\d주차?|[달월년]|(?<![가-힣])그|전 ?주|이나|[후뒤] ?첫?|또는|혹은"
    r"|아니면|다음 ?주?) |(?:\d|day|일)[~/–-]|[월화수목금토])$",
    re.I,
)
_PART_AFTER = re.compile(
    r"['’]s\b|(?:[-–~]| to )\d\d?\b(?![:.]\d| ?[ap]m)|[-–~/][a-z]{3,6}day"
    r"| (?:after|following|or|(?:the )?week|next|20\d\d|and \w+ days?|the \d+"
    r"|\d+(?:st|nd|rd|th)|(?:of|in) (?:the|that|"
    rf"{_MONTH_NAMES}|may)|before(?! noon| lunch| \d))\b"
    r"|이?나 | ?(?:또는|혹은|아니면|이후|부터|지나|다음"
    r"|[첫둘셋넷]째|마지막|초(?![가-힣])|초까지|중[순반])",
    re.I,
)
# A number or a span that was not read, right after a weekday: "Monday (the 16th)".
_UNREAD = re.compile(
    r",? \(?(?:the (?:\d+|\w+(?:teen|tie|[frgxv]|ten|even|nin|igh))(?:th|st|nd|rd)\b"
    r"|\d\d?\b(?![:.]\d| ?[a-z가-힣])|in \w+ (?:fortnight|week|month))",
    re.I,
)
_ASIDE_BEFORE = re.compile(r"\b(?:not|instead of|rather than|from|was)(?: by| on| due)? $", re.I)
_ASIDE_AFTER = re.compile(r"(?:까지)?(?:[이가은는]? ?(?:아니[라고]|아닌|말고|대신)|에서)")
_ABOUT = re.compile(r"\b(?:for|of|about)(?: the)? $", re.I)
_HOLDS_UNTIL = re.compile(r"\b(?:until|till|through)(?: the)?(?: end of)? $", re.I)
_HOLDS_AFTER = re.compile(
    r" ?까지(?:만|는| ?(?:유효|유지|적용|중[단지]|보류|폐쇄|휴[관무업강]|(?:문을? )?닫"
    r"|(?:\S+ ){0,2}(?:않|없|불가|금지)))"
)

_N = [_COUNT.replace("<n>", f"<n{at}>") for at in range(4)]
_SPAN = re.compile(
    rf"\b(?:(?P<o>last|this|past) (?:{_N[0]} )?(?P<u>days|week|month|year|night|morning)(?:s|end)?"
    rf"\b|{_N[1]} (?P<u1>day|week|month|year)s? ago|(?:in |(?<=since ))(?P<y1>20\d\d)\b(?![-./]\d)"
    r"|(?:in |during |last |(?<=since |after )|(?<=before )|(?<![\dfhdt] )(?=[a-z]+ 20\d\d))"
    rf"{_MONTH}(?!\.? (?:the )?\d\d?(?!\d)){_YEAR})"
    rf"|{_KO}(?:(?:(?P<y2>\d{{4}})년 ?|(?P<o3>작년|올해) ?)?(?<!\d)(?P<m3>\d\d?)월(?! ?\d)"
    rf"|(?:(?P<y3>20\d\d)|(?P<o2>지?지난|저번|이번|최근|작|올(?=해)) ?{_N[2]}? ?)"
    r"(?P<u2>주일?|달|개월|[년해]|(?<=\d)일)말?(?! ?(?:.요일|\d\d?[월일])|[제석소요장기차문])"
    rf"|(?<![\d월])(?<!월 ){_N[3]} ?(?P<u3>주일?|일|달|개월|년|(?<=[루틀흘])) ?전(?=에|쯤|\b))",
    re.I,
)
# Every turn asks, and reading all the forms would take longer than its search.
_MAY_LOOK_BACK = re.compile(
    r"day|week|month|year|night|morning|20\d\d|\d(?: ?[월일]|/\d|st|nd|rd|th)|[요금]일|오늘|어제"
    rf"|\b(?:{_MONTH_NAMES}|sept|may|mon|tues?|wed|thu(?:rs?)?|fri)\b|그저께|지난|저번|이번|최근"
    r"|금주|작년|올해|[일주달월년루틀흘] ?전"
)
_ONWARD = re.compile(r"\b(?:since|after)(?=  )|(?<= )(?:이후|부터)", re.I)
_UP_TO = re.compile(r"\bbefore(?=  )|(?<= )이?전(?=에|\b)", re.I)

Groups = dict[str, str]


def month_number(name: str) -> int:
    return int(name) if name.isdigit() else [m[:3] for m in MONTHS].index(name[:3].lower()) + 1


def weekday_number(name: str) -> int:
    if name[0] in KOREAN_WEEKDAYS:
        return KOREAN_WEEKDAYS.index(name[0])
    return [day[:3] for day in WEEKDAYS].index(name[:3].lower())


def _slashed(found: Groups, said: date) -> date:
    """The order is certain where only one makes a date, or only one falls on the weekday."""
    days = set()
    for month, day in ((found["a"], found["b"]), (found["b"], found["a"])):
        with suppress(ValueError):
            days.add(_calendar_day(found | {"m": month, "d": day}, said))
    (day_meant,) = (day for day in days if _falls_on(found, day))
    return day_meant


def _falls_on(found: Groups, day: date) -> bool:
    return "w" not in found or weekday_number(found["w"]) == day.weekday()


def _calendar_day(found: Groups, said: date) -> date:
    month = month_number(found["m"])
    if found.get("y"):
        return date(int(("20" + found["y"])[-4:]), month, int(found["d"]))
    if found.get("o"):
        return date(said.year + {"내년": 1, "작년": -1}.get(found["o"], 0), month, int(found["d"]))
    # Plans look further ahead than talk looks back.
    year = said.year + ((month, int(found["d"])) < (said.month, said.day))
    ahead = date(year, month, int(found["d"]))
    return ahead if (ahead - said).days <= 270 else ahead.replace(year=year - 1)


def _weekday(found: Groups, said: date) -> date:
    wanted, which = weekday_number(found["w"]), found.get("o", "")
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
    last = _in_month(said, _OFFSETS.get(found["o"], 0) if "o" in found else day < said.day)
    return last.replace(day=day) if "d" in found else last


def _later(found: Groups, said: date) -> date:
    count = _COUNTS.get(found.get("n", "a")) or int(found["n"])
    count *= -1 if found.get("s", found.get("next")) in ("before", "전", "전날") else 1
    unit = found.get("u", "day")
    if unit in ("month", "달", "개월"):
        return _in_month(said, count, said.day)
    return said + timedelta(count * (7 if unit in ("week", "주", "주일") else 1))


def _near(found: Groups, said: date) -> date:
    return said + timedelta(_NEAR[found["n"]])


def _hour(found: Groups, said: date) -> date:
    """Today, unless that hour is known to be over."""
    half = {"a": 0, "오전": 0, "p": 12, "오후": 12}.get(found.get("p", ""))
    hour = int(found.get("t", 24)) if half is None else int(found["h"]) % 12 + half
    return said + timedelta(isinstance(said, datetime) and hour < said.hour)


# Where two overlap, the earlier one wins.
_FORMS: list[tuple[str, Kind, Callable[[Groups, date], date]]] = [
    (
        r"(?<![\w./-])(?P<y>\d{4})([-./]) ?(?P<m>\d\d?)\2 ?(?P<d>\d\d?)(?!\d)"
        r"(?:\.(?= ?[(까]))?",
        "full",
        _calendar_day,
    ),
    (
        r"(?:(?P<y>\d{4})년 ?|(?P<o>내년|올해|작년) ?)?(?<!\d)(?P<m>\d\d?)월 ?(?P<d>\d\d?)일",
        "yearless",
        _calendar_day,
    ),
    (
        rf"\b(?:{_WEEKDAY},? )?{_MONTH}\.? (?:the )?(?P<d>\d\d?)(?:st|nd|rd|th)?\b"
        rf"(?![.:]\d){_YEAR}",
        "yearless",
        _calendar_day,
    ),
    (
        rf"\b(?:{_WEEKDAY},? )?(?:the )?(?<![.:])(?P<d>\d\d?)(?:st|nd|rd|th)? (?:of )?"
        rf"{_MONTH}{_YEAR}",
        "yearless",
        _calendar_day,
    ),
    # Korean puts the month first.
    (
        r"(?<![\d/])(?P<m>1[0-2]|0?\d)/(?P<d>\d\d?)"
        rf"(?= ?(?:까지|\([{KOREAN_WEEKDAYS}]|[{KOREAN_WEEKDAYS}]요일|오[전후]))",
        "yearless",
        _calendar_day,
    ),
    (rf"\b{_WEEKDAY},? \(?{_SLASHED}\)?", "yearless", _slashed),
    (rf"(?=[\d/]+ \(){_SLASHED} \({_WEEKDAY}\)", "yearless", _slashed),
    (
        rf"(?:(?<=by |on |is |to )|(?<=due )|(?<=until )|(?<=before )|(?<=line: )|(?=\d+/\d+/20)"
        rf"|(?=[\d/]+까지))(?!24/7){_SLASHED}",
        "yearless",
        _slashed,
    ),
    (rf"\b{_WEEKDAY},? (?:the )?(?P<d>\d\d?)(?:st|nd|rd|th)\b", "yearless", _month_day),
    (rf"\b{_WEEKDAY},? (?:of )?(?P<o>next|this) week\b", "relative", _weekday),
    (
        rf"(?<!the )\b(?P<o>next|this coming|this|coming|last) (?:week,? (?:on )?)?{_WEEKDAY}",
        "relative",
        _weekday,
    ),
    (rf"{_KO}{_KO_WHICH} ?(?:주 ?)?{_KO_DAY}(?:요일|욜)", "relative", _weekday),
    (rf"{_KO}(?P<o>오는) {_KO_DAY}요일", "relative", _weekday),
    (rf"{_KO}{_KO_WHICH} ?달 ?(?P<d>\d\d?)일", "relative", _month_day),
    (rf"\b{_WEEKDAY}", "weekday", _weekday),
    (rf"{_KO_DAY}(?:(?:요일|욜)(?!마다)|(?<=\(.)(?=\)))", "weekday", _weekday),
    (
        r"\b(?P<n>the day (?:after tomorrow|before yesterday)"
        r"|today|tonight|tomorrow|tmrw|yesterday)\b",
        "relative",
        _near,
    ),
    (r"(?<=by )(?:the )?(?P<n>eod|end of (?:the )?day)\b(?! to)", "relative", _near),
    (rf"{_KO}(?P<n>내일 ?모레|오늘(?!날)|금일|내일|명일|모레|글피|어제|그저께)", "relative", _near),
    (
        rf"\b(?:(?:in|within) (?!the)|(?=\w+ \w+ from now)){_COUNT} (?P<u>day|week|month)s?\b"
        r"(?: from now|(?! from| after| before| of| and a))",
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
        r"(?:(?<=by |on |to )|(?<=due )|(?<=before )|(?<=until ))the (?P<d>\d\d?)(?:st|nd|rd|th)\b"
        r"(?! (?!and\b|but\b|for\b|pls\b)[a-z]{3})",
        "relative",
        _month_day,
    ),
    (
        rf"(?<![\d.])(?P<d>\d\d?)일(?= ?(?:까지|오[전후]|\(?[{KOREAN_WEEKDAYS}](?:요일|\)))"
        r"|(?<=\(\d\d일)\))",
        "period",
        _month_day,
    ),
    (rf"(?:(?<=by )|(?<=before )){_CLOCK}(?= ?(?:[.,;!?)]|please|sharp|$))", "clock", _hour),
    (r"(?:(?P<p>오[전후]) ?)?(?<!\d)(?P<h>\d\d?)시(?: ?반| ?\d+분)?(?=까지)", "clock", _hour),
]
_COMPILED = [(re.compile(pattern, re.IGNORECASE), kind, day) for pattern, kind, day in _FORMS]


def find(text: str, said: date) -> list[Mention]:
    """The days that `text` names, in order. What recurs ("every Friday") is not a day."""
    return [m for m in _phrases(text, said) if m.day != _UNKNOWN and m.kind != "clock"]


def meant(text: str, said: date) -> list[Mention]:
    """Those that are a whole phrase, and not set aside as in "Friday, not Wednesday"."""
    return [m for m in _standing(text, said) if _is_whole(text, m)]


def limits(text: str, said: date) -> list[Mention]:
    """What `text` marks as a limit, with "by" or 까지, even if its day is not certain."""
    if not _DUE_WORD.search(text):  # it is asked of every message of a session
        return []
    return [m for m in _standing(text, said) if _with_limit(text, m) != m]


def due(text: str, said: date) -> Mention | None:
    """The one day that is marked as a limit. Its span includes the word that marks it."""
    marked = limits(text, said)
    return _with_limit(text, marked[0]) if _is_one_day(text, marked) else None


def deadline(text: str, said: date) -> date | None:
    """When a task is due: the day marked as a limit, else the only one named, if not past.

    With a `datetime` for `said`, "by 9am" in the evening is the next morning.
    """
    named = _standing(text, said)
    found = limits(text, said) or [
        m for m in named if m.day >= _day(said) or m.day == _UNKNOWN if not _is_a_topic(text, m)
    ]
    # Another day straight after it may be a correction: "by Tuesday, no, Wednesday".
    gaps = ((m, text[found[-1].end : m.start]) for m in named if found)
    found += [m for m, gap in gaps if re.fullmatch(r"[,.…]+ (?:\w+,? ){1,2}", gap)]
    return found[0].day if _is_one_day(text, found) else None


def until(text: str, said: date) -> date | None:
    """The last day on which what `text` says holds: "until March 31", 3월 31일까지만."""
    ends = [
        m
        for m in _standing(text, said)
        if _before(_HOLDS_UNTIL, text, m) or _HOLDS_AFTER.match(text, m.end)
    ]
    return ends[0].day if _is_one_day(text, ends) and ends[0].kind != "clock" else None


def keeping_end(fields: Mapping[str, str], wording: str, said: str) -> dict[str, str]:
    """A reworded memory keeps its last day only if the new words still name it."""
    kept = dict(fields)
    end = kept.pop("valid_until", "")
    with suppress(ValueError):
        if str(until(wording, date.fromisoformat(said or end))) == end:
            kept["valid_until"] = end
    return kept


def looked_back(text: str, today: date) -> tuple[str, str, str] | None:
    """The first and last day of the past time that a question names, and its other words."""
    if not _MAY_LOOK_BACK.search(text.lower()):
        return None
    spans = []
    for match in _SPAN.finditer(text):
        with suppress(ValueError, KeyError, OverflowError):
            found = {name.rstrip("0123"): value for name, value in _groups(match).items()}
            spans.append(_span(found, today))
        text = text.replace(match[0], " ")
    for mention in reversed(find(text, today)):
        day = mention.day
        with suppress(ValueError):
            if mention.kind == "yearless":
                day = day.replace(today.year - (day.replace(today.year) > today))
        if mention.kind == "weekday":  # in the week that is named beside it, or else the latest
            end = spans.pop()[1] if spans and (spans[-1][1] - spans[-1][0]).days == 6 else today
            day = end - timedelta((end - day).days % 7)
        spans.append((day, day))
        text = f"{text[: mention.start]} {text[mention.end :]}"
    if not (spans := [span for span in spans if span[0] <= today]):
        return None
    first, last = min(spans)[0], max(end for _, end in spans)
    if not spans[1:] and _ONWARD.search(text):
        last = today
    elif not spans[1:] and _UP_TO.search(text):
        first, last = date.min, date.fromordinal(max(1, first.toordinal() - 1))
    return str(first), str(last), _UP_TO.sub(" ", _ONWARD.sub(" ", re.sub(" ['’]s", " ", text)))


def _span(found: Groups, today: date) -> tuple[date, date]:
    which, unit, now = found.get("o", ""), found.get("u", "month" if "m" in found else ""), today
    back = {"last": 1, "past": 1, "지난": 1, "저번": 1, "작": 1, "지지난": 2}.get(which, 0)
    if "n" in found:
        back = _COUNTS.get(found["n"]) or int(found["n"])
    if "m" in found or "y" in found:
        month = month_number(found.get("m", "1"))
        year = today.year - (which == "작년" if which else month > today.month)
        today, unit = date(int(found.get("y", year)), month, 1), unit or "year"
    if unit in ("week", "주", "주일"):
        first = today - timedelta(today.weekday() + 7 * back)
        last = first + timedelta(6)
    elif unit in ("year", "년", "해"):
        first, last = date(today.year - back, 1, 1), date(today.year - back, 12, 31)
    elif unit in ("month", "달", "개월"):
        first, last = _in_month(today, -back, 1), _in_month(today, -back)
    else:
        first = last = today - timedelta(back)
    return first, now if which in ("past", "최근") or (which and "n" in found) else last


def _phrases(text: str, said: date) -> list[Mention]:
    found: list[Mention] = []
    for mention in sorted(_words(text, said), key=lambda mention: mention.start):
        last = found[-1] if found else None
        if last and mention.start < last.end:
            continue
        if last and re.fullmatch(r",? ?\(?|,? (?:of|on|the) ", text[last.end : mention.start]):
            end = mention.end + ("(" in text[last.end : mention.start])
            mention = replace(_joined(found.pop(), mention), start=last.start, end=end)
        found.append(_shifted(text, mention, found[-1].end if found else 0))
    # An hour gives the day only in a sentence that names no other.
    days = [m for m in found if m.kind != "clock"]
    return [m for m in found if m.kind != "clock" or not any(_is_near(text, m, d) for d in days)]


def _words(text: str, said: date) -> Iterator[Mention]:
    taken = bytearray(len(text))
    for pattern, kind, day_of in _COMPILED:
        for match in pattern.finditer(text):
            start, end = match.span()
            if any(taken[start:end]):
                continue
            taken[start:end] = b"\1" * (end - start)
            found = _groups(match)
            try:
                day = _day(day_of(found, said if kind == "clock" else _day(said)))
                is_sure = _falls_on(found, day)
            except (ValueError, KeyError, OverflowError):  # 30 February, or a look-alike letter
                is_sure = False
            if not is_sure or _RECURRING.search(text, max(0, start - 15), start):
                day = _UNKNOWN
            yield Mention(start, end, day, "full" if "y" in found else kind)


def _joined(one: Mention, other: Mention) -> Mention:
    """Side by side they name one day, "4/3(금)", and must agree."""
    vague, exact = sorted((one, other), key=lambda m: (m.kind != "clock", m.kind != "weekday"))
    same_weekday = vague.kind == "weekday" and vague.day.weekday() == exact.day.weekday()
    agree = vague.kind == "clock" or vague.day == exact.day or same_weekday
    return exact if agree else replace(exact, day=_UNKNOWN)


def _shifted(text: str, mention: Mention, since: int) -> Mention:
    """With what counts from it: "a week from Tuesday", 금요일 이틀 전."""
    shift = _SHIFT_BEFORE.search(text, max(since, mention.start - 40), mention.start)
    if not (shift := shift or _SHIFT_AFTER.match(text, mention.end)) or mention.day == _UNKNOWN:
        return mention
    try:
        day = _later(_groups(shift), mention.day)
    except (ValueError, OverflowError):
        day = _UNKNOWN
    # "The week after Friday" is no one day.
    is_vague = mention.kind == "period" or re.match(r"(?i)the (?!day)", shift[0])
    start, end = min(mention.start, shift.start()), max(mention.end, shift.end())
    return Mention(start, end, _UNKNOWN if is_vague else day, "relative")


def _standing(text: str, said: date) -> list[Mention]:
    return [
        m
        for m in _phrases(text, said)
        if not (_before(_ASIDE_BEFORE, text, m) or _ASIDE_AFTER.match(text, m.end))
    ]


def _is_whole(text: str, mention: Mention) -> bool:
    is_part = _before(_PART_BEFORE, text, mention) or _PART_AFTER.match(text, mention.end)
    # "(금)" only confirms the date before it, and an hour may be that of a day which was not read.
    is_unread = (mention.kind == "clock" and text.endswith(("일 ", "날 "), 0, mention.start)) or (
        mention.kind == "weekday"
        and (mention.end - mention.start == 1 or _UNREAD.match(text, mention.end))
    )
    return mention.day != _UNKNOWN and not (is_part or is_unread)


def _is_a_topic(text: str, mention: Mention) -> bool:
    """As in "slides for Friday" and "the March 20 run"."""
    is_a_label = text.endswith("the ", 0, mention.start) and re.match(r" \w", text[mention.end :])
    return bool(is_a_label or _before(_ABOUT, text, mention))


def _is_one_day(text: str, found: list[Mention]) -> bool:
    return len({m.day for m in found}) == 1 and all(_is_whole(text, m) for m in found)


def _with_limit(text: str, mention: Mention) -> Mention:
    before, after = _before(_DUE_BEFORE, text, mention), _DUE_AFTER.match(text, mention.end)
    start, end = before.start() if before else mention.start, after.end() if after else mention.end
    return replace(mention, start=start, end=end)


def _is_near(text: str, one: Mention, other: Mention) -> bool:
    return not re.search(r"[.!?]\s|\n", text[min(one.end, other.end) : max(one.start, other.start)])


def _before(pattern: re.Pattern[str], text: str, mention: Mention) -> re.Match[str] | None:
    return pattern.search(text, max(0, mention.start - 40), mention.start)


def _groups(match: re.Match[str]) -> Groups:
    return {name: value.casefold() for name, value in match.groupdict().items() if value}


def _day(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment
