"""Proposes a procedure as a new skill, and a correction of one as a patch to it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from hegi_memory.extract import shell
from hegi_memory.hermes import settings, skills
from hegi_memory.language import sentences
from hegi_memory.language.relate import relate, words
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.memory import Change, StoreRef
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import Candidate
from hegi_memory.propose.lessons.plan import Offer, Plan, Point, evidence_of, grouped
from hegi_memory.propose.lessons.sightings import Sighting
from hegi_memory.records import filing

_TOLD = Phrase("From your correction.", "고쳐 주신 내용입니다.")
_REPEATED = Phrase(
    "The agent ran these steps {count} times.", "에이전트가 이 절차를 {count}번 실행했습니다."
)
_READERS = Phrase(
    "Every chat of this profile can load this skill.",
    "이 프로필의 모든 대화가 이 스킬을 불러올 수 있습니다.",
)
_RESTART = Phrase(
    "A running gateway lists a new skill after its next restart.",
    "실행 중인 게이트웨이는 다시 시작한 뒤에 새 스킬을 목록에 올립니다.",
)
_RUN_TIMES = 2
_SHARED_WORDS = 2
_FENCED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"`([^`\n]+)`")


class Skills:
    """One profile's skills, as they are now. Each gets one proposal, with all that is new to it."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._ref = StoreRef("skills", plan.address)
        external = settings.read_or_defaults(plan.home).external_skill_dirs
        self._installed = skills.installed(plan.home, external)

    def corrected_by(self, lesson: Lesson) -> str:
        """The skill that was in use and that this lesson is about, if it may be changed."""
        skill = skills.named(self._installed, lesson.details.get("skill", ""))
        if self._plan.audience_for(lesson) != EVERYONE:
            return ""
        if skill is None or lesson.about != "work" or not _is_changeable(skill):
            return ""
        shared = words(lesson.text) & words(skill.text.replace("-", " "))
        return skill.name if len(shared) >= _SHARED_WORDS else ""

    def propose(self, procedures: Sequence[Sighting], corrections: Sequence[Point]) -> list[Point]:
        """Every chat can load a skill, so steps that not all may see are returned, as entries."""
        plan, entries = self._plan, list[Point]()
        points = [Point(s[0].lesson, s) for s in plan.alike(procedures) if self._is_a_procedure(s)]
        for name, group in grouped([*points, *corrections], self._name_for).items():
            unsettled = plan.unsettled([s for point in group for s in point.seen])
            wanted = [point for point in group if self._is_wanted(point, unsettled)]
            own = [point for point in wanted if plan.scope(point.lesson) != EVERYONE]
            entries += [self._as_entry(name, point) for point in own]
            if wanted := [point for point in wanted if point not in own]:
                self._offer(name, sorted(wanted, key=lambda point: point.lesson.at))
        return entries

    def _as_entry(self, name: str, point: Point) -> Point:
        text = f"{point.lesson.details['title']}:\n{point.lesson.text}"
        return Point(replace(point.lesson, text=text), point.seen, self._change(name, [point]))

    def _is_a_procedure(self, seen: Sequence[Sighting]) -> bool:
        """Steps that were only repeated are nothing new if a skill led to them, or holds them."""
        lessons = [sighting.lesson for sighting in seen]
        if any(lesson.details["told"] for lesson in lessons):
            return True
        is_guided = any("skill" in lesson.details for lesson in lessons)
        is_held = any(holds(s.text, lessons[0].text) for s in self._installed)
        return len(lessons) >= _RUN_TIMES and not (is_guided or is_held)

    def _is_wanted(self, point: Point, unsettled: Sequence[Sighting]) -> bool:
        plan, lesson = self._plan, point.lesson
        if not any(sighting in unsettled for sighting in point.seen):
            return False
        identities = {self._identity(lesson), *(s.offer for s in point.seen if s.offer)}
        if any(map(plan.was_declined, identities)):
            return False
        is_rerun = lesson.kind == "procedure" and not lesson.details["told"]
        if is_rerun and any(p.state == "committed" for i in identities for p in plan.filed_as(i)):
            return False
        return not plan.is_attack(lesson.text, lesson.details.get("title", ""))

    def _name_for(self, point: Point) -> str:
        lesson = point.lesson
        if name := self.corrected_by(lesson):
            return name
        base = lesson.details["name"]
        names = (base if n == 1 else f"{base}-{n}" for n in count(1))
        return next(name for name in names if self._is_free(name, bool(lesson.details["told"])))

    def _is_free(self, name: str, may_patch: bool) -> bool:
        skill = skills.named(self._installed, name)
        if skill is None:
            return not (skills.folder_of(self._plan.home) / name).exists()
        return may_patch and _is_changeable(skill)

    def _change(self, name: str, points: Sequence[Point]) -> Change | None:
        plan, newest = self._plan, points[-1].lesson
        held = plan.rt.store(self._ref).get(name)
        title = newest.details.get("title", "")
        text = held.text if held else skills.render(name, title, f"# {title}")
        for point in points:
            lesson = point.lesson
            if lesson.kind == "procedure":
                text = with_steps(text, lesson.text, not self.corrected_by(lesson))
            else:
                text = with_correction(text, lesson.text)
        if held and text == held.text:
            return None
        return Change(
            self._ref,
            "replace" if held else "add",
            text,
            title=f"{name}/SKILL.md",
            date=plan.day(newest.at, newest.audience),
            audience=EVERYONE,
            targets=(held,) if held else (),
            fields={"name": name, "origin": newest.audience},
        )

    def _offer(self, name: str, points: Sequence[Point]) -> None:
        plan, newest = self._plan, points[-1].lesson
        if (change := self._change(name, points)) is None:
            return
        seen = [sighting for point in reversed(points) for sighting in point.seen]
        is_told = any(sighting.lesson.details.get("told", "yes") for sighting in seen)
        why = (_TOLD if is_told else _REPEATED)(plan.language, count=len(seen))
        restart = () if change.targets else (_RESTART(plan.language),)
        notes = (f"{why} {_READERS(plan.language)}", *restart)
        identity = self._identity(newest)
        candidate = Candidate("skill", change, evidence_of(seen), (), notes, identity, gated=False)
        plan.offers.append(Offer(candidate, seen, plan.waiting(seen)))

    def _identity(self, lesson: Lesson) -> str:
        return self._plan.identity("skill", lesson.key)


