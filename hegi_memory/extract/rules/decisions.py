"""Follows what is suggested, accepted, decided and taken back, to what stands at the end."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hegi_memory.extract.rules import context
from hegi_memory.extract.rules.acts import sentence
from hegi_memory.extract.rules.utterances import Utterance, grammar
from hegi_memory.language import terms
from hegi_memory.language.patterns import pattern
from hegi_memory.model.claims import Cite, Claim, Talk
from hegi_memory.model.phrases import Phrase

_CHANGED = Phrase("“{old}” was changed to “{new}”", "“{old}” → “{new}”")
_WITHDRAWN = Phrase("“{old}” was taken back", "“{old}” (철회)")
_REVISING = pattern(r"""
    \b(actually|instead|after all|on second thoughts?|scratch that|change of plans?)\b
    \b(changed my mind|correction|rather than|switch|no longer|wait)\b | ^no\b
    아니[다요,] | 아뇨 | 대신 | 말고 | 바[꾸꿉꿀꿔꾼] | 변경 | 정정 | 번복 | 취소 | 생각해 ?보니
    역시 | 잠깐
""")
_CHOICE = pattern(r"\b(should|shall|do) we .* or .*\? | (아니면|중에?서?) .*(할까|갈까|쓸까)")
_NEGATION = pattern(r"n't\b|\b(?:not|never|no longer|drop)\b|않|말[자고기]|맙시다|(?<!\S)안 ")
_VALUE = re.compile(
    r"\d[\d.,:]*|(?<!^)(?<![.!?] )\b[A-Z][\w+.-]*|[월화수목금토일]요일|[A-Za-z][\w+.-]*(?=[가-힣])"
)
# In messages: how long a suggestion can be agreed to, and how long it can be taken up by name.
_ASSENT_REACH = 2
_REACH = 8
_COMPARED = 30


@dataclass(frozen=True)
class _Decision:
    said: Utterance
    text: str
    cites: tuple[Cite, ...]
    topic: str = ""

    @property
    def claim(self) -> Claim:
        return Claim("decision", context.with_topic(self.text, self.topic), self.cites)


class Decisions:
    def __init__(self, talk: Talk, utterances: Sequence[Utterance]) -> None:
        self._talk = talk
        self._all = utterances
        self._has_professor = any(map(talk.is_professor, talk.messages))
        self._standing: list[_Decision] = []
        self._reversals: list[Claim] = []
        self._offers: list[int] = []

    def claims(self) -> list[Claim]:
        return [*self._reversals, *(decision.claim for decision in self._standing)]

    def hear(self, place: int) -> bool:
        """True if the utterance settled something, or took it back."""
        said = self._all[place]
        move = self._move(said)
        if said.reaction == "objection":
            self._object(said)
        if move == "suggestion" or (move == "remark" and context.is_advice(self._all, place)):
            self._offers.append(place)
        elif move == "decision":
            return self._decide(place, place)
        elif move == "retraction":
            return self._retract(place)
        elif self._picks(place):
            return self._decide(place, place)
        elif (named := self._named(said)) is not None:
            return self._decide(named, place)
        elif said.is_human and (move == "adoption" or said.reaction in ("assent", "noted")):
            offer = self._accepted(place)
            return offer is not None and self._decide(offer, place)
        return False

    def _move(self, said: Utterance) -> str:
        """What it amounts to from this speaker. An agent only ever suggests."""
        move = said.act.move
        is_rule = move == "rule" or (
            move == "cancelled" and grammar(said.raw).is_rule(said.act.text)
        )
        if not said.is_human:
            return "suggestion" if move in ("decision", "ruling", "suggestion") else "remark"
        if is_rule:
            is_to_a_bot = said.raw.startswith("@")
            return (
                "decision"
                if self._talk.is_professor(said.message) and not is_to_a_bot
                else "remark"
            )
        if move == "ruling":
            if not said.words - context.CHOOSING:
                return "remark"
            return "decision" if self._may_decide(said) else "suggestion"
        return move

    def _picks(self, place: int) -> bool:
        """Whether this is the professor's "Adam." after "Should we use Adam or SGD?"."""
        said, asked = self._all[place], self._all[place - 1]
        return (
            said.turn - asked.turn == 1
            and said.act.move == "remark"
            and self._talk.is_professor(said.message)
            and bool(said.words and _CHOICE.search(asked.raw))
            and said.words < asked.words
        )

    def _named(self, said: Utterance) -> int | None:
        """The suggestion that "Agreed, pgvector." takes up."""
        opening, pause, _ = said.raw.partition(",")
        if not (pause and said.words and said.act.move == "remark" and self._may_decide(said)):
            return None
        if grammar(opening).reaction(opening) not in ("assent", "noted") or _is_negative(said.raw):
            return None
        near = (n for n in self._offers[::-1] if said.turn - self._all[n].turn <= _REACH)
        return next((n for n in near if said.words <= self._all[n].words), None)

    def _may_decide(self, said: Utterance) -> bool:
        return said.is_human and (self._talk.is_professor(said.message) or not self._has_professor)

    def _accepted(self, place: int) -> int | None:
        said = self._all[place]
        is_adoption = said.act.move == "adoption"
        reach = _REACH if is_adoption else _ASSENT_REACH
        near = [n for n in self._offers[-_REACH:] if said.turn - self._all[n].turn <= reach]
        named = [n for n in near if terms.content(self._all[n].message.speaker) & said.words]
        if is_adoption:
            if not self._may_decide(said):
                near = [n for n in near if self._may_decide(self._all[n])]
            elif not near and not self._just_decided(said):
                return context.last_statement(self._all, place)
            return next(reversed(named or near), None)
        return near[-1] if near and self._agrees(place, self._all[near[-1]]) else None

    def _agrees(self, place: int, offer: Utterance) -> bool:
        said = self._all[place]
        if offer.message.speaker == said.message.speaker or context.has_reservation(
            self._all, place
        ):
            return False
        # A bare "OK" answers "shall we?", but after a statement it only means "I heard you".
        is_asked = offer.raw.rstrip().endswith("?") and said.turn - offer.turn == 1
        return (said.reaction == "assent" or is_asked) and (
            self._may_decide(said) or self._may_decide(offer)
        )

    def _just_decided(self, said: Utterance) -> bool:
        return bool(self._standing) and said.turn - self._standing[-1].said.turn <= _ASSENT_REACH

    def _object(self, said: Utterance) -> None:
        """It ends what others had suggested. The professor's also undoes what was just declared."""
        if self._may_decide(said):
            self._offers = [n for n in self._offers if self._all[n].turn == said.turn]
        if self._standing and self._talk.is_professor(said.message):
            last = self._standing[-1]
            if said.turn - last.said.turn == 1 and not self._talk.is_professor(last.said.message):
                self._withdraw(last, said)

    def _retract(self, place: int) -> bool:
        said = self._all[place]
        self._offers.clear()
        near = [d for d in self._standing[-_COMPARED:] if said.words & terms.content(d.text)]
        near = near or [d for d in self._standing[-1:] if said.turn - d.said.turn <= _REACH]
        if not near or not (
            self._may_decide(said) or near[-1].said.message.speaker == said.message.speaker
        ):
            return False
        self._withdraw(near[-1], said)
        return True

    def _withdraw(self, old: _Decision, said: Utterance, new: _Decision | None = None) -> None:
        self._standing.remove(old)
        language = self._talk.language
        text = (
            _CHANGED(language, old=old.text, new=new.text)
            if new
            else _WITHDRAWN(language, old=old.text)
        )
        self._reversals.append(Claim("reversal", text, (said.cite, *old.cites)))

    def _decide(self, offered: int, place: int) -> bool:
        offer, said = self._all[offered], self._all[place]
        if not (offer.words or context.OPTION.search(offer.raw)):
            return False
        self._offers.clear()
        text = offer.act.text if offer.act.move != "remark" else sentence(offer.said)
        text, defined = context.spelt_out(self._all, offered, text)
        new = _Decision(said, text, tuple(dict.fromkeys((offer.cite, said.cite, *defined))))
        old = self._replaced(new, place)
        if context.needs_topic(text):
            topic, asked = context.topic(self._all, offered)
            inherited = old and (context.subject(old.text) or old.topic)
            new = replace(
                new,
                topic=inherited or topic,
                cites=new.cites + (old.cites if old and inherited else asked),
            )
        if old and (self._may_decide(said) or not self._may_decide(old.said)):
            self._withdraw(old, said, new)
        self._keep(new)
        return True

    def _keep(self, new: _Decision) -> None:
        """A decision that is said again, as in a summary, is one decision."""
        said = terms.content(new.text)
        for old in self._standing[-_COMPARED:]:
            known = terms.content(old.text)
            if _is_negative(old.text) == _is_negative(new.text) and (
                said <= known or known <= said
            ):
                fuller = old if said <= known else new
                self._standing[self._standing.index(old)] = replace(
                    fuller, cites=tuple(dict.fromkeys(fuller.cites + old.cites + new.cites))
                )
                return
        self._standing.append(new)

    def _replaced(self, new: _Decision, place: int) -> _Decision | None:
        """The earlier decision that this one overturns."""
        earlier = self._standing[-_COMPARED:][::-1]
        if clash := next((old for old in earlier if self._clashes(old, new)), None):
            return clash
        lead = [u for u in self._all[max(0, place - 2) : place + 1] if u.turn == new.said.turn]
        if not any(_REVISING.search(u.raw) for u in lead):
            return None
        said = terms.content(new.text) - context.CHOOSING
        earlier = [
            old
            for old in earlier
            if old.said.turn != new.said.turn
            and not terms.content(new.text) <= terms.content(old.text)
        ]
        shared = [
            (len(said & terms.content(f"{old.text} {old.topic}")), old)
            for old in earlier
            if not _is_other_subject(old.text, new.text)
        ]
        count, best = max(shared, key=lambda pair: pair[0], default=(0, None))
        if count >= 2 or (count and len(said) <= 4):
            return best
        is_near = earlier and new.said.turn - earlier[0].said.turn <= _REACH
        return earlier[0] if is_near and context.needs_topic(new.text) else None

    def _clashes(self, old: _Decision, new: _Decision) -> bool:
        """The same sentence but for a "not", or for the value that it gives to one subject."""
        one, other = (
            terms.content(_NEGATION.sub(" ", d.text)) - context.CHOOSING for d in (old, new)
        )
        if _is_negative(old.text) != _is_negative(new.text):
            return bool(other) and other <= one and not _is_other_subject(old.text, new.text)
        subject = terms.content(context.subject(new.text))
        if (
            not subject
            or subject != terms.content(context.subject(old.text))
            or old.said.turn == new.said.turn
        ):
            return False
        kinds = [
            _kinds_of_value(text, only)
            for text, only in ((old.text, one - other), (new.text, other - one))
        ]
        return bool(kinds[0]) and kinds[0] == kinds[1] and "word" not in kinds[0]


def _is_negative(text: str) -> bool:
    return _NEGATION.search(text) is not None


def _is_other_subject(old: str, new: str) -> bool:
    one, other = terms.content(context.subject(old)), terms.content(context.subject(new))
    return bool(one and other and not one & other)


def _kinds_of_value(text: str, stems: frozenset[str]) -> set[str]:
    values = {stem for value in _VALUE.findall(text) for stem in terms.content(value)}
    return {
        "number"
        if stem[0].isdigit()
        else "day"
        if re.search("da$|[월화수목금토일]요", stem)
        else "name"
        if stem in values
        else "word"
        for stem in stems
    }
