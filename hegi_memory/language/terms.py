"""Text as search terms: English stems, pairs of CJK characters, and identifiers kept whole."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import snowballstemmer


def _words(text: str) -> list[str]:
    return text.split()


STOP = frozenset(
    _words("""a about after all also am an and any are as at be been before being both but by ca
    can could did do does doing for from had has have having he her hers him his how i if in into
    is it its just me my no nor not of on or our ours shall she should so some such than that the
    their theirs them then there these they this those to too us very was we were what when where
    which while who whom whose why will with wo would you your yours""")
)

# Words that frame a question or a decision, and say little of its topic. In a store of three
# memories no count can show that.
LIGHT = """agree agreed always decide decided decision each every get give go kind let like likely
    long make many mention much must need never now often ok okay only please say sort take tell
    thank thing type use way yes hello hi
    actually anyone cool even fine guess help lot good great hey know look maybe nice really remind
    right see something rather since sorry sure think try want well yeah
    결정 합의 사용 앞으로 우리 오늘 모든 모두 항상 언제 어디 어떻게 무엇 뭐 누구 누가 것 수 때
    그냥 그런데 그렇게 그리고 너무 다른 바로 요즘 이렇게 이번 정말 지금 혹시 것은 것을 것이"""

# Words of every trade, or with many senses. Two texts that share one may be about anything.
_EVERYDAY = """able add again already another answer ask back bad base best better big bit book call
    case change check clear close come common control copy create current cut data date day
    different done down early easy end enough error even ever everything example fact far feel few
    file find first fix follow form free full game group hand happen hard high hold home hour idea
    info information issue item job keep last late later lead learn least leave less level life line
    link list little live load log low main manage may mean message might minute miss model month
    more most move name new next note number off old one open option order other out over own page
    part pass people person pick place plan play point possible post problem process program project
    put question quick read ready real reason remove report result run same save second send server
    service set share short show side simple small someone soon start state stay step still stop
    stuff support system talk task team test text three through time today tomorrow tool top turn
    two until up update user value version wait week without word work write wrong year
    가능 결과 계획 관련 내용 내일 다음 데이터 만들 모델 문제 방법 보내 부분 사람 생각 시간 시작
    시스템 알려 연결 이름 이상 작성 작업 정도 정리 정보 주세요 준비 진행 질문 처음 추천 테스트 파일
    필요 하나 확인"""

_CHATTER = STOP | frozenset(
    _words("""one ones may might must up out over yes really here now let please go going gonna get
    got like kind sort thing things something ok okay yeah well instead actually again still
    그 이 저 것 거 걸 게 건 수 좀 더 잘 다 및 등 제 내 네 안 그것 이것 그거 이거 그걸 이걸 그건 이건
    그게 그렇 이렇 그럼 그냥 그대 우리 저희 제가 내가 일단 다시 대신 말고 까지 하겠 합니 합시 하기
    하는 하고 하죠 하자 해요 해주 했습 했어 할게 할까 주세 있습 있어 입니 됩니 갑시 가죠 가자 가겠
    갑니 가기 가는 것으 걸로 결정 부탁 같습 같아 좋겠 어떨""")
)

# A stemmer's rules cannot join these to their base form, which is given first.
IRREGULAR = {
    form: forms.split("/")[0]
    for forms in _words("""become/became begin/began/begun break/broke/broken bring/brought
    build/built buy/bought catch/caught child/children choose/chose/chosen come/came
    draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed
    feel/felt fight/fought find/found fly/flew/flown foot/feet forget/forgot/forgotten
    freeze/froze/frozen get/got/gotten give/gave/given go/went/gone/goes grow/grew/grown hear/heard
    hide/hid/hidden hold/held keep/kept know/knew/known lead/led learn/learnt lose/lost make/made
    man/men mean/meant meet/met mouse/mice pay/paid ride/rode/ridden run/ran say/said see/saw/seen
    seek/sought sell/sold send/sent shoot/shot show/shown sing/sang/sung sit/sat sleep/slept
    speak/spoke/spoken spend/spent stand/stood swim/swam take/took/taken teach/taught tell/told
    think/thought throw/threw/thrown understand/understood wear/wore/worn win/won woman/women
    write/wrote/written rewrite/rewrote/rewritten rerun/reran redo/redid/redone""")
    for form in forms.split("/")
}

# Korean particles and endings, as they stand at the end of a word.
ENDINGS = _words("""
    은 는 이 가 을 를 의 에 로 와 과 도 만 으로 에서 에게 에는 에도 에서는 으로는 로는 부터
    까지 보다 처럼 마다 이나 이다 였다 이었다 입니다 이에요 예요 다 요 습니다 었다 았다 어요
    아요 었습니다 았습니다 었어요 았어요 는다 기로 지 고 게 한다 했다 하다 합니다 했습니다 하였다
    해요 했어요 하기로 합시다 하자 하는 하고 하여 해서 해야 하지 하게 하면 한 할 해 된다 됐다
    되었다 됩니다 되는 있다 있습니다 있어요 있는 있었다 것이다""")

# How a decision is taken back or altered. Such a claim may repeat only one word of the old one.
CHANGE = re.compile(
    r"\b(?:no longer|no more|any ?more|instead|rather than|from now on|take[sn]? over"
    r"|switch(?:es|ed)?|replace[sd]?|change[sd]?|move[sd]?"
    r"|migrate[sd]?|rename[sd]?|revert(?:s|ed)?|stop(?:s|ped)?|drop(?:s|ped)?|cancel(?:s|l?ed)?"
    r"|abandon(?:s|ed)?|retire[sd]?|postpone[sd]?|reschedule[sd]?|extend(?:s|ed)?|raise[sd]?"
    r"|lower(?:s|ed)?|increase[sd]?|reduce[sd]?)\b"
    r"|더 이상|대신|말고|이제부터|바[꾸꾼꿔꿉꿨]|변경|교체|옮[기긴겨깁겼]|중단|취소|폐지|금지|연기"
    r"|미[루룬뤄]|늘[리린려]|줄[이인여]|낮[추춘춰]|않기로"
)
_OLD = r"(?:(?:the|a|an|our|using|use) )*([^ ,;]+(?: [^ ,;]+){0,2}?)"
_GIVEN_UP = re.compile(
    rf"\b(?:from|replac\w+|swap\w*) {_OLD} (?:over )?(?:to|with|by|for)\b"
    rf"|\b(?:instead of|rather than|no longer us\w+|stop\w* using) {_OLD}"
    r"(?= [a-z]{1,4} |[,;]|\W*$)"
    r"|([^ ,;]+?)(?:에서 (?:\S+ ){0,2}\S+로|[을를] (?:\S+ ){0,2}\S+로 (?=바|교체|변경)"
    r"| ?대신| ?말고)"
)


_CJK = "\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0002fa1f"
# `\w` leaves out combining marks, without which Indic and Thai words fall apart.
_LETTER = f"(?:[^\\W_{_CJK}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0eff])"
_SIGN = r"(?:\+\+(?![a-z])|#(?![a-z0-9]))"
_PIECE = re.compile(f"([{_CJK}]+)|({_LETTER}+(?:[-_./:]{_LETTER}+)*{_SIGN}?)")
_JOINT = re.compile("[-_./:]")
_CLITIC = re.compile(r"(?<=[a-z])['\u2019](?:s|d|m|ll|re|ve)\b|n['\u2019]t\b")
_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")

# "IT", "WHO" and the "A" of "plan A" are names, unless all is shouted. "NOT" is stress.
_ACRONYM = re.compile(r"\b(?:(?!NOT?\b)[A-Z]{2,4}|(?<=\w )A|A(?=[^ -~]))\b", re.ASCII)
_SHOUTED = re.compile(r"\b(?:[A-Z]{1,20}\W{1,3}){3}[A-Z]")
_ENDING = re.compile(f"(?:{'|'.join(ENDINGS)})$")


def fold(text: str) -> str:
    """One spelling for every width, case, accent and Unicode form."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _ACCENT.sub("", apart))


