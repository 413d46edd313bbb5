"""Long entries, such as the pages of someone's own forest, are weighed by their best passage."""

import re
from dataclasses import replace

from hegi_memory.model.memory import Hit, Memory
from hegi_memory.search.opening import search_among
from hegi_memory.search.ranking import NO_MATCH

LONG = 600
_MOST = 100_000
_END = re.compile(r"(?<=[.!?。])\s+|\n+")


def focus(hit: Hit, query: str) -> Hit:
    """The hit with the text and the signals of the passage that matches best.

    It also gives signals to a hit from a store that searches by itself.
    """
    text = hit.memory.text
    if len(text) <= LONG and hit.signals:
        return hit
    pieces = [text] if len(text) <= LONG else _passages(text[:_MOST])
    best = search_among((Memory(str(at), piece, "") for at, piece in enumerate(pieces)), query, 1)
    signals = {**hit.signals, **(best[0].signals if best else NO_MATCH)}
    passage = best[0].memory.text if best else text[:LONG]
    return Hit(replace(hit.memory, text=passage), hit.score, signals)


def excerpt(hit: Hit, query: str) -> Hit:
    """The same for a reader, who must see that there is more."""
    focused = focus(hit, query)
    if len(hit.memory.text) <= LONG:
        return focused
    return replace(focused, memory=replace(hit.memory, text=f"… {focused.memory.text} …"))


def _passages(text: str) -> list[str]:
    sentences = filter(None, _END.split(text))
    return [part[at : at + LONG] for part in sentences for at in range(0, len(part), LONG)]
