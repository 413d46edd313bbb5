"""A conversation as a row of sentences, each with what it does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Protocol

from hegi_memory.extract.rules import english, korean
from hegi_memory.extract.rules.acts import Act, Known, Reaction, capitalised, sentence
from hegi_memory.language import detect, names, terms
from hegi_memory.language.sentences import Sentence, spoken
from hegi_memory.model.claims import Cite, Talk
from hegi_memory.model.sources import Message

_TO_A_BOT = re.compile(r"^(?:@\w+bot\b[,:]? *)+", re.IGNORECASE)
_PART_OF_A_DECISION = ("remark", "rule", "ruling", "decision", "done", "cancelled")


class Grammar(Protocol):
    def tidy(self, text: str) -> str: ...
    def reaction(self, text: str) -> Reaction: ...
    def clauses(self, text: str, known: Known) -> list[str]: ...
    def classify(self, raw: str, known: Known) -> Act: ...
    def listed_task(self, text: str, known: Known) -> Act: ...
    def is_rule(self, text: str) -> bool: ...


@dataclass(frozen=True, eq=False)
class Utterance:
    message: Message
    turn: int
    """The message's place in the meeting."""
    raw: str
    act: Act
    reaction: Reaction = ""

    @property
    def cite(self) -> Cite:
        return Cite(self.message.id, self.raw)

    @property
    def is_human(self) -> bool:
        return self.message.role == "person"

    @property
    def is_question(self) -> bool:
        """A suggestion or a request can be one too."""
        return self.act.move == "question" or self.raw.endswith("?")

    @cached_property
    def shown(self) -> str:
        """As minutes quote it: without a bot's mention or bold marks, but with its yes or no."""
        text = self.raw.replace("**", "")
        return capitalised(_TO_A_BOT.sub("", text)) if _TO_A_BOT.match(text) else text

    @cached_property
    def said(self) -> str:
        """As spoken, without a preamble or a bot's mention."""
        return grammar(self.raw).tidy(_TO_A_BOT.sub("", self.raw))

    @cached_property
    def words(self) -> frozenset[str]:
        return terms.content(self.act.text)


def grammar(text: str) -> Grammar:
    """Korean sentences are full of English terms. The last word is the verb, and tells."""
    korean_words, all_words = re.findall(r"[가-힣ㄱ-ㅎ]\S*", text), text.split()
    is_korean = korean_words and (
        detect.is_korean(all_words[-1]) or len(korean_words) * 3 > len(all_words)
    )
    starts_in_english = re.match(r"(?i)(?:decision|we|let's|i)\b", text)
    return korean if is_korean and not starts_in_english else english


def of(talk: Talk) -> list[Utterance]:
    known = cache(lambda name: names.find(name, talk.people))
    return [
        utterance
        for turn, message in enumerate(talk.messages)
        for utterance in _of_message(message, turn, known)
    ]


def _of_message(message: Message, turn: int, known: Known) -> Iterator[Utterance]:
    left = spoken(message.text)[::-1]
    while left:
        first = left.pop()
        for clause in grammar(first.text).clauses(first.text, known):
            act = _act(clause, known)
            if act.move == "heading":
                found = _decisions(first._replace(text=clause), act.text, left, known)
            elif act.move == "task_heading":
                found = _tasks(clause, act, left, known)
            else:
                found = [(clause, act)]
            for raw, act in found:
                yield Utterance(message, turn, raw, act, grammar(raw).reaction(raw))


def _decisions(
    heading: Sentence, rest: str, left: list[Sentence], known: Known
) -> list[tuple[str, Act]]:
    """ "Decision:" governs the list below it, or else what follows on one line."""
    if not rest and left and left[-1].is_item:
        return [(item, _declared(item, known)) for item in _items(left)]
    raws, texts = ([heading.text], [rest]) if rest else ([], [])
    line = heading.line if rest or not left else left[-1].line
    while left and left[-1].line == line and _goes_on(left[-1].text, known, is_first=not texts):
        raws.append(left.pop().text)
        texts.append(raws[-1])
    if not texts:
        return [(heading.text, Act("adoption", heading.text))]
    first = _declared(texts[0], known)
    return [
        (" ".join(raws), replace(first, text=" ".join([first.text, *map(sentence, texts[1:])])))
    ]


def _declared(text: str, known: Known) -> Act:
    """ "Decision: none yet" is not one."""
    act = _act(text, known)
    if act.move in ("open", "question", "adoption"):
        return act
    if re.fullmatch(
        r"(?i)(?:none|pending|postponed|deferred|not yet|없음|없습니다)(?: yet)?\W*", text
    ):
        return Act("remark", text)
    return Act("decision", sentence(text))


def _goes_on(text: str, known: Known, is_first: bool) -> bool:
    """Whether a sentence belongs to the decision before it, as its reason or its other half."""
    move = _act(text, known).move
    if is_first:
        return move in _PART_OF_A_DECISION or (move == "promise" and "까지" not in text)
    is_aside = re.match(r"(?i)thank|see you|good (?:work|job)|that's all|수고|감사|이상", text)
    return move in ("remark", "rule") and len(terms.content(text)) > 1 and not is_aside


def _tasks(raw: str, heading: Act, left: list[Sentence], known: Known) -> list[tuple[str, Act]]:
    listed = [(raw, heading.text)] if heading.text else [(item, item) for item in _items(left)]
    found = [(raw, grammar(text).listed_task(text, known)) for raw, text in listed]
    owner = known(heading.owner) or heading.owner
    return [(raw, replace(act, owner=act.owner or owner, form="listed")) for raw, act in found]


def _items(left: list[Sentence]) -> list[str]:
    """Takes the list that comes next, each item with all its sentences."""
    items = []
    while left and left[-1].is_item:
        line, parts = left[-1].line, []
        while left and left[-1].line == line:
            parts.append(left.pop().text)
        items.append(" ".join(parts))
    return items


def _act(text: str, known: Known) -> Act:
    bot = _TO_A_BOT.match(text)
    rest = text[bot.end() :] if bot else text
    act = grammar(rest).classify(rest, known)
    if bot and act.move == "request" and not act.owner:
        return replace(act, owner=bot[0].split()[0].strip(",:"))
    return act