def given_up(claim: str) -> list[str]:
    """The X of a change "from X to Y" or "Y instead of X"."""
    folded = " ".join(fold(claim[:2000]).split())
    found = _GIVEN_UP.findall(folded) if CHANGE.search(folded) else ()
    return [old for old in map("".join, found) if any(of_substance(terms(old)))]


def terms(text: str) -> list[str]:
    """The terms of `text` in order, with repeats. None holds a space or a quote."""
    folded = fold(text)
    is_shouted = text.isupper() and _SHOUTED.search(text)
    stop = STOP if is_shouted else _unless_named(frozenset(_ACRONYM.findall(text)))
    found: list[str] = []
    for run, word in _PIECE.findall(_CLITIC.sub("", folded)):
        found += _of_run(run) if run else _of_word(word, stop)
    # A text of stop words or symbols alone must still find itself.
    return found or [piece.encode("utf-8", "replace").hex() for piece in folded.split()]


@lru_cache(maxsize=256)
def _unless_named(names: frozenset[str]) -> frozenset[str]:
    return STOP - {name.lower() for name in names}


def _of_run(run: str) -> list[str]:
    stem = _ENDING.sub("", run) if len(run) < 30 else run
    # One syllable before an ending may be half of a noun, so the pair stays.
    stem = run[:2] if len(stem) == 1 else stem
    # A character alone finds a word of one: the first in Korean, any where words have no spaces.
    alone = [c for at, c in enumerate(stem) if not at or "\u3400" <= c <= "\u9fff"]
    return [*alone, *(stem[at : at + 2] for at in range(len(stem) - 1))]


