"""One verdict on one claim."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from hegi_memory.errors import UnavailableError
from hegi_memory.jobs.retry import describe
from hegi_memory.model.memory import Hit, Memory
from hegi_memory.model.ports import Model, Store
from hegi_memory.model.proposals import Finding
from hegi_memory.records.closeness import CLOSE, WORTH_JUDGING, closeness
from hegi_memory.records.judge import Judgement, judge
from hegi_memory.search.look import one_look
from hegi_memory.search.passages import focus
from hegi_memory.util.text import comparable

_NEIGHBOURS = 5


class _Neighbour(NamedTuple):
    memory: Memory
    passage: str
    closeness: float


def check(
    store: Store,
    claim: str,
    *,
    model: Model | None = None,
    skip: Callable[[Memory], bool] = lambda memory: False,
    siblings: Collection[str] = (),
    known: Sequence[Memory] = (),
) -> Finding:
    """Search afresh and judge the neighbours, with at most one model call.

    skip      memories that must not stop the claim: acknowledged, targeted, or never approved
    siblings  ids of memories from the same report, which stop it only if equal or in conflict
    known     memories that the store holds; a search that cannot find them is `low_recall`

    A failed search is `low_recall`. `UnavailableError`, and a failed model, are raised.
    """
    try:
        with one_look():
            hits = neighbours(store, claim, skip)
            missed = next((memory for memory in known if not _finds(store, memory, hits)), None)
    except UnavailableError:
        raise
    except Exception as error:
        return Finding("low_recall", reason=describe(error))
    if equal := tuple(h.memory for h in hits if comparable(h.memory.text) == comparable(claim)):
        return Finding("duplicate", equal)
    if missed:
        return Finding("low_recall", reason="the search missed a kept memory; run `hegi reindex`")
    near = []
    for hit in hits:
        passage = focus(hit, claim)
        if (measure := closeness(claim, passage)) >= WORTH_JUDGING:
            near.append(_Neighbour(hit.memory, passage.memory.text, measure))
    near.sort(key=lambda neighbour: -neighbour.closeness)
    judged = judge(model, claim, [n.passage for n in near]) if model and near else {}
    return _verdict(near, judged, siblings)


def neighbours(store: Store, claim: str, skip: Callable[[Memory], bool]) -> list[Hit]:
    """The best few matches that count. Any number of skipped ones cannot crowd them out."""
    depth = _NEIGHBOURS * 4
    while True:
        hits = store.search(claim, depth)
        kept = list(islice((hit for hit in hits if not skip(hit.memory)), _NEIGHBOURS))
        if len(kept) == _NEIGHBOURS or len(hits) < depth:
            return kept
        depth *= 8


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
