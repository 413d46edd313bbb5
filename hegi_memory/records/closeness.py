"""How close a kept memory is to a claim. It finds neighbours, and never says how they relate.

Each measure is divided by the value at which it should stop a claim, so 1 is the bar for all.
`scripts/bench/gate.py` shows what the bars let through.
"""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from hegi_memory.language.lexicon import CHANGE
from hegi_memory.language.terms import fold, is_cjk, substance, terms
from hegi_memory.model.memory import Hit

CLOSE = 1.0
"""A person is asked, unless a judge can tell."""
WORTH_JUDGING = 0.5
"""A model can clear a neighbour at no cost to the person, so it is shown more of them."""

# A Korean word is several terms and changes its ending, so a paraphrase keeps fewer of them.
_COVERED, _COVERED_CJK = 0.65, 0.18
_OVERLAP, _FRAME = 0.6, 0.65
_SIMILAR, _BLEND, _BLEND_CJK = 0.74, 1.8, 0.98
# A rare word in common lowers the bar for how much of the claim must be covered.
_RARE, _RARER = 0.75, 0.85
_IF_CHANGE, _IF_TOPIC, _IF_TWO_RARE = 0.14, 0.25, 0.38
_RELATED = 0.33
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
            measures.append(WORTH_JUDGING)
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
