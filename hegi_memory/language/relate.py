"""Whether two short texts say the same or the opposite, as far as their words show."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import Generic, Literal, NamedTuple, TypeVar

from hegi_memory.language.dates import KOREAN_WEEKDAYS, WEEKDAYS
from hegi_memory.language.patterns import vocabulary
from hegi_memory.language.sentences import sentences
from hegi_memory.language.terms import STOP, fold, stems
from hegi_memory.util.text import comparable

T = TypeVar("T")
Relation = Literal["same", "opposite", "other"]

_ORDERING = vocabulary("before after then than over to from 전 전에 후 후에 перед после")
_ORDERS = frozenset(stems(" ".join(_ORDERING), frozenset()))
# The words of any instruction, beside those of any sentence.
_EMPTY = STOP - vocabulary("before after no not than both some very") | vocabulary(
    """user please always ever now going forward future next time again use uses using used prefer
    prefers like likes want wants must need needs every here actually only keep make sure remember
    whenever go back switch switched anymore currently
    앞으로 앞으로는 항상 늘 꼭 반드시 절대 절대로 이제 이제부터 이제부터는 다음부터 다음부터는
    나는 난 저는 내 제 우리 좀 해 해줘 줘 주세요 하세요 써 써줘 쓰세요 쓰지 하지 사용 그냥 다시
    은 는 이 가 을 를 로 으로 에 에서 이야 야
    всегда пожалуйста я мне меня мы нас у ты в на и с по для это теперь впредь используй больше"""
)
_SYNONYMS = dict.fromkeys(stems("reply respond response"), "answer") | {"답변": "답"}
_POLITE = re.compile("(?<=.)(?:해주세요|하세요|이야|해줘|(?<!분)야|줘)$")
_NOT = (
    r"\b(?:not|never|no longer|no more|no|without|avoids?|stop|quit|hates?|dislikes?|cannot"
    r"|\w+n['’]t|не|никогда|нельзя|хватит|перестань|без)\b"
)
_NOT_IN_KOREAN = r"(?<=지) ?(?:마|말아|말 것|않)\S*|안 ?(?:돼|됩|된)\S*|(?:금지|싫|그만|없)\S*"
_NOT_BEFORE = r"\b[안못]\b"
NEGATION = re.compile(f"{_NOT}|{_NOT_IN_KOREAN}|{_NOT_BEFORE}", re.IGNORECASE)
_VALUE = re.compile(
    rf"(?<![\w./-])v?\d+(?:[.:,-]\d+)*|\b(?:{'|'.join(WEEKDAYS)})s?\b"
    rf"|[{KOREAN_WEEKDAYS}]요일|\b(?:enabled|disabled|true|false)\b",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"[,;:.!]\s|\s[-–—]\s|\s(?:but|а)\s")
# In "uv instead of pip in this repo", the repo is not ruled out.
_ALTERNATIVE = re.compile(r"((?:instead of|rather than|, not) .+?)(?= (?:in|for|on|when|with) )")
_DENIES = re.compile(rf"\b(?:instead of|rather than|over(?! \d)|вместо)\b|{_NOT}")
_DENIED_WHOLE = re.compile(f"{_NOT_IN_KOREAN}|{_NOT_BEFORE}.*")
_DENIED_BEFORE = re.compile(r"(\S+?) ?(?:말고|대신에?|아니라|보다는?)(?= )")
# Values of one setting: to choose one is to give up the others.
_CHOICES = (
    "tabs spaces 탭 스페이스 공백 табы пробелы",
    "english korean russian german french spanish japanese chinese 영어 한국어 한글 일본어 "
    "русском английском по-русски по-английски",
    "short brief concise terse 짧게 간결하게 коротко кратко|long detailed verbose 길게 자세히 "
    "자세하게 подробно",
    "metric imperial",
    "celsius fahrenheit",
    "british american",
    "formal 존댓말|informal casual 반말",
    "dark light",
    "npm pnpm yarn bun",
    "pip uv poetry conda pipenv",
    "apa mla chicago ieee harvard",
    " ".join([*WEEKDAYS, *(f"{day}요일" for day in KOREAN_WEEKDAYS)]),
)
_ONE_VALUE = re.compile(
    r"(call me|address me as|my (?:name|time ?zone|editor|shell) is|i live in|называй меня"
    r"|^.{0,80}\b(?:default|preferred|main|primary)\b.{0,40} is(?= \S+(?: \S+)?$)"
    r"|меня зовут|[내제] (?:이름|시간대)[은는])|(?:라고 (불러))"
)
# A rule for one place gives up none for another, and none for everywhere.
_PLACE = re.compile(r"In (?!(?:the )?future|general|fact)([^,:]{1,40})[,:]|(\S+(?: \S+)?)에서는 ")
_ADDS = re.compile(
    r"\b(?:too|as well)\W*$|\w (?:also|тоже|также) |(?<![가-힣])(?:또한|추가로) ", re.IGNORECASE
)
_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+")
_PREPOSITIONS = vocabulary("as at by for from in on to with without after before")
_POINTS_BACK = re.compile(
    r"\b(?:its?|he|she|they|his|her|him|them|their|this|that|these|those|there|then"
    r"|그|그것\w*|그녀\w*|그[는의가]|거기\w*|해당|он|она|они|его|её|их|это|там)\b",
    re.IGNORECASE,
)
_DAY = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_PASSING = re.compile(
    r"\b(?:currently|for now|this week|temporar|in progress|todo)|임시|진행 중", re.I
)


class _Stance(NamedTuple):
    wanted: frozenset[str]
    denied: frozenset[str]
    plain: str


class Neighbours(Generic[T]):
    """Finds the few items whose text could repeat or reverse another, without trying them all."""

    def __init__(self) -> None:
        self._items: list[T] = []
        self._holding: dict[object, list[int]] = {}

    def add(self, text: str, item: T) -> None:
        for sign in _signs(text):
            self._holding.setdefault(sign, []).append(len(self._items))
        self._items.append(item)

    def of(self, text: str) -> list[T]:
        """In the order in which they were added."""
        places = {place for sign in _signs(text) for place in self._holding.get(sign, ())}
        return [self._items[place] for place in sorted(places)]


def _signs(text: str) -> set[object]:
    held = words(text)
    settings = {_CHOICE_OF[stem][0] for stem in held if stem in _CHOICE_OF}
    return {*held, *settings, _setting(text) or comparable(text)}


@lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    """The stems of the words that carry its meaning."""
    return frozenset(_in_order(text, _EMPTY))


def relate(one: str, other: str) -> Relation:
    """`same`: `one` says all that `other` does. `opposite`: following it gives `other` up."""
    if between := _exchanged(one, other):
        return "opposite" if between & _ORDERS else "other"
    if _covers(one, other):
        return "same"
    return "opposite" if not _covers(other, one) and _reverses(one, other) else "other"


def may_repeat(claim: str, entry: str) -> bool:
    """Whether nothing in their words speaks against calling `claim` a repeat of `entry`."""
    is_alike = bool(NEGATION.search(claim)) == bool(NEGATION.search(entry))
    return is_alike and numbers(claim) <= numbers(entry) and relate(claim, entry) != "opposite"


def numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:[.,:]\d+)*", fold(text)))


@lru_cache(maxsize=4096)
def frame(text: str) -> frozenset[str]:
    """What a statement is about, apart from its values and whether it is denied."""
    return words(_VALUE.sub(" ", NEGATION.sub(" ", text)))


def _covers(text: str, other: str) -> bool:
    """Whether `text` says all that `other` does, and at most a little more."""
    ours, theirs = _stance(text), _stance(other)
    if ours.plain == theirs.plain:
        return True
    size = len(theirs.wanted) + len(theirs.denied)
    return (
        theirs.wanted <= ours.wanted
        and theirs.denied <= ours.denied
        and 2 * size >= len(ours.wanted) + len(ours.denied) > 0
    )


def _reverses(new: str, old: str) -> bool:
    if _ADDS.search(new):
        return False
    if (place := _PLACE.match(new)) and not words(place[1] or place[2]) <= words(old):
        return False
    if _setting(new) and _setting(new) == _setting(old):
        return True
    ours, theirs = _stance(new), _stance(old)
    now, then = ({v.lower().rstrip("s") for v in _VALUE.findall(text)} for text in (new, old))
    if len(frame(new)) >= 2 and frame(new) == frame(old) and now != then:
        # Two values that differ are two subjects: "GPU 0 has 24 GB", "GPU 1 has 48 GB".
        return not (ours.denied or theirs.denied) and len(now - then) == len(then - now) == 1
    if _rules_out(ours, theirs) or _rules_out(theirs, ours):
        return True
    added, gone = ours.wanted - theirs.wanted, theirs.wanted - ours.wanted
    rivals = {(a, b) for a in added for b in gone if _are_rivals(a, b)}
    values = {word for pair in rivals for word in pair}
    if (added - values) & words(" ".join(_NAME.findall(new))):  # "staging Redis" is not "staging"
        return False
    # Another word on each side is another subject: tabs in Go, spaces in Python.
    has_subject = bool(ours.wanted & theirs.wanted) or not (added | gone) - values
    return bool(rivals) and has_subject and not (added - values and gone - values)


def joined(long: str, short: str) -> str:
    """One entry that says all that two overlapping ones do; empty if there is no sure way.

    Only an entry's opening is ever dropped. Later words lean on what stands before them: two
    entries that end "Its port is 5432." say two things.
    """
    if len(sentences(long)) > 1 or len(sentences(short)) > 1:
        return _continued(long, short) or _continued(short, long)
    if relate(long, short) == "opposite":
        return ""
    ours, theirs = long.rstrip(".").split(), short.rstrip(".").split()
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))))
    if shared == len(theirs) and relate(long, short) == "same":
        return long
    if shared < 3 or not shared < len(theirs) <= 2 * shared or shared == len(ours):
        return ""
    # What is added must read as a second item: one word for another, or a phrase for a phrase.
    is_one_word = len(ours) == len(theirs) == shared + 1
    start = shared - (theirs[shared - 1] in _PREPOSITIONS)
    if is_one_word or {ours[start], theirs[start]} <= _PREPOSITIONS:
        return f"{long.rstrip('.')}; {' '.join(theirs[start:])}."
    return ""


def _continued(first: str, second: str) -> str:
    """`first`, and then what `second` adds after an opening that `first` has too."""
    held, parts = list(map(comparable, sentences(first))), sentences(second)
    opening = [*takewhile(held.__contains__, map(comparable, parts))]
    rest = " ".join(parts[len(opening) :])
    if not opening or not any(held[at : at + len(opening)] == opening for at in range(len(held))):
        return ""
    if not rest:
        return first
    follows_on = held[-1] == opening[-1] or not _POINTS_BACK.search(rest)
    if "\n" in first + second or not follows_on:
        return ""
    return f"{first if first[-1] in '.!?' else f'{first}.'} {rest}"


def is_stale(text: str, today: str) -> bool:
    """Whether it is about days that have passed, or says that it will not last."""
    days = _DAY.findall(text)
    return max(days) < today if days else bool(_PASSING.search(text))


@lru_cache(maxsize=20_000)
def _stance(text: str) -> _Stance:
    wanted, denied = [], []
    for clause in _CLAUSE.split(_ALTERNATIVE.sub(r"\1,", text.casefold().replace("’", "'"))):
        denied += _DENIED_BEFORE.findall(clause)
        before, *after = _DENIES.split(_DENIED_BEFORE.sub("", clause))
        *refused, before = _DENIED_WHOLE.split(before)
        wanted.append(before)
        denied += [*after, *refused]
    return _Stance(words(" ".join(wanted)), words(" ".join(denied)), comparable(text))


@lru_cache(maxsize=20_000)
def _setting(text: str) -> str:
    """The words that give a value to something that has only one, such as the operator's name."""
    found = None if _stance(text).denied else _ONE_VALUE.search(text.casefold())
    return found[found.lastindex or 0] if found else ""


