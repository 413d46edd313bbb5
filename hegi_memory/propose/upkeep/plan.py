"""One pass over one profile: what to propose, and what to remark on."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import select

from hegi_memory.config import load_config
from hegi_memory.db import marks
from hegi_memory.db.schema import proposals as table
from hegi_memory.errors import InputError
from hegi_memory.hermes import memory_files, settings, skills
from hegi_memory.hermes.conversations import open_state
from hegi_memory.hermes.skills import Skill
from hegi_memory.home import Home
from hegi_memory.language import terms
from hegi_memory.memory import catalogue, reach
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.ports import Model
from hegi_memory.model.proposals import OPEN_STATES, Candidate
from hegi_memory.model.sources import Evidence
from hegi_memory.propose.upkeep.freshness import Checker
from hegi_memory.propose.upkeep.judge import judge
from hegi_memory.records import daily, filing, notices
from hegi_memory.runtime import Runtime
from hegi_memory.stores.profile.base import file_memory
from hegi_memory.stores.profile.room import Room
from hegi_memory.util.text import one_line

# A store that was over its budget is left with room for a few new entries.
_GOAL = 0.9
_ASKED = """SELECT substr(content, 1, 500) FROM messages WHERE role = 'user'
    ORDER BY id DESC LIMIT 1000"""
# A skill that explains the marker quotes it in backticks, and is sound.
_MARK = re.compile(r"[ \t]*(?<!`)\[SKILL_PRUNED[^\]\n]*\]?")
_FRAME = re.compile(r"\A---\n(?s:.*?)\n---|^#.*", re.MULTILINE)

_STALE = Phrase("Stale: {why}.", "낡은 내용: {why}.")
_OUT_OF_DATE = Phrase("(Out of date: {why}.)", "(낡은 내용: {why}.)")
_CLASH = Phrase(
    "It contradicts a later entry, which stays: {other}\nIf this is the right one, reject this.",
    "뒤에 적힌 항목과 어긋나며, 그 항목은 남깁니다: {other}\n이쪽이 맞으면 이 제안을 거절하세요.",
)
_SUPERSEDED = Phrase("a later entry contradicts it", "뒤에 적힌 항목과 어긋납니다")
_MERGED = Phrase("These overlap, and no fact is lost.", "겹치는 항목이며, 빠지는 내용은 없습니다.")
_MOVED = Phrase(
    "This makes room, and it is still recalled.",
    "자리를 내려고 옮기며, 옮긴 뒤에도 계속 떠올립니다.",
)
_PRUNED = Phrase(
    "It holds a [SKILL_PRUNED] placeholder where text was lost.",
    "내용이 사라진 자리에 [SKILL_PRUNED] 표시만 남아 있습니다.",
)
_SIZE = Phrase(
    "{file} holds {now:,} of {limit:,} characters; with these changes, {then:,}.",
    "{file}: {limit:,}자 중 {now:,}자를 쓰고 있고, 모두 반영하면 {then:,}자가 됩니다.",
)
_STILL_OVER = Phrase(
    "{file} stays over its budget: the rest was rejected before, or cannot be copied safely.",
    "{file} 파일은 여전히 한도를 넘습니다. 나머지는 전에 거절했거나 안전하게 옮길 수 없습니다.",
)
_NOT_JOINED = Phrase(
    "Its agent does not recall from long-term memory yet, and would lose what moves there. "
    "First run: hegi setup --all-profiles --apply",
    "이 에이전트는 아직 장기 기억을 떠올리지 못해, 옮긴 내용을 잃게 됩니다. "
    "먼저 실행하세요: hegi setup --all-profiles --apply",
)
_UNSAFE = Phrase(
    "{id} holds a secret or an instruction to the agent; see `hegi forget {id} --purge`.",
    "{id}에 비밀 값이나 에이전트를 향한 지시가 있습니다. `hegi forget {id} --purge`를 참고하세요.",
)
_PROTECTED = Phrase(
    "{id} holds a [SKILL_PRUNED] placeholder, but it is a {kind} skill: restore it by hand.",
    "{id}에 [SKILL_PRUNED] 표시가 있지만 {kind} 스킬이어서 직접 복구해야 합니다.",
)
_STALE_SKILL = Phrase(
    "The skill {id} may be stale: {why}. See `hegi edit {id}`.",
    "{id} 스킬이 낡았을 수 있습니다: {why}. `hegi edit {id}`를 참고하세요.",
)


@dataclass
class Plan:
    candidates: list[Candidate] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """What could not be checked, and why. None of it is proposed."""
    refused: dict[str, float] = field(default_factory=dict)
    """See `Checker.refused`. It is kept under `refusals` for the next pass."""


def refusals(address: str) -> str:
    return f"upkeep.refused:{address}"


def make(rt: Runtime, home: Path, model: Model | None) -> Plan:
    """It writes nothing. A file that cannot be read is a remark, and the rest goes on."""
    with rt.db.read() as conn:
        language = notices.usual_language(rt, conn)
        before = marks.get(conn, refusals(rt.address(home)), {})
    now, hosts = rt.clock(), rt.config.upkeep.check_hosts
    today = rt.config.local_time(now).date()
    plan, own = Plan(), settings.read_or_defaults(home)
    try:
        installed = skills.installed(home, own.external_skill_dirs)
    except InputError as error:
        installed, plan.remarks = [], [str(error)]
    checker = Checker(own, language, today, now, hosts, before, {s.name for s in installed})
    plan.refused = checker.refused
    for name in (*memory_files.FILE_NAMES, "skills"):
        try:
            part = _Pass(rt, StoreRef(name, rt.address(home)), checker, plan)
            part.of_skills(installed) if name == "skills" else part.of_memory_file(model)
        except InputError as error:
            plan.remarks.append(str(error))
    plan.unchecked = list(dict.fromkeys(plan.unchecked))
    if any(candidate.first for candidate in plan.candidates) and not _recalls_from(rt, home):
        plan.remarks.insert(0, _NOT_JOINED(language))
    return plan


def _lately_asked(home: Path) -> list[str]:
    with suppress(InputError), open_state(Home(home).hermes_state, traceless=True) as db:
        return [str(text) for (text,) in db.rows(_ASKED, ())]
    return []


def _recalls_from(rt: Runtime, home: Path) -> bool:
    if home == rt.home.root:
        return True
    with suppress(InputError):
        curator = load_config(Home(home)).recall.home
        return curator is not None and curator.resolve() == rt.home.root
    return False


@dataclass
class _Pass:
    rt: Runtime
    ref: StoreRef
    checker: Checker
    plan: Plan
    taken: set[str] = field(default_factory=set)
    """The entries that are spoken for. No two proposals touch the same one."""
    disputed: set[str] = field(default_factory=set)
    freed: int = 0

    @property
    def language(self) -> Language:
        return self.checker.language

    def of_memory_file(self, model: Model | None) -> None:
        path = memory_files.path_of(self.checker.profile.home, self.ref.name)
        held = list(self.rt.store(self.ref).entries())
        if not held:
            return
        limit = self.checker.profile.limit(self.ref.name)
        size = memory_files.size(memory_files.read(path).entries)
        entries = [entry for entry in held if self._can_be_copied(entry)]
        room = Room(self.ref, entries, limit, self.rt.forest, self.checker.today.isoformat())
        with self.rt.db.read() as conn:
            self.taken |= {entry.id for entry in daily.spoken_for(conn, self.ref, "upkeep")}
        self._freshen(entries, room, path)
        self._consolidate(entries, room, model)
        if size > limit:
            for entry in self._least_needed_first(entries, room):
                if size - self.freed > limit * _GOAL:
                    self._offer(room.move(entry), _MOVED(self.language))
        if self.freed:
            values = {"now": size, "limit": limit, "then": max(0, size - self.freed)}
            self.plan.remarks.append(_SIZE(self.language, file=path.name, **values))
        if size - self.freed > limit:
            self.plan.remarks.append(_STILL_OVER(self.language, file=path.name))

    def of_skills(self, installed: Sequence[skills.Skill]) -> None:
        for skill in installed:
            if skill.origin == "external":
                continue
            for damaged in _damaged_files(skill):
                if skill.protection:
                    remark = _PROTECTED(self.language, id=damaged.id, kind=skill.protection)
                    self.plan.remarks.append(remark)
                    continue
                change = _repair(self.ref, damaged)
                self._offer([change], _PRUNED(self.language))
                if change.op == "remove" and damaged.id == skill.name:
                    break  # its whole folder goes
            # A skill is full of examples, so what it names is remarked on, never proposed.
            doubts = self.checker.doubts(skill.text) if skill.origin == "local" else []
            if why := "; ".join([doubt.reason for doubt in doubts if doubt.stale][:3]):
                self.plan.remarks.append(_STALE_SKILL(self.language, id=skill.name, why=why))

    def _freshen(self, entries: Sequence[Memory], room: Room, path: Path) -> None:
        written = self.rt.config.local_time(path.stat().st_mtime).date()
        for entry in entries:
            if _MARK.search(entry.text):
                self._offer([_repair(self.ref, entry)], _PRUNED(self.language))
                continue
            doubts = self.checker.doubts(entry.text, min(written, self.checker.today))
            self.plan.unchecked += [doubt.reason for doubt in doubts if not doubt.stale]
            if why := "; ".join(doubt.reason for doubt in doubts if doubt.stale):
                self._offer(self._retired(room, entry, why), _STALE(self.language, why=why))

    def _consolidate(self, entries: Sequence[Memory], room: Room, model: Model | None) -> None:
        left = self._free(entries)
        judged = judge([entry.text for entry in left], model)
        for earlier, later in ((left[a], left[b]) for a, b in judged.contradictions):
            note = _CLASH(self.language, other=one_line(later.text))
            self._offer(self._retired(room, earlier, _SUPERSEDED(self.language)), note)
        # A merge would hide the clash.
        self.disputed = {left[place].id for pair in judged.contradictions for place in pair}
        room.reserve(entry for entry in entries if entry.id in self.taken | self.disputed)
        for saving in list(room.savings()):
            if saving.changes[-1].op == "replace":
                self._offer(saving.changes, _MERGED(self.language))
        for places, text in judged.merges:
            targets = tuple(left[place] for place in places)
            merge = Change(self.ref, "replace", text, audience=EVERYONE, targets=targets)
            if self.disputed.isdisjoint(target.id for target in targets):
                self._offer([merge], _MERGED(self.language))

    def _retired(self, room: Room, entry: Memory, why: str) -> list[Change]:
        """The copy says that it is out of date, since an agent will still be reminded of it."""
        copy, removal = room.move(entry)
        mark = _OUT_OF_DATE(self.language, why=why)
        return [replace(copy, text=f"{copy.text}\n{mark}"), removal]

    def _least_needed_first(self, entries: Sequence[Memory], room: Room) -> list[Memory]:
        """What a person approved goes last, and before it what is in use. Else the oldest first."""
        home = self.checker.profile.home
        asked = [terms.content(text) - terms.everyday() for text in _lately_asked(home)]

        def uses(entry: Memory) -> int:
            """Every prompt holds it, so it is of use where a message is about it."""
            own = terms.content(entry.text) - terms.everyday()
            bearing = sum(len(own & words) >= (2 if len(own) > 3 else 1) for words in asked)
            return bearing + len([*reach.given(home, entry.id)])

        with self.rt.db.read() as conn:
            approved = {e.id for e in entries if catalogue.of(conn).is_approved(self.ref, e)}
        return sorted(
            self._free(entries),
            key=lambda e: (e.id in self.disputed, room.need_for(e), e.id in approved, uses(e)),
        )

    def _offer(self, changes: Sequence[Change], note: str) -> None:
        *first, change = changes
        if self.taken & {target.id for target in change.targets}:
            return
        source = memory_files.FILE_NAMES.get(self.ref.name, self.ref.name)
        # Evidence is written into the forest's copy, so it quotes no entry that stays.
        evidence = tuple(Evidence(source, e.id, one_line(e.text, 300)) for e in change.targets)
        candidate = Candidate("upkeep", change, evidence, tuple(first), (note,), gated=False)
        if self._was_settled(candidate):
            return
        self.plan.candidates.append(candidate)
        self.taken |= {target.id for target in change.targets}
        joint = len(memory_files.DELIMITER)
        self.freed += sum(len(target.text) + joint for target in change.targets)
        self.freed -= len(change.text) + joint if change.text else 0

    def _was_settled(self, candidate: Candidate) -> bool:
        """Rejected or undone; or carried out, and then written again because it is needed."""
        same = select(table.c.id).where(table.c.identity == filing.identity_of(candidate))
        settled = same.where(table.c.state.not_in((*OPEN_STATES, "superseded")))
        with self.rt.db.read() as conn:
            return conn.scalar(settled.limit(1)) is not None

    def _can_be_copied(self, entry: Memory) -> bool:
        if filing.can_be_copied(entry.text):
            return True
        self.plan.remarks.append(_UNSAFE(self.language, id=entry.id))
        return False

    def _free(self, entries: Sequence[Memory]) -> list[Memory]:
        return [entry for entry in entries if entry.id not in self.taken]


def _repair(store: StoreRef, damaged: Memory) -> Change:
    """Take the placeholders out, or the whole entry if they were all that it had."""
    lines = damaged.text.split("\n")
    kept = (_MARK.sub("", line) for line in lines if not _MARK.fullmatch(line.rstrip()))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()
    if not re.search(r"\w", _FRAME.sub("", text)):
        return Change(store, "remove", audience=EVERYONE, targets=(damaged,))
    return Change(store, "replace", text, damaged.title, audience=EVERYONE, targets=(damaged,))


def _damaged_files(skill: Skill) -> Iterator[Memory]:
    """Its `SKILL.md` and its supporting notes, by the ids that the skills store gives them."""
    folder = skill.path.parent
    paths = {skill.name: skill.path} if _MARK.search(skill.text) else {}
    for name in skills.SUPPORT_FOLDERS:
        for path in sorted((folder / name).rglob("*.md")):
            paths[f"{skill.name}/{path.relative_to(folder).as_posix()}"] = path
    for memory_id, path in paths.items():
        with suppress(InputError):
            if (memory := file_memory(memory_id, path)) and _MARK.search(memory.text):
                yield memory
