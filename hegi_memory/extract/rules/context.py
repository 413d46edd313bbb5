"""Makes a decision readable on its own, from what was said just before it."""

import re
from collections.abc import Iterator, Sequence

from hegi_memory.extract.rules.acts import capitalised
from hegi_memory.extract.rules.utterances import Utterance
from hegi_memory.language import terms
from hegi_memory.language.patterns import pattern
from hegi_memory.model.claims import Cite
from hegi_memory.util.text import one_line

CHOOSING = terms.content("""
    use stick switch decide decided agree agreed choose chose settle adopt keep make final after
    change move won 사용 씁시다 쓰기로 쓰죠 쓰는 쓰지 씁니다 쓰겠습니다 확정 채택 바꿉시다 바꾸기로
    바꾸죠 바꿉니다 바꾸겠습니다 변경 정합시다 정했습니다 진행 하지
""")
_HANDLE = "(use|do|drop|keep|make|move|submit|send|put|with|hold|run|call|set)"
_POINTS_BACK = pattern(rf"""
    \b{_HANDLE} (it|them|that|those)\b(?= (to|in|on|at|for|as|by|\d)|\W*$)
    \bthe (former|latter|first one|second one)\b | (?<!\S)(그거|그것|그건|그걸|이건|이걸|거기)
""")
_WORD = r"[\w'-]+"
_PHRASE = rf"(?P<subject>({_WORD} ){{0,4}}?{_WORD})"
_THE_THING = rf"(?P<subject>(the|our|all) ({_WORD} ){{0,3}}?{_WORD})"
_AFTERTHOUGHT = "( instead| from now on| after all| because .*)?"
_KOREAN_TOPIC = r"(?P<subject>(\S+ ){0,3}?\S+?)(?<![하쓰가되있없넣빼])[은는]\s"
_ARRANGE = "(hold|move|set|submit|schedule|switch|change|cap|limit)"
_SUBJECTS = (
    pattern(f"^(for|as) {_PHRASE},"),
    pattern(rf"\b(for|as) (?!now\b|a while){_PHRASE}{_AFTERTHOUGHT}[.,]"),
    pattern(rf"^{_THE_THING} (will|is|are|moves|goes|must|stays)\b"),
    pattern(rf"\b{_ARRANGE} {_THE_THING} (to|on|at|in|for)\b"),
    pattern(rf"^(?!(we|it|that|this|there|they)\b){_PHRASE} (is|are)\s"),
    pattern(f"^(앞으로는? )?(?!우리|저희|앞으로){_KOREAN_TOPIC}"),
)
_MEANS = "( is( to)?| would be|[:)은는]| [—–-]) +"
_NEXT_OPTION = "[,;] (and |or |while )?(option|plan|approach|[A-D1-4]안)"
OPTION = pattern(r"\b(?:option|plan|approach) (?:(?-i:[A-D])|[1-4])\b|(?<!\w)[A-D1-4]안")
_ASKS_ADVICE = pattern(r"""
    \bwhat (would|do|should) (you|we) (do|suggest|recommend|propose)\b
    어떻게 (하면|하는 게|할까) | 제안[은이].*\?
""")
_BUT = pattern(r"^(?:but|however|although|though|except|하지만|그런데|근데|다만|그래도)\b")
# In messages: how far back a subject is looked for, and a question that shares no word with it.
_REACH = 12
_ANSWER_REACH = 6


def subject(text: str) -> str:
    """What a decision is about, where its grammar tells: "the database", 세미나."""
    return next((found["subject"] for form in _SUBJECTS if (found := form.search(text))), "")


def needs_topic(text: str) -> bool:
    if _POINTS_BACK.search(text):
        return True
    return len(terms.content(text) - CHOOSING) <= 2 and not subject(text)


def topic(utterances: Sequence[Utterance], place: int) -> tuple[str, tuple[Cite, ...]]:
    """The question that a decision answers, or else the remark that led to it."""
    before = [said for said in _before(utterances, place) if len(said.words) > 1]
    asked = [
        said
        for said in _before(utterances, place)
        if said.is_human and said.words and (said.is_question or said.act.move == "agenda")
    ]
    chosen = utterances[place].words - CHOOSING
    on_it = [said for said in before if said.words & chosen and len(said.words - chosen) > 1]
    last = [said for said in before[:1] if _POINTS_BACK.search(utterances[place].raw)]
    recent = [said for said in asked[:1] if utterances[place].turn - said.turn <= _ANSWER_REACH]
    announced = [said for said in asked if said.act.move == "agenda"]
    for said in [*(s for s in asked if s in on_it), *recent, *on_it, *last, *announced][:1]:
        about = said.act.text if said.act.move == "agenda" else capitalised(said.said)
        return one_line(about, 160), (said.cite,)
    return "", ()


def with_topic(text: str, about: str) -> str:
    if not about:
        return text
    return (
        f"{about} {text}"
        if about.endswith(("?", "."))
        else f"{about[0].upper()}{about[1:]}: {text}"
    )


def spelt_out(utterances: Sequence[Utterance], place: int, text: str) -> tuple[str, list[Cite]]:
    """ "Option B" with what it stood for."""
    if label := OPTION.search(text):
        meaning = pattern(
            rf"{re.escape(label[0])}{_MEANS}(?P<it>.+?)({_NEXT_OPTION}|입니다|이고|[.;]?$)"
        )
        for said in _before(utterances, place):
            if found := meaning.search(said.raw):
                before, after = text[: label.end()], text[label.end() :]
                return f"{before} ({one_line(found['it'], 160)}){after}", [said.cite]
    return text, []


def last_statement(utterances: Sequence[Utterance], place: int) -> int | None:
    """What "let's do that" points at when nothing was worded as a suggestion."""
    turn = utterances[place].turn
    near = [n for n in range(max(0, place - 8), place) if turn - utterances[n].turn <= 1]
    stated = [
        n
        for n in near
        if utterances[n].act.move in ("remark", "rule") and len(utterances[n].words) > 2
    ]
    is_a_task = any(utterances[n].act.move in ("request", "promise") for n in near)
    return stated[0] if stated and not is_a_task else None


def is_advice(utterances: Sequence[Utterance], place: int) -> bool:
    """Whether it opens the answer to "what would you do?"."""
    said, asked = utterances[place], utterances[place - 1]
    is_answer = said.turn - asked.turn == 1 and _ASKS_ADVICE.search(asked.raw)
    return bool(is_answer) and said.act.move in ("remark", "rule") and len(said.words) > 2


def has_reservation(utterances: Sequence[Utterance], place: int) -> bool:
    """ "Good idea. But we have no time." accepts nothing."""
    after = [
        said for said in utterances[place + 1 : place + 3] if said.turn == utterances[place].turn
    ]
    return any(
        _BUT.match(said.raw)
        or said.reaction == "objection"
        or said.act.move in ("open", "decision", "ruling")
        for said in after
    )


def _before(utterances: Sequence[Utterance], place: int) -> Iterator[Utterance]:
    for said in reversed(utterances[max(0, place - 10 * _REACH) : place]):
        if utterances[place].turn - said.turn <= _REACH:
            yield said
