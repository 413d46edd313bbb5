"""One verdict on one claim."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, OnErrorOmit

from hegi_memory import llm
from hegi_memory.errors import UnavailableError, describe
from hegi_memory.language.grounding import quoted
from hegi_memory.language.relate import may_repeat, numbers
from hegi_memory.language.terms import CHANGE, fold, given_up, is_cjk, substance, terms
from hegi_memory.model.memory import Hit, Memory
from hegi_memory.model.ports import Model, Store
from hegi_memory.model.proposals import Finding
from hegi_memory.search.opening import focus, one_look
from hegi_memory.util.text import comparable, one_line

Relation = Literal["same", "contradicts", "different", "unsure"]

INSTRUCTIONS = """\
A new claim is about to be added to a memory that already holds the numbered entries.
Give the claim's relation to each of the first five entries, and to any later one that is not \
`different`:
- same: the entry already says all that the claim says, in any wording or language.
- contradicts: both cannot hold at once, or the claim changes or reverses the entry. Another \
number, date, name or place for the same thing is a contradiction.
- different: both can hold, and the claim says something that the entry does not.
- unsure: you cannot tell.
For `same` and `contradicts`, copy the deciding words exactly: `claim_quote` from the claim and \
`entry_quote` from the entry."""


class _Judged(BaseModel):
    entry: int
    relation: Annotated[Relation, BeforeValidator(lambda given: str(given).strip().lower())]
    claim_quote: str | None = ""
    entry_quote: str | None = ""


class _Answer(BaseModel):
    judgements: list[OnErrorOmit[_Judged]] = []


@dataclass(frozen=True)
class Judgement:
    relation: Relation
    clash: str = ""


def judge(model: Model, claim: str, entries: Sequence[str]) -> dict[int, Judgement]:
    """A judgement for each position in `entries` that the model spoke of.

    It sees numbers and no ids, so it has no way to name a memory that it was not shown.
    """
    numbered = [{"entry": at + 1, "text": text} for at, text in enumerate(entries)]
    data = json.dumps({"claim": claim, "entries": numbered}, ensure_ascii=False, indent=1)
    found: dict[int, Judgement] = {}
    for item in llm.ask(model, INSTRUCTIONS, data, _Answer).judgements:
        if 0 <= (at := item.entry - 1) < len(entries):
            checked = _checked(item, claim, entries[at])
            if found.setdefault(at, checked).relation != checked.relation:
                found[at] = Judgement("unsure")
    return found


def _checked(item: _Judged, claim: str, entry: str) -> Judgement:
    relation = item.relation
    if relation == "different":
        return Judgement("different")
    new, kept = item.claim_quote or "", item.entry_quote or ""
    if _quotes(new, claim) and _quotes(kept, entry):
        if relation == "contradicts":
            return Judgement("contradicts", f"“{one_line(new, 120)}” ≠ “{one_line(kept, 120)}”")
        # A contradiction that was taken for a repeat would be lost, so code may overrule.
        if relation == "same" and may_repeat(claim, entry):
            return Judgement("same")
    return Judgement("unsure")


def _quotes(quote: str, text: str) -> bool:
    """A clash can be a single digit, which is too short to be evidence elsewhere."""
    return quoted(quote, text) or quote.strip() in numbers(text)


# How close a kept memory is to a claim. It finds neighbours, and never says how they relate. Each
# measure is divided by the value at which it should stop a claim, so 1 is the bar for all.
# `scripts/bench/gate.py` shows what the bars let through.
CLOSE = 1.0
"""A person is asked, unless a judge can tell."""

# A Korean word is several terms and changes its ending, so a paraphrase keeps fewer of them.
_COVERED, _COVERED_CJK = 0.65, 0.18
_OVERLAP, _FRAME = 0.6, 0.65
_SIMILAR, _BLEND, _BLEND_CJK = 0.74, 1.8, 0.98
# A rare word in common lowers the bar for how much of the claim must be covered.
_RARE, _RARER = 0.75, 0.85
_IF_CHANGE, _IF_TOPIC, _IF_TWO_RARE = 0.14, 0.25, 0.38
_RELATED = 0.33
# Of the words for what a change gives up.
_NAMED = 0.45
# Of both texts together, or of the shorter one when it cuts or extends the other.
_ALIKE, _WITHIN = 0.5, 0.7


def closeness(claim: str, hit: Hit) -> float:
    asked, held = terms(claim), terms(hit.memory.text)
    signals, covered = hit.signals, hit.signals["covered"]
    is_mostly_cjk = 2 * sum(map(is_cjk, asked)) >= len(asked)
    if "similarity" not in signals:
        bar = _COVERED_CJK if is_mostly_cjk else _COVERED
        measures = [covered / bar, _overlap({*asked}, {*held}) / _OVERLAP]
    elif is_mostly_cjk:
        measures = [(signals["standout"] + signals["echo"] + 2 * covered) / _BLEND_CJK]
    else:
        measures = [(signals["standout"] + signals["similarity"] + covered) / _BLEND]
    # Without a word of substance in common, two sentences share only a manner of speaking.
    if signals["words"]:
        measures.append(_frame(claim, hit.memory.text) / _FRAME)
        if signals["rarest"] >= _RARE:
            measures.append(covered / _IF_CHANGE if CHANGE.search(fold(claim)) else 0)
        if not is_mostly_cjk:
            measures += _by_rare_words(signals)
    return max(*measures, signals.get("similarity", 0) / _SIMILAR)


def is_rewording(wording: str, claim: str) -> bool:
    """Whether the two plainly share their matter. Words cannot prove more, so a doubt is a no."""
    said, held = {*terms(wording)}, {*terms(claim)}
    shorter = min(sum(map(substance, part)) for part in (said, held))
    return _overlap(said, held) >= _ALIKE or sum(map(substance, said & held)) > _WITHIN * shorter


def _by_rare_words(signals: Mapping[str, float]) -> Iterator[float]:
    """A later decision on the same matter is often a new sentence with the old one's key words."""
    covered, similarity = signals["covered"], signals.get("similarity")
    if signals["topic"] >= _RARE:
        yield covered / _IF_TOPIC if similarity is None else similarity / _RELATED
    if signals["next_rarest"] >= _RARER and (similarity is None or similarity >= _RELATED):
        yield covered / _IF_TWO_RARE


