"""Proposes fixed errors for the error bank: one new version of each file."""

from collections.abc import Sequence

from hegi_memory.model.memory import Change, StoreRef
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import Candidate
from hegi_memory.propose.lessons.plan import Offer, Plan, evidence_of
from hegi_memory.propose.lessons.sightings import Sighting
from hegi_memory.stores.profile import bank
from hegi_memory.util.text import digest

_NOTE = Phrase(
    "A later run passed. When this error shows up again, recall offers the fix.",
    "이후 실행이 통과했습니다. 같은 오류가 다시 나면 이 해결책을 알려 줍니다.",
)


def propose(plan: Plan, seen: Sequence[Sighting]) -> None:
    """Hermes does not load these files, so each can keep the audience of its cases."""
    taken: set[str] = set()
    for group in plan.alike(seen):
        wanted = [sighting for sighting in plan.unsettled(group) if _is_wanted(plan, sighting)]
        if wanted and (candidate := _candidate(plan, _file_for(plan, wanted, taken), wanted)):
            plan.offers.append(Offer(candidate, wanted, plan.waiting(group)))


def _file_for(plan: Plan, seen: Sequence[Sighting], taken: set[str]) -> str:
    """The error's own file, unless that is another audience's."""
    lesson, ref = seen[0].lesson, StoreRef("error-bank", plan.address)
    held, scope = plan.rt.store(ref).get(lesson.key), plan.scope(lesson)
    theirs = plan.circle(plan.audience_of(ref, held)) if held else scope
    if theirs != scope or (lesson.key in taken and not held):
        return f"{lesson.key}--{digest(scope)[:6]}"
    taken.add(lesson.key)
    return lesson.key


def _is_wanted(plan: Plan, sighting: Sighting) -> bool:
    is_declined = plan.was_declined(_identity(plan, sighting))
    return not (is_declined or plan.is_attack(*sighting.lesson.details.values()))


def _candidate(plan: Plan, entry_id: str, seen: Sequence[Sighting]) -> Candidate | None:
    ref, newest = StoreRef("error-bank", plan.address), seen[0].lesson
    held = plan.rt.store(ref).get(entry_id)
    cases = [_case(plan, sighting) for sighting in seen]
    text = bank.updated(held.text if held else "", entry_id, newest.details["code"], cases)
    if held and text == held.text:
        return None
    change = Change(
        ref,
        "replace" if held else "add",
        text,
        title=entry_id,
        date=plan.day(newest.at, newest.audience),
        audience=plan.audience_for(newest),
        targets=(held,) if held else (),
        fields={"id": entry_id, "origin": newest.audience},
    )
    notes = (f"{_NOTE(plan.language)} {plan.who_sees(change.audience)}",)
    identity = _identity(plan, seen[0])
    return Candidate("fixed_error", change, evidence_of(seen), (), notes, identity, gated=False)


def _case(plan: Plan, sighting: Sighting) -> bank.Case:
    details = sighting.lesson.details
    when = plan.rt.config.local_time(sighting.lesson.at).strftime("%Y-%m-%d %H:%M:%S")
    return bank.Case(when, details["symptom"], details["cause"], details["fix"])


def _identity(plan: Plan, sighting: Sighting) -> str:
    lesson = sighting.lesson
    return plan.identity(lesson.kind, lesson.key, lesson.details["fix"])
