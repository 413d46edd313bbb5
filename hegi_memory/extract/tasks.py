"""Turns claims about tasks into action items: new ones, or changes to those that are open."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import islice

from hegi_memory.language import dates, names, terms
from hegi_memory.model.claims import Claim, Talk
from hegi_memory.model.minutes import ActionItem, ActionStatus
from hegi_memory.util.text import digest

EVERYONE = re.compile(r"(?:the )?(?:everyone|everybody|all|team|group)|모두|전원|다 같이", re.I)
_STATUS: dict[str, ActionStatus] = {"action": "open", "done": "done", "cancelled": "cancelled"}
# They say how far a task has got, not which task it is.
_PROGRESS = terms.content(
    "finish finished complete done ready already need needed longer more anymore cancel cancelled "
    "skip drop forget never mind don worry bother deadline due move push postpone extend back now "
    "take over make sure task 마무리 끝내 끝냈 끝났 끝낼 완료 마쳤 취소 필요 없습 없어 "
    "마감 기한 미루 미룹 연기 연장 맡아 맡겠 됐습 해도 않아 돼요 이미 이제"
)
# More than any group has open, and few enough that a pasted list takes no time.
_COMPARED = 300


def about(text: str, owner: str, items: Iterable[ActionItem]) -> ActionItem | None:
    """The one open item that a remark such as "the rerun is done" refers to."""
    said = subject(text)
    scored = []
    for item in items:
        task = subject(item.title)
        shared, is_theirs = said & task, _is_shared(owner, item.owner)
        if item.status != "open" or not shared or _numbers_differ(said, task):
            continue
        # Words of its own on both sides make it another task, unless far more is shared.
        apart = min(len(said - task), len(task - said))
        if not apart or len(shared) >= apart + (1 if is_theirs else 2):
            scored.append(((len(shared), is_theirs), item))
    top = max((score for score, _ in scored), default=None)
    best = [item for score, item in scored if score == top]
    return best[0] if len(best) == 1 else None


@lru_cache(maxsize=1024)
def subject(text: str) -> frozenset[str]:
    """What a task is, apart from when it is due and how far it has got."""
    for mention in reversed(dates.find(text, date(2000, 1, 1))):
        text = f"{text[: mention.start]} {text[mention.end :]}"
    return terms.content(text) - _PROGRESS


def settle(
    talk: Talk, claims: Iterable[Claim], meeting_id: str, earlier: Sequence[ActionItem] = ()
) -> tuple[list[ActionItem], list[ActionItem]]:
    """The items that the meeting set or changed, and the open ones that it left alone.

    `earlier` are those that its last revision set. They keep their ids.
    """
    items = {item.action_id: item for item in talk.open_items}
    touched: dict[str, ActionItem] = {}
    for claim in claims:
        if claim.kind not in _STATUS:
            continue
        latest = [*islice(reversed(items.values()), _COMPARED)][::-1]
        known = items.get(claim.item) or _meant(talk, claim, latest)
        if known:
            item = _changed(known, claim, known.action_id in touched)
        elif claim.kind == "action":
            item = _new(claim, meeting_id, [old for old in earlier if old.action_id not in items])
        else:
            continue
        items[item.action_id] = touched[item.action_id] = item
    return [*touched.values()], [item for item in talk.open_items if item.action_id not in touched]


def _meant(talk: Talk, claim: Claim, items: Iterable[ActionItem]) -> ActionItem | None:
    if claim.kind != "action":
        return about(claim.text, claim.owner or talk.by_id[claim.cites[0].id].speaker, items)
    return next((item for item in items if item.status == "open" and _repeats(claim, item)), None)


def _repeats(claim: Claim, item: ActionItem) -> bool:
    """Two people can each be given the same task."""
    new, old = subject(claim.text), subject(item.title)
    overlap = len(new & old) / (len(new | old) or 1)
    if not new or not (new <= old or overlap >= (0.6 if old <= new else 0.7)):
        return False
    is_anothers = claim.owner and item.owner and not _is_shared(claim.owner, item.owner)
    return not (is_anothers or _numbers_differ(new, old))


def _is_shared(owners: str, others: str) -> bool:
    return any(names.is_same(a, b) for a in owners.split(", ") for b in others.split(", "))


def _numbers_differ(one: frozenset[str], other: frozenset[str]) -> bool:
    return all(any(word[0].isdigit() for word in side) for side in (one - other, other - one))


def _changed(item: ActionItem, claim: Claim, is_from_this_meeting: bool) -> ActionItem:
    cited = {*claim.ids, *(item.source_message_ids if is_from_this_meeting else ())}
    return replace(
        item,
        description=claim.cites[0].quote,
        source_message_ids=tuple(sorted(cited)),
        owner=(claim.kind == "action" and claim.owner) or item.owner,
        priority="high" if claim.urgent else item.priority,
        status=_STATUS[claim.kind],
        deadline=claim.deadline or item.deadline,
    )


def _new(claim: Claim, meeting_id: str, earlier: Sequence[ActionItem]) -> ActionItem:
    same = next((item for item in earlier if _repeats(claim, item)), None)
    seed = f"{meeting_id} {claim.ids} {claim.owner} {claim.text}"
    return ActionItem(
        action_id=same.action_id if same else f"a-{digest(seed)[:8]}",
        title=claim.text,
        description=claim.cites[0].quote,
        source_message_ids=claim.ids,
        owner=claim.owner,
        priority="high" if claim.urgent else "normal",
        deadline=claim.deadline,
        meeting_id=meeting_id,
    )