def _frame(claim: str, kept: str) -> float:
    """The same sentence with a word changed, which is what most contradictions look like."""
    first, second = (re.findall(r"\w+", fold(text))[:200] for text in (claim, kept))
    return SequenceMatcher(None, first, second, autojunk=False).ratio()


def _overlap(asked: set[str], held: set[str]) -> float:
    common, first, second = (sum(map(substance, part)) for part in (asked & held, asked, held))
    return 2 * common / (first + second or 1)


_NEIGHBOURS, _FOR_A_JUDGE = 5, 10
WHOLE = 60
"""A judge is shown all of a store with no more entries than this, if they fit `_WHOLE_CHARS`."""
_WHOLE_CHARS = 8000
Skip = Callable[[Memory], bool]


class _Neighbour(NamedTuple):
    memory: Memory
    passage: str
    closeness: float


def check(
    store: Store,
    claim: str,
    *,
    model: Model | None = None,
    skip: Skip = lambda memory: False,
    siblings: Collection[str] = (),
    known: Sequence[Memory] = (),
    cues: str = "",
    is_large: bool = False,
) -> Finding:
    """Search afresh and judge the neighbours, with at most one model call.

    skip      memories that must not stop the claim: acknowledged, targeted, or never approved
    siblings  ids of memories from the same report, which stop it only if equal or in conflict
    known     memories that the store holds; a search that cannot find them is `low_recall`
    cues      the claim's own, which find a judge the memories that share no word with it
    is_large  the store is known to hold more than `WHOLE`, so it is not listed

    A failed search is `low_recall`. `UnavailableError`, and a failed model, are raised.
    """
    try:
        with one_look():
            hits = neighbours(store, claim, skip, _FOR_A_JUDGE if model else _NEIGHBOURS)
            is_empty = not (hits or known or model or any(store.entries()))
            named = list(_naming_the_old(store, claim, skip))
            wider = _wider(store, f"{claim}\n{cues}", skip, is_large) if model else []
            missed = next((memory for memory in known if not _finds(store, memory, hits)), None)
    except UnavailableError:
        raise
    except Exception as error:
        return Finding("low_recall", reason=describe(error))
    if equal := tuple(h.memory for h in hits if comparable(h.memory.text) == comparable(claim)):
        return Finding("duplicate", equal)
    if missed:
        return Finding("low_recall", reason="the search missed a kept memory; run `hegi reindex`")
    near = _weighed(claim, hits, named)
    if not model:
        found = _verdict(near[:_NEIGHBOURS], {}, siblings)
        nearest = tuple(hit.memory for hit in hits if hit.memory.id not in siblings)[:1]
        is_unchecked = found.verdict == "novel" and not is_empty
        return replace(found, unchecked=True, nearest=nearest) if is_unchecked else found
    # A close one that the judge leaves out goes to the person. It need only speak of the first few.
    rest = {n.memory.id: n._replace(closeness=0) for n in (*wider, *near)}
    near = [neighbour for neighbour in near if neighbour.closeness >= CLOSE][:_NEIGHBOURS]
    near += [other for other in rest.values() if all(other.memory != n.memory for n in near)]
    judged = judge(model, claim, [n.passage for n in near]) if near else {}
    return _verdict(near, judged, siblings)


