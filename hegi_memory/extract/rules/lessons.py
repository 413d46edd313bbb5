"""Quotes the lessons that an operator states outright. With no model, silence beats a guess."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from hegi_memory.extract import procedures, repairs
from hegi_memory.language import dates, sentences
from hegi_memory.language.patterns import either, pieces, starts
from hegi_memory.language.secrets import redact
from hegi_memory.model.lessons import About, Learnt, Lesson, LessonKind, Sittings, Utterance
from hegi_memory.util.text import clean, comparable, one_line

LONGEST_ENTRY = 300
Kind = Literal["rule", "fact", "remark"]
# A longer message is a pasted document, or the terms of one task.
_MOST_LINES, _MOST_CHARS = 12, 2000
_TO_DO = re.compile(r"\W*(?:to.?do|tasks|requirements|할 일)\b|(?s:.*)^\W*\[[ x]\] ", re.I | re.M)

_OPENING = either(r"""
    (?:no+|nope|wrong|нет)(?=[,.:!]| [–—-]| (?:no|always|never|use|we|don'?t)\b) | ok(?:ay)? | so
    | yes | also | and | but | please | actually | again | btw | ugh | 아니[야요]?
    | 그리고 | пожалуйста
""")
_REMEMBER = either(r"""
    (?:remember|keep in mind|bear in mind)(?: that\b|[,:]|(?= (?:my|our|we|i) ))
    | for future reference | 기억해(?: ?[둬줘])?[,:] | запомни[,:]
""")
_HENCEFORTH = either(r"""
    from now on | going forward | in (?:the )?future,(?= (?:please|always|never|don|use|ask|make))
    | i(?:'ve)? (?:already )?told you(?: already| before)?[,:]
    | впредь
""")
_LEAD_IN = re.compile(
    rf"(?:{_OPENING}(?:[\s,.:!]|[–—-] )+)*"
    rf"(?:(?:(?P<fact>{_REMEMBER})|(?P<rule>{_HENCEFORTH}))(?:[\s,:]|[–—-] )*)?",
    re.IGNORECASE,
)
_HERE = r"(?:in|for|on) (?:this|our) (?:repo\w*|project|codebase|machine|team|lab)"
_THIS_REPOSITORY = re.compile("this (?:repo|project|codebase)")
_BEFORE = either(rf"""
    {_HERE},? | (?:when|before|after) [^,]+, | (?:we|you) (?:should|must) | we | let's
""")
# An order's verb has no ending: "Always fails" and "Always getting a 404" are complaints.
_NO_ORDER = either(r"""
    \w+[^e]ed | \w{3,}ing | \w+[^\Wsu]s | mind | seen | heard | been | had | got | did | said
    | saw | knew | the | an? | nice | good
""")
# An order names what it is about, with a particle. A greeting does not: 앞으로 잘 부탁해.
_KOREAN_ORDER = (
    r"(?>.*?[을를은는로에] ).*(?:[줘마써해려]|세요|[할쓸] 것|[줘마해]요|십시오|부탁\w+)\W*$"
)
_RULE = pieces(rf"""
    (?:{_BEFORE} )?(?:always|never(?:,? ever)?|(?:don'?t|do not) ever) (?!{_NO_ORDER}\b)
    | (?:whenever|every time|each time) you [^,]+, (?!(?:you|it|the|i) )
    | .*(?:\bfrom now on|\bgoing forward|, always|, every time)\W*$
    | no more\s | (?:don'?t|do not) use (?!(?:the|an?) ) | (?:\w+ ){{1,4}}must never | when i say\s
    | use (?!(?:the|an?) )\S+,? (?:instead of|not|rather than)\s
    | (?:(?:don'?t|do not) )?use .* {_HERE}\W*$ | we (?:don'?t |only )?use (?!(?:the|an?) )
    | i (?:always |really )?prefer (?!the ) | i(?:'d| would) (?:prefer|rather) (?:it if )?you
    | (?:don'?t )?call me (?!(?:when|if|back|at|on|in|after|later)\b)
    | .*라고 불러 | .*선호(?:해|합니다)
    | (?:.* )?(?:항상|언제나|앞으로는?|(?:다음|이제)부터는?) (?!\d|일정|계획|[할남]){_KOREAN_ORDER}
    | (?:.* )?절대로? (?!경로|값).*(?:지 ?마\w*|면 안 [돼됩]\w*)\W*$
    | (?:\S+ ){{1,3}}(?:말고|대신) \S+ (?:써|쓰세요|사용해) | .*쓰지 ?마 | не используй
    | (?:всегда|никогда не) \w+[йиь](?:те)?\b | я предпочитаю | (?:называй|зови) меня
""")
_SEQUEL = re.compile(r"use \S+(?: instead)?\W*$|(?:except|unless) [^?]+$")
_FACT = pieces(r"""
    my (?:name|time ?zone|pronouns) (?:is|are)\s | [내제] (?:이름은|시간대는) | меня зовут
    | i go by\s | (?:we|our) (?!(?:need|want|should))[^,]+, not (?:\S+ )?\S+$
    | (?:[\w-]+ ){1,4}(?:listens|runs|is) on (?:port )?\d+, not \d+\W*$
    | (?:i(?:'m| am)|\w+ is) (?:allergic to|colou?r.?blind|on \w+ leave)
    | (?:\S+ ){0,2}\S+[은는] .*(?:알레르기가? 있|(?:휴학|상담|병가) 중)
""")
# It is about the matter at hand, is a question, or means nothing in another conversation.
_PASSING = pieces(r"""
    \b(?:this|these|those)\b(?! (?:repo|project|codebase|machine|team|lab))
    | ^(?:\S+ ){0,3}(?:it(?! if you)|them|that)\b
    | \b(?:for now|right now|above|below|maybe|option \w)\b | \?\W*$ | 이번 | 지금 | 그렇게 | 이렇게
    | [이그][거걸건] | \b(?:сейчас|так|это)\b
""")
_BRIEFER = (
    (
        r"(?:make it |be )?(?:more )?(?:shorter|concise|too (?:long|verbose|wordy))",
        "Keep answers short.",
    ),
    (r"(?:좀 |더 |너무 )*(?:짧게|간결하게|길어)(?: 해| 써)?(?: ?줘)?", "답변은 짧게 한다."),
    (r"(?:по)?короче|слишком длинно", "Отвечай коротко."),
)
_STEERING = re.compile("|".join(rf"((?:{remark})(?:,? please)?\W*$)" for remark, _ in _BRIEFER))
_TASK = pieces(
    r"when(?:ever)? (?:you|we) | (?:every|each) time | to \w+ | .*(?:할 때는?|때마다) | когда ",
    re.I,
)
_FIRST = re.compile(r"[,:]?\s*(?:\b(?:always )?(?:first|сначала)\b|먼저),?\s*|:\s+1[.)]\s+", re.I)
_THEN = re.compile(
    r"[,;.]?\s+(?:\d\d?[.)]|(?:and )?(?:then|finally)"
    r"|затем|потом|그 ?다음에?|마지막으로),?\s+",
    re.I,
)

# Where it was said decides who sees a lesson. This list can only keep one out of shared files.
_PRIVATE = starts(r"""
    allerg | diabet | pregnan | depress | cancer | chemo | therap | medication | diagnosed | surgery
    | salary(?! column| field) | divorc | (?:medical|sick|parental) leave | confidential
    | between (?:you and me|us) | \w*알레르기 | 임신 | 우울증 | 수술 | 상담 | 휴학 | 병가 | 연봉
    | 비밀[인이로] | аллерги | зарплат
""")
_SOMEONE = re.compile(r"[A-Z][a-z]+ (?:is|was|has|had) \D*$")
_TOPICS = {
    "identity": starts(r"call me | ^my | ^i(?:'m| am| go) | \S*불러 | [내제]\s | называй | зов"),
    "preference": starts(r"^i\S* (?:\w+ )?(?:prefer|rather) | 선호 | предпочита"),
    "version control": starts("git | commit | push | branch | merge | 커밋 | 푸시 | коммит"),
    "testing": starts("(?:py)?test | lint | 테스트 | тест"),
    "environment": starts(r"server | database | port\b | deploy | staging | 서버 | 배포 | сервер"),
    "code": starts(r"code | repo\b | project | indent | p?npm | pip\b | uv\b | 코드 | код"),
    "communication": starts(r"""
        answer | repl[yi] | respon | emoji | apolog | me\b | 대?답 | 존댓말 | 이모지 | отве[чт]
    """),
}
_OF_THE_PERSON = ("identity", "preference", "communication")


class Found(NamedTuple):
    quote: str
    text: str
    """The same words, without what only led up to them."""
    kind: Kind


def read(episode: Sittings) -> Learnt:
    found = []
    for part in episode.parts:
        own = [lesson for said in part.told for lesson in _told(episode, said, part.folder)]
        for repair in repairs.nominate(part.events):
            if part.is_new(repair.passed) and repairs.is_beyond_doubt(repair):
                shown = repairs.as_lessons(episode, part, repair)
                own += [_kept_private(lesson, lesson.text) for lesson in shown]
        found += [episode.place(part, lesson) for lesson in own]
    return Learnt(found, {})


def find(message: str) -> list[Found]:
    """The lessons in what the operator typed, in order."""
    words, heading, found, last = sentences.own_words(message), None, list[Found](), ""
    if len(message) > _MOST_CHARS or words.count("\n") > _MOST_LINES or _TO_DO.match(words):
        return []
    for sentence in sentences.sentences(words):
        lead = _LEAD_IN.match(sentence)
        assert lead
        body, announced = sentence[lead.end() :], lead.lastgroup or heading
        plain = sentences.masked(body)
        if not body:
            heading = announced  # "From now on:" speaks for the list below it
        elif remark := _STEERING.match(plain):
            found.append(Found(sentence, _BRIEFER[(remark.lastindex or 1) - 1][1], "remark"))
        elif found and found[-1].quote is last and _SEQUEL.match(plain):  # "Don't use pip. Use uv."
            found.append(Found(f"{last} {sentence}", f"{found.pop().text} {sentence}", "rule"))
        elif (is_rule := _RULE.match(plain)) or announced or _FACT.match(plain):
            is_whole = " " in plain and plain[-1] != ":" and len(body) <= LONGEST_ENTRY
            is_for_a_day = not announced and plain.rstrip(".!").endswith((" today", " tomorrow"))
            if is_whole and not (is_for_a_day or _PASSING.search(plain)):
                kind: Kind = "rule" if is_rule or announced == "rule" else "fact"
                found.append(Found(sentence, sentences.capitalised(body), kind))
        last = sentence
    return found


def _told(episode: Sittings, said: Utterance, folder: str) -> Iterator[Lesson]:
    message = said.text if said.text.isascii() else clean(said.text)
    if (steps := _steps(message)) and not _PRIVATE.search(message.lower()):  # all chats load skills
        yield procedures.as_lesson(steps[0], steps[1:], [episode.cite(said, redact(message))])
        return
    for quote, words, kind in find(message):
        text, day = one_line(redact(words)), episode.local_time(said.at).date()
        plain = text.lower().replace("’", "'")
        topic = next((name for name, sign in _TOPICS.items() if sign.search(plain)), "")
        about: About = "person" if topic in _OF_THE_PERSON else "work"
        about = "private" if kind == "fact" and not topic and _SOMEONE.match(text) else about
        evidence = episode.cite(said, redact(quote))
        # The words stay as said, so what "tomorrow" and "this repo" meant goes beside them.
        for named in dates.find(text, day) if kind == "fact" else ():
            if named.kind == "relative" and text[named.end : named.end + 1] not in ("'", "’"):
                text += f" ({text[named.start : named.end]}: {named.day})"
        text = f"In {folder}: {text}" if folder and _THIS_REPOSITORY.search(plain) else text
        kind_of: LessonKind = "steering" if kind == "remark" else "correction"
        lesson = Lesson(kind_of, comparable(text), str(said.at), text, said.at, (evidence,))
        lesson = replace(lesson, about=about, topic=topic or "workflow")
        yield _kept_private(lesson, message)


def _steps(message: str) -> list[str]:
    """A kind of task, and then its steps: "Whenever you release, first…, then…, then…"."""
    text = sentences.own_words(message) if _TASK.match(message) else ""
    if not (first := _FIRST.search(text)):
        return []
    title, steps = text[: first.start()], _THEN.split(text[first.end() :])
    is_sure = procedures.FEWEST_STEPS <= len(steps) <= procedures.MOST_STEPS
    if not is_sure or len(title) > 100 or _PASSING.search(title.lower()):
        return []
    return [one_line(part).strip(" ,;.") for part in (title, *steps)]


def _kept_private(lesson: Lesson, words: str) -> Lesson:
    is_private = _PRIVATE.search(words.lower())
    return replace(lesson, about="private", topic="personal") if is_private else lesson
