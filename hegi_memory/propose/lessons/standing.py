"""Which of the things that an operator has said still stand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hegi_memory.language.relate import Neighbours, relate
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.memory import Change
from hegi_memory.propose.lessons.plan import Plan, grouped
from hegi_memory.propose.lessons.sightings import Sighting

_STEERED_TIMES = 3


@dataclass(eq=False)
class Point:
    """One lesson, and every time that it was seen, the newest first."""

    lesson: Lesson
    seen: list[Sighting]
    as_skill: Change | None = None
    """For steps that may not become a skill unless they are shared: that skill."""


def points(plan: Plan, seen: Sequence[Sighting]) -> list[Point]:
    """The lessons that no later one reverses, the weightiest first. `seen` is newest first."""
    kept, near = list[Point](), Neighbours[Point]()
    for group in grouped(seen, lambda sighting: _key(plan, sighting.lesson)).values():
        point = Point(group[0].lesson, group)
        lesson = point.lesson
        if lesson.kind == "workaround":
            kept.append(point)
        elif lesson.kind != "steering" or len(group) >= _STEERED_TIMES:
            later = [p for p in near.of(lesson.text) if plan.scope(p.lesson) == plan.scope(lesson)]
            if _stands_alone(plan, point, later):
                kept.append(point)
                near.add(lesson.text, point)
    return sorted(kept, key=_rank)


def _rank(point: Point) -> tuple[int, int, float, int]:
    weight = max(sighting.lesson.weight for sighting in point.seen)
    return -weight, -len(point.seen), point.lesson.at, point.lesson.row


def _stands_alone(plan: Plan, point: Point, later: Sequence[Point]) -> bool:
    lesson = point.lesson
    for other in later:
        says_more = relate(lesson.text, other.lesson.text) == "same"
        if relate(other.lesson.text, lesson.text) == "same" or says_more:
            other.seen += point.seen
            if says_more and len(lesson.text) > len(other.lesson.text):
                other.lesson = replace(lesson, at=other.lesson.at)
            return False
    # Two sentences of one message are meant together.
    if any(
        p.lesson.at > lesson.at and relate(p.lesson.text, lesson.text) == "opposite" for p in later
    ):
        plan.reversed += plan.waiting(point.seen)
        return False
    return True


def _key(plan: Plan, lesson: Lesson) -> str:
    return f"{lesson.kind} {plan.scope(lesson)} {lesson.key}"