def neighbours(store: Store, claim: str, skip: Skip, most: int) -> list[Hit]:
    """The best few matches that count. Any number of skipped ones cannot crowd them out."""
    depth = _NEIGHBOURS * 4
    while True:
        hits = store.search(claim, depth)
        kept = list(islice((hit for hit in hits if not skip(hit.memory)), most))
        if len(kept) == most or len(hits) < depth:
            return kept
        depth *= 8


def _wider(store: Store, query: str, skip: Skip, is_large: bool) -> list[_Neighbour]:
    """What else a judge is shown: all of a small store, or else the matches of the cues."""
    whole = [] if is_large else list(islice(store.entries(), WHOLE + 1))
    is_short = sum(len(memory.text) for memory in whole) <= _WHOLE_CHARS
    if not is_large and len(whole) <= WHOLE and is_short:
        return [_Neighbour(memory, memory.text, 0) for memory in whole if not skip(memory)]
    hits = neighbours(store, query, skip, _FOR_A_JUDGE)
    return [_Neighbour(hit.memory, focus(hit, query).memory.text, 0) for hit in hits]


def _naming_the_old(store: Store, claim: str, skip: Skip) -> Iterator[_Neighbour]:
    """The memories that name what the claim gives up, however little else they share with it."""
    for old in given_up(claim):
        for hit in neighbours(store, old, skip, _NEIGHBOURS):
            passage = focus(hit, old)
            if passage.signals["covered"] > _NAMED:
                yield _Neighbour(hit.memory, passage.memory.text, CLOSE)


def _weighed(claim: str, hits: Sequence[Hit], named: Sequence[_Neighbour]) -> list[_Neighbour]:
    """The closest first."""
    near = {neighbour.memory.id: neighbour for neighbour in named}
    for hit in hits:
        passage = focus(hit, claim)
        measure = closeness(claim, passage)
        if hit.memory.id not in near or measure > CLOSE:
            near[hit.memory.id] = _Neighbour(hit.memory, passage.memory.text, measure)
    return sorted(near.values(), key=lambda neighbour: -neighbour.closeness)


def _finds(store: Store, memory: Memory, hits: Sequence[Hit]) -> bool:
    def is_among(found: Sequence[Hit]) -> bool:
        return any(h.memory.id == memory.id or h.memory.text == memory.text for h in found)

    return is_among(hits) or is_among(store.search(memory.text, _NEIGHBOURS * 4))


def _verdict(
    near: Sequence[_Neighbour], judged: Mapping[int, Judgement], siblings: Collection[str]
) -> Finding:
    same, open_ = [], []
    for at, neighbour in enumerate(near):
        memory, relation = neighbour.memory, judged[at].relation if at in judged else None
        if relation == "contradicts":
            # One at a time: `replace` retires one memory, and must not wave the next through.
            return Finding("conflict", (memory,), judged[at].clash)
        if memory.id in siblings:
            continue
        if relation == "same":
            same.append(memory)
        elif relation == "unsure" or (relation is None and neighbour.closeness >= CLOSE):
            open_.append(memory)
    if same:
        return Finding("duplicate", tuple(same))
    return Finding("ambiguous", tuple(open_)) if open_ else Finding("novel")
