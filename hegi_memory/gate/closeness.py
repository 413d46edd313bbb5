"""How close a kept memory is to a claim. It finds neighbours, and never says how they relate.

Each measure is divided by the value at which it should stop a claim, so 1 is the bar for all.
`scripts/bench/gate.py` shows what the bars let through.
"""

import re
from difflib import SequenceMatcher

from hegi_memory.model.memory import Hit
from hegi_memory.search.terms import fold, is_cjk, substance, terms, topic

CLOSE = 1.0
"""A person is asked, unless a judge can tell."""
WORTH_JUDGING = 0.5
"""A model can clear a neighbour at no cost to the person, so it is shown more of them."""

# A Korean word is several terms and changes its ending, so a paraphrase keeps fewer of them.
_COVERED, _COVERED_CJK = 0.58, 0.185
_OVERLAP, _FRAME = 0.58, 0.62
_SAME_TOPIC, _RARE = 0.25, 0.85
_SIMILAR, _BLEND, _BLEND_CJK = 0.68, 1.6, 1.04


def closeness(claim: str, hit: Hit) -> float:
    asked, held = terms(claim), terms(hit.memory.text)
    signals, covered = hit.signals, hit.signals["covered"]
    cjk = sum(map(is_cjk, asked)) / max(len(asked), 1)
    measures = [0.0]
    # Without a word of substance in common, two sentences share only a manner of speaking.
    if any(substance(term) == 1 for term in {*asked} & {*held}):
        measures.append(_frame(claim, hit.memory.text) / _FRAME)
        if cjk < 0.5 and signals["strongest"] >= _RARE and _same_topic(topic(asked), topic(held)):
            measures.append(covered / _SAME_TOPIC)
    if "similarity" not in signals:
        measures.append(covered / (_COVERED_CJK if cjk >= 0.5 else _COVERED))
        measures.append(_overlap({*asked}, {*held}) / _OVERLAP)
    elif cjk >= 0.5:
        measures.append((signals["standout"] + signals["echo"] + 2 * covered) / _BLEND_CJK)
    else:
        measures.append((signals["standout"] + signals["similarity"] + covered) / _BLEND)
    return max(*measures, signals.get("similarity", 0) / _SIMILAR)


def _same_topic(first: list[str], second: list[str]) -> bool:
    """Either may put a word in front: "the seminar", "the lab seminar"."""
    return first[0] in second or second[0] in first


def _frame(claim: str, kept: str) -> float:
    """The same sentence with a word changed, which is what most contradictions look like."""
    first, second = (re.findall(r"\w+", fold(text))[:200] for text in (claim, kept))
    return SequenceMatcher(None, first, second, autojunk=False).ratio()


def _overlap(asked: set[str], held: set[str]) -> float:
    common, first, second = (sum(map(substance, part)) for part in (asked & held, asked, held))
    return 2 * common / (first + second or 1)