@cache
def _light() -> frozenset[str]:
    return frozenset(terms(LIGHT))


def substance(term: str) -> float:
    """How much a term can say about a topic, whatever the store holds."""
    if term in _light():
        return 0.3
    return 0.6 if len(term) == 1 else 1


def of_substance(held: Iterable[str]) -> Iterator[str]:
    """The terms that can name a topic. What a claim is about is usually the first of them."""
    light = _light()
    # A letter alone is a name, such as C or R. A digit or a syllable alone is seldom one.
    return (term for term in held if (len(term) > 1 or "a" <= term <= "z") and term not in light)


@cache
def everyday() -> frozenset[str]:
    return frozenset(terms(_EVERYDAY))


def is_cjk(term: str) -> bool:
    return term[0] >= "\u3005"


@lru_cache(maxsize=20_000)
def _of_word(word: str, stop: frozenset[str]) -> tuple[str, ...]:
    parts = _JOINT.split(word.replace("++", "plusplus").replace("#", "sharp"))
    kept = [_stem(part) for part in parts if part not in stop]
    return (*kept, "_".join(parts)) if len(parts) > 1 else tuple(kept)


def _stem(word: str) -> str:
    language = "english" if word.isascii() else "russian" if "а" <= word[0] <= "я" else ""
    if not (language and word.isalpha()) or len(word) > 40:
        return word
    # A stemmer keeps state, and several threads ask.
    return str(snowballstemmer.stemmer(language).stemWord(IRREGULAR.get(word, word)))


def stems(text: str, skip: frozenset[str] = STOP) -> list[str]:
    """One stem for each word, in order, where `terms` gives the pieces that a search needs."""
    found = _PIECE.findall(_CLITIC.sub("", fold(text)))
    words = (_whole(run or word) for run, word in found if (run or word) not in skip)
    return [word for word in words if word not in skip]


@lru_cache(maxsize=20_000)
def _whole(word: str) -> str:
    return (_ENDING.sub("", word[:30]) or word) if is_cjk(word) else _stem(word)


@lru_cache(maxsize=1024)
def content(text: str) -> frozenset[str]:
    """What a remark is about. Most Korean stems have two syllables, and the rest is grammar."""
    return (
        frozenset(stem[:2] if is_cjk(stem) else stem for stem in stems(text, _CHATTER)) - _CHATTER
    )
