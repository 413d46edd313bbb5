"""Which entries contradict each other, and which can be said as one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from pydantic import BaseModel, OnErrorOmit, StrictInt

from hegi_memory import llm
from hegi_memory.hermes import memory_files, threats
from hegi_memory.language.relate import NEGATION, frame, relate
from hegi_memory.language.terms import terms
from hegi_memory.model.ports import Model
from hegi_memory.util.text import clean

_INSTRUCTIONS = (
    "These numbered notes are an agent's memory. Under `contradictions`, list the pairs that "
    "cannot both be true now. Under `merges`, list notes that overlap, each group with one shorter "
    "note that keeps every fact, name and number, in their own words and language. Notes that are "
    "merely related belong in neither list. Most lists are empty."
)


@dataclass
class Judgement:
    """Entries are named by their places in the list that was judged, in order."""

    contradictions: list[tuple[int, ...]] = field(default_factory=list)
    merges: list[tuple[tuple[int, ...], str]] = field(default_factory=list)


class _Merge(BaseModel):
    notes: list[StrictInt]
    text: str


class _Answer(BaseModel):
    contradictions: list[OnErrorOmit[list[StrictInt]]] = []
    merges: list[OnErrorOmit[_Merge]] = []


def judge(texts: Sequence[str], model: Model | None) -> Judgement:
    """By rule, and with a model by one call too. Code checks each merge that the model words."""
    # Three of one pattern are a list of things, such as the ports of three services.
    patterns = Counter(map(frame, texts))
    single = [place for place, text in enumerate(texts) if patterns[frame(text)] < 3]
    pairs = combinations(single, 2)
    found = Judgement([(a, b) for a, b in pairs if relate(texts[b], texts[a]) == "opposite"])
    if model is None or len(texts) < 2:
        return found
    listed = "\n".join(f"{n}. {' '.join(text.split())}" for n, text in enumerate(texts, 1))
    answer = llm.ask(model, _INSTRUCTIONS, listed, _Answer)
    for pair in (_places(numbers, len(texts)) for numbers in answer.contradictions):
        if len(pair) == 2 and pair not in found.contradictions:
            found.contradictions.append(pair)
    for merge in answer.merges:
        places, text = _places(merge.notes, len(texts)), clean(merge.text)
        is_sound = memory_files.is_one_entry(text) and not threats.blanked_for(text)
        if len(places) > 1 and is_sound and loses_nothing(text, [texts[n] for n in places]):
            found.merges.append((places, text))
    return found


def _places(numbers: list[int], count: int) -> tuple[int, ...]:
    is_known = all(0 < number <= count for number in numbers)
    return tuple(sorted({number - 1 for number in numbers})) if is_known else ()


def loses_nothing(merged: str, parts: Sequence[str]) -> bool:
    """It has the words, numbers and denials of its parts, and no others."""
    whole = " ".join(parts)
    denials = [len(NEGATION.findall(part)) for part in parts]
    return (
        set(terms(merged)) == set(terms(whole))
        and max(denials) <= len(NEGATION.findall(merged)) <= sum(denials)
        and len(merged) < len(whole)
    )