def _is_changeable(skill: skills.Skill) -> bool:
    """A secret in a skill would be cut out of the patched text."""
    text = skill.text.strip()
    return not (skill.protection or skill.problem) and filing.safe(text) == text


def with_steps(text: str, steps: str, is_its_own: bool) -> str:
    """Steps for the skill's own task replace its steps. Others stand beside them."""
    heading = "Steps" if is_its_own else "Corrected steps"
    before, _, after = _around(text, heading)
    return _joined(before, heading, steps, after)


def with_correction(text: str, correction: str) -> str:
    """It takes the place of an earlier correction that it reverses."""
    if any(relate(part, correction) == "same" for part in sentences.sentences(text)):
        return text
    before, section, after = _around(text, "Corrections")
    lines = [line for line in section.splitlines() if relate(correction, line[2:]) != "opposite"]
    return _joined(before, "Corrections", "\n".join([*lines, f"- {correction}"]), after)


def holds(text: str, steps: str) -> bool:
    """Whether the skill already has each command of these steps."""
    shapes = [shell.shape(command) for command in _COMMAND.findall(steps)]
    return bool(shapes) and all(part in text for shape in shapes for part in shape.split("; "))


def _around(text: str, heading: str) -> tuple[str, str, str]:
    """The text before a section, its body, and the text after it."""
    prose = _FENCED.sub(lambda block: "_" * len(block[0]), text)
    section = re.search(rf"^## {heading}[ \t]*$(.*?)(?=^##? |\Z)", prose, re.MULTILINE | re.DOTALL)
    if not section:
        return text, "", ""
    body = text[section.start(1) : section.end()].strip()
    return text[: section.start()], body, text[section.end() :]


def _joined(before: str, heading: str, body: str, after: str) -> str:
    return f"{before.rstrip()}\n\n## {heading}\n\n{body}\n\n{after}".strip()