def _in_order(text: str, skip: frozenset[str]) -> list[str]:
    plain = (stem if stem.isascii() else _POLITE.sub("", stem) for stem in stems(text, skip))
    return [_SYNONYMS.get(stem, stem) for stem in plain if stem not in skip]


def _exchanged(one: str, other: str) -> set[str]:
    """What stands between two words that have changed places: "Kim reports to Lee"."""
    if words(one) != words(other):
        return set()
    ours, theirs = (_in_order(text, _EMPTY - _ORDERING) for text in (one, other))
    apart = [at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b]
    is_reordered = apart and sorted(ours) == sorted(theirs)
    if not is_reordered or not (len(apart) == 2 or _ORDERS.intersection(ours)):
        return set()
    return set(ours[apart[0] + 1 : apart[-1]])


def _are_rivals(one: str, other: str) -> bool:
    if one[0].isdigit() and other[0].isdigit():
        return True
    ours, theirs = _CHOICE_OF.get(one), _CHOICE_OF.get(other)
    return bool(ours and theirs and ours[0] == theirs[0] and ours[1] != theirs[1])


def _rules_out(one: _Stance, other: _Stance) -> bool:
    clash = one.denied & other.wanted - one.wanted
    rest = other.wanted - one.denied - one.wanted
    if not clash:
        return False
    if clash == one.denied:
        return len(rest) <= 1 and not rest & _PRESENT
    # "Never push on Fridays" narrows "push to main"; it does not reverse it.
    return not rest and len(one.denied - clash) <= 1 and bool(one.wanted)


# "Never use Docker" leaves it true that Docker is there.
_PRESENT = words("installed available running")
_CHOICE_OF = {
    stem: (setting, value)
    for setting, values in enumerate(_CHOICES)
    for value, names in enumerate(values.split("|") if "|" in values else values.split())
    for stem in words(names)
}
