"""Whether two short entries say the same, or the opposite, and how they join."""

import re
from functools import lru_cache
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

from hegi_memory.language.patterns import vocabulary
from hegi_memory.language.sentences import sentences
from hegi_memory.util.text import comparable

T = TypeVar("T")

_WORD = re.compile(r"[가-힣]+|[^\W_가-힣]+(?:[-_./+#][^\W_가-힣]+)*[+#]*")
_EMPTY = vocabulary("""a an the and or but so to of in on at for with by as is are am be it its
    this that these those i me my we our us you your user user's s m d re ve ll do does please
    always ever from now going forward future next time again use uses using used prefer prefers
    like likes want wants should must need needs have has all any every here actually just only
    keep make sure remember when whenever there will would can go back switch switched anymore
    앞으로 앞으로는 항상 늘 꼭 반드시 절대 절대로 이제 이제부터 이제부터는 다음부터 다음부터는
    나는 난 저는 내 제 우리 좀 해 해줘 줘 주세요 하세요 써 써줘 쓰세요 쓰지 하지 사용 그냥 다시
    은 는 이 가 을 를 로 으로 에 에서 이야 야
    всегда пожалуйста я мне меня мы нас у ты в на и с по для это теперь впредь используй больше""")
_KOREAN_ENDING = re.compile(
    "(?<=.)(?:에서는|으로는|해주세요|하세요|합니다|입니다|에서|에는|으로|이야|해줘|하지|해요|한다"
    "|[은는이가을를의에로와과도만해야지줘])$"
)
_RUSSIAN_ENDING = re.compile("(?<=...)(?:[аяеи]?йте|[ая]ть|ами|ями|[аяеиоы][йхмюе]|[аяеиоыуюь])$")
_ENGLISH_ENDING = re.compile("(?<=...)(?:ations?|ing|ed|(?<!s)es?|(?<!s)s|er|ly)$")
_CLAUSE = re.compile(r"[,;:.!]\s|\s[-–—]\s|\s(?:but|а)\s")
# In "uv instead of pip in this repo", the repo is not ruled out.
_ALTERNATIVE = re.compile(r"((?:instead of|rather than|, not) .+?)(?= (?:in|for|on|when|with) )")
# What follows is ruled out; in Korean, what comes before.
_DENIES = re.compile(
    r"\b(?:instead of|rather than|over(?! \d)|not|never|no longer|no more|no|without|avoids?|stop"
    r"|quit|hates?|dislikes?|(?:do|does|ca|wo|is|are|should|must)n't|cannot"
    r"|вместо|не|никогда|нельзя|хватит|перестань|без)\b"
)
_DENIED_BEFORE = re.compile(r"(\S+?) ?(?:말고|대신에?|아니라|보다는?)(?= )")
_DENIED_WHOLE = re.compile(
    r"(?<=지) ?(?:마|말아|말 것|않)\S*|안 ?(?:돼|됩|된)\S*|금지\S*|싫\S*|그만\S*"
)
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
    "monday tuesday wednesday thursday friday saturday sunday "
    "월요일 화요일 수요일 목요일 금요일 토요일 일요일",
)
_ONE_VALUE = re.compile(
    r"(call me|address me as|my (?:name|time ?zone|editor|shell) is|i live in|называй меня"
    r"|меня зовут|[내제] (?:이름|시간대)[은는])|(?:라고 (불러))"
)
_ADDS = re.compile(
    r"\b(?:too|as well)\W*$|\w (?:also|тоже|также) |(?<![가-힣])(?:또한|추가로) ", re.IGNORECASE
)
_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+")
_SYNONYMS = dict.fromkeys(("reply", "repli", "respond", "respons"), "answ") | {"답변": "답"}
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
    stems = words(text)
    settings = {_CHOICE_OF[stem][0] for stem in stems if stem in _CHOICE_OF}
    return {*stems, *settings, _setting(text) or comparable(text)}


@lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    """The stems of the words that carry its meaning."""
    return frozenset(filter(None, map(_stem, _WORD.findall(text.casefold()))))


def says_the_same(text: str, other: str) -> bool:
    """Whether `text` says all that `other` does, and at most a little more."""
    ours, theirs = _stance(text), _stance(other)
    if ours.plain == theirs.plain:
        return True
    size = len(theirs.wanted) + len(theirs.denied)
    return (
        theirs.wanted <= ours.wanted
        and theirs.denied <= ours.denied
        and 2 * size >= len(ours.wanted) + len(ours.denied) > 0
        and _order(text, other) == _order(other, text)
    )


def reverses(new: str, old: str) -> bool:
    """Whether following `new` means no longer following `old`."""
    if says_the_same(old, new) or says_the_same(new, old):
        return False
    if _ADDS.search(new):
        return False
    if _setting(new) and _setting(new) == _setting(old):
        return True
    ours, theirs = _stance(new), _stance(old)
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
    if reverses(long, short):
        return ""
    ours, theirs = long.rstrip(".").split(), short.rstrip(".").split()
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))))
    if shared == len(theirs) and says_the_same(long, short):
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
def _stem(word: str) -> str:
    if word in _EMPTY:
        return ""
    if word.isascii():
        stem = _ENGLISH_ENDING.sub("", word) if word.isalpha() else word
        stem = _ENGLISH_ENDING.sub("", stem) if stem.endswith("er") else stem
    else:
        stem = (_KOREAN_ENDING if word >= "가" else _RUSSIAN_ENDING).sub("", word)
    return "" if stem in _EMPTY else _SYNONYMS.get(stem, stem)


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


def _order(text: str, other: str) -> list[str]:
    """Where order is the meaning ("A before B"), the shared words as `text` has them."""
    if not re.search(r"\b(?:before|after|then|than|to)\b|전에|후에|перед|после", text):
        return []
    shared = words(other)
    return [stem for word in _WORD.findall(text.casefold()) if (stem := _stem(word)) in shared]


@lru_cache(maxsize=20_000)
def _setting(text: str) -> str:
    """The words that give a value to something that has only one, such as the operator's name."""
    found = None if _stance(text).denied else _ONE_VALUE.search(text.casefold())
    return found[found.lastindex or 0] if found else ""


def _rules_out(one: _Stance, other: _Stance) -> bool:
    clash = one.denied & other.wanted - one.wanted
    rest = other.wanted - one.denied - one.wanted
    if not clash:
        return False
    if clash == one.denied:
        return len(rest) <= 1 and not rest & _PRESENT
    # "Never push on Fridays" narrows "push to main"; it does not reverse it.
    return not rest and len(one.denied - clash) <= 1 and bool(one.wanted)


def _are_rivals(one: str, other: str) -> bool:
    if one[0].isdigit() and other[0].isdigit():
        return True
    ours, theirs = _CHOICE_OF.get(one), _CHOICE_OF.get(other)
    return bool(ours and theirs and ours[0] == theirs[0] and ours[1] != theirs[1])


# "Never use Docker" leaves it true that Docker is there.
_PRESENT = words("installed available running")
_CHOICE_OF = {
    stem: (setting, value)
    for setting, values in enumerate(_CHOICES)
    for value, names in enumerate(values.split("|") if "|" in values else values.split())
    for stem in words(names)
}
