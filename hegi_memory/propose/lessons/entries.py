"""Proposes a lesson as an entry of `USER.md` or `MEMORY.md`, or else of the forest."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from hegi_memory.errors import HegiError
from hegi_memory.hermes import memory_files, settings, threats
from hegi_memory.language import sentences
from hegi_memory.language.relate import Neighbours, relate
from hegi_memory.memory import catalogue
from hegi_memory.model.audience import EVERYONE, TERMINAL
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Proposal
from hegi_memory.propose.lessons.plan import Offer, Plan, Point, evidence_of, is_stuck
from hegi_memory.records import filing, outside
from hegi_memory.stores.profile.room import Room
from hegi_memory.util.text import comparable, one_line

_TIMES = Phrase("Seen {count} times.", "{count}번 나왔습니다.")
_QUOTE = Phrase("You said: “{quote}”", "하신 말씀: “{quote}”")
_READERS = Phrase(
    "Every chat of this profile reads {file}.", "이 프로필의 모든 대화가 {file} 파일을 읽습니다."
)
_CRON = Phrase("The cron job gets it through recall.", "이 cron 작업에는 회상을 통해 전달됩니다.")
_PINNED = Phrase("It is given in every session there.", "그곳의 모든 세션에 전달됩니다.")
_IF_SHARED = Phrase(
    "If you share it, this is written to {file} instead:", "공유하시면 대신 {file}에 이렇게 씁니다:"
)
_IN_PLACE_OF = Phrase("In place of: {text}", "교체 대상: {text}")
_OFF = Phrase(
    "Hermes's configuration turns {file} off, so it goes to long-term memory.",
    "Hermes 설정에서 {file} 파일이 꺼져 있어 장기 기억에 저장합니다.",
)
_NO_ROOM = Phrase(
    "It does not fit in {file}, so it goes to long-term memory.",
    "{file} 파일에 자리가 없어 장기 기억에 저장합니다.",
)
_ROOM = Phrase(
    "It does not fit in {file} ({used:,} of {limit:,} characters) without the changes above. "
    "What moves out is still recalled.",
    "위 변경 없이는 {file} 파일({limit:,}자 중 {used:,}자 사용)에 들어가지 않습니다. "
    "옮긴 기억도 계속 떠올립니다.",
)
_BLANKED = Phrase(
    "Warning: Hermes will blank this entry for “{words}”. Reply with your own wording.",
    "주의: “{words}” 때문에 Hermes가 이 항목을 가립니다. 문장을 고쳐서 답장하세요.",
)
_AGAIN = Phrase(
    "You had to say this again after it was kept: “{quote}”",
    "기억한 뒤에도 다시 말씀하셨습니다: “{quote}”",
)
_AS_PIN = Phrase(
    "A pin gives it with the first message of every session.",
    "고정하면 모든 세션의 첫 메시지와 함께 전달합니다.",
)
_UNHEEDED = Phrase(
    "Said again, though it is kept: “{text}” Other words may help: hegi edit {id}",
    "기억하고 있는데도 다시 말씀하셨습니다: “{text}” 문장을 바꿔 보세요: hegi edit {id}",
)
_PIN = {"pinned": "true"}
_FOREST_HITS = 5

_Held = tuple[StoreRef, Memory, str]
"""A store, an entry of it, and one sentence of that entry."""


class Entries:
    """One profile's two files, as they are now."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._rt = plan, plan.rt
        self._settings = settings.read_or_defaults(plan.home)
        self._past = Neighbours[Proposal]()
        for proposal in plan.past:
            if proposal.candidate.kind == "correction":
                self._past.add(proposal.text, proposal)
        self._held = Neighbours[_Held]()
        self._files = {
            name: memory_files.read(memory_files.path_of(plan.home, name))
            for name in memory_files.FILE_NAMES
            if self._settings.is_on(name)
        }
        self._rooms = {name: self._open(name) for name in self._files}
        with self._rt.db.read() as conn:
            # What others wrote in a forest is left to the gate.
            self._has_forest = outside.has_written(conn, self._rt.forest.name)
        self._targeted: set[str] = set()
        plan.remarks |= {line: EVERYONE for file in self._files.values() for line in file.problems}

    def propose(self, points: Sequence[Point], asides: Sequence[Point] = ()) -> None:
        """`asides` are no lessons by themselves, but may repeat one."""
        changes = [(point, found) for point in points if (found := self._changes(point))]
        new = [point for point, _ in changes]
        again = map(self._again, [*(point for point in points if point not in new), *asides])
        self._plan.offers += filter(None, again)
        for room in self._rooms.values():
            room.reserve(target for _, (change, _) in changes for target in change.targets)
        for point, (change, widened) in changes:
            candidate = self._candidate(point, change, widened)
            self._plan.offers.append(Offer(candidate, point.seen, self._plan.waiting(point.seen)))

    def _open(self, name: str) -> Room:
        ref = StoreRef(name, self._plan.address)
        entries = list(self._rt.store(ref).entries())
        for held in _by_sentence(ref, entries):
            self._held.add(held[2], held)
        today = self._plan.day(self._rt.clock())
        room = Room(ref, entries, self._settings.limit(name), self._rt.forest, today)
        for proposal in self._plan.past:
            if proposal.state in OPEN_STATES and not is_stuck(proposal):
                room.reserve(t for change in proposal.candidate.changes for t in change.targets)
        return room

    def _changes(self, point: Point) -> tuple[Change, Change | None] | None:
        """The change, and what sharing it would write. None if it is not to be proposed."""
        plan, lesson = self._plan, point.lesson
        viewer = replace(plan.readers.viewer, places=(lesson.audience,))
        earlier = [p for p in self._past.of(lesson.text) if _is_repeated(p.text, lesson)]
        earlier = [p for p in earlier if viewer.may_see(p.change.audience)]
        for identity in {self._identity(lesson), *(sighting.offer for sighting in point.seen)}:
            earlier += plan.filed_as(identity)
        if any(self._covers(proposal, lesson) for proposal in earlier):
            return None
        held = [one for one in self._near(lesson.text) if viewer.may_see(self._audience(*one[:2]))]
        if any(_is_repeated(text, lesson) for _, kept, part in held for text in (part, kept.text)):
            return None
        if plan.is_attack(lesson.text):
            return None
        fields = {"topic": lesson.topic, "profile": plan.address, "origin": lesson.audience}
        held_for = {"cron_job": lesson.details.get("cron_job", ""), "valid_until": lesson.until}
        fields |= {name: value for name, value in held_for.items() if value}
        name = "memory" if lesson.about == "work" or lesson.kind == "workaround" else "user"
        store, day = StoreRef(name, plan.address), plan.day(lesson.at, lesson.audience)
        wide = Change(store, "add", lesson.text, date=day, audience=EVERYONE, fields=fields)
        reversible = () if lesson.kind == "workaround" else held
        if (seen_by := plan.audience_for(lesson)) == EVERYONE:
            return self._replacing(wide, reversible), None
        # Hermes's files are in every prompt, and a rule must not be lost for staying out of them.
        is_told = lesson.kind in ("correction", "steering")
        if is_told and lesson.is_rule and lesson.about != "private":
            fields = fields | _PIN
        own = self._replacing(replace(wide, audience=seen_by, fields=fields), reversible)
        if own.op != "add":
            return own, None
        return own, point.as_skill or self._if_it_fits(self._replacing(wide, reversible))

    def _again(self, point: Point) -> Offer | None:
        """A correction that is needed again has not worked: pin it, or take the new words."""
        plan, lesson, forest = self._plan, point.lesson, self._rt.forest
        viewer = replace(plan.readers.viewer, places=(lesson.audience,))
        # It may have been kept in the approver's own wording.
        own = [p.text for p in plan.filed_as(self._identity(lesson)) if p.state == "committed"]
        held = self._near(lesson.text, *own)
        with self._rt.db.read() as conn:
            known = catalogue.of(conn)
            kept = [
                (row, entry, part)
                for ref, entry, part in held
                if known.is_approved(ref, entry) and (_is_repeated(part, lesson) or part in own)
                if (row := known.standing(ref, entry.id)) and viewer.may_see(row.audience)
            ]
        if lesson.kind == "workaround" or not kept:
            return None
        row, entry, part = max(kept, key=lambda one: (one[0].pinned, one[0].store == forest))
        identity = plan.identity("again", entry.id, str(row.pinned))
        if lesson.at <= row.approved_at or entry.id in self._targeted or plan.filed_as(identity):
            return None
        fields = {"profile": plan.address, **row.fields, "origin": lesson.audience}
        day, text = plan.day(lesson.at, lesson.audience), entry.text.replace(part, lesson.text, 1)
        change = Change(row.store, "replace", text, entry.title, day, entry.project, row.audience)
        change = replace(change, targets=(entry,), fields=fields)
        notes = [_AGAIN(plan.language, quote=one_line(lesson.evidence[0].quote, 400))]
        # New words must say as much, and reach no more people than heard them.
        is_better = (
            lesson.kind == "correction"
            and comparable(part) != comparable(lesson.text)
            and relate(lesson.text, part) == "same"
            and plan.scope(lesson) == plan.circle(row.audience)
            and not threats.attack_in(text)
            and (row.pinned or self._if_it_fits(change))
        )
        self._targeted.add(entry.id)
        if not is_better:
            if row.pinned or "merge" not in self._rt.store(forest).operations:
                remark = _UNHEEDED(plan.language, text=one_line(part, 200), id=entry.id)
                plan.remarks[remark] = lesson.audience
                return None
            notes.append(_AS_PIN(plan.language))
            pin = replace(change, op="merge", text=entry.text, fields={**fields, "pin": "pin"})
            copy = Change(forest, "add", part, "", day, "", EVERYONE, fields=fields | _PIN)
            change = pin if row.store == forest else self._for_forest(copy)
        said, is_new = evidence_of(point.seen[:1]), change.op == "add"
        offer = Candidate("correction", change, said, (), tuple(notes), identity, gated=is_new)
        return Offer(offer, point.seen)

    def _if_it_fits(self, change: Change) -> Change | None:
        name, gone = change.store.name, {target.text for target in change.targets}
        if name not in self._files:
            return None
        size = memory_files.size([*set(self._files[name].entries) - gone, change.text])
        return change if size <= self._settings.limit(name) else None

    def _covers(self, proposal: Proposal, lesson: Lesson) -> bool:
        """What was kept and has since gone is proposed again if the operator says it again."""
        if proposal.state != "committed":
            return proposal.state != "superseded" and not is_stuck(proposal)
        held = self._near(proposal.text)
        is_kept = any(comparable(proposal.text) in comparable(entry.text) for _, entry, _ in held)
        return is_kept or lesson.at <= proposal.created_at

    def _replacing(self, change: Change, held: Iterable[_Held]) -> Change:
        """Of an entry that says several things, only the reversed sentence is replaced."""
        for ref, entry, sentence in held:
            if entry.id in self._targeted or relate(change.text, sentence) != "opposite":
                continue
            circles = {self._plan.circle(a) for a in (self._audience(ref, entry), change.audience)}
            if len(circles) == 1 and filing.can_be_copied(entry.text):
                self._targeted.add(entry.id)
                text = entry.text.replace(sentence, change.text, 1)
                return replace(change, store=ref, op="replace", text=text, targets=(entry,))
        return change

    def _candidate(self, point: Point, change: Change, widened: Change | None) -> Candidate:
        lesson, language = point.lesson, self._plan.language
        change, first, where = self._placed(change)
        about = [_TIMES(language, count=len(point.seen))] if len(point.seen) > 1 else []
        about += [where, *([_CRON(language)] if "cron_job" in change.fields else [])]
        notes = [" ".join(about)]
        quote = lesson.evidence[0].quote
        if lesson.kind != "workaround" and comparable(quote) != comparable(change.text):
            notes.insert(0, _QUOTE(language, quote=one_line(quote, 400)))
        if change.store.profile and (words := threats.blanked_for(change.text)):
            notes.append(_BLANKED(language, words=words))
        if widened and (widened.targets or widened.text != change.text):
            file = widened.title or memory_files.FILE_NAMES[widened.store.name]
            notes += [_IF_SHARED(language, file=file), widened.text]
            notes += [_IN_PLACE_OF(language, text=target.text) for target in widened.targets]
        evidence, identity = evidence_of(point.seen), self._identity(lesson)
        return Candidate(
            "correction", change, evidence, first, tuple(notes), identity, widened=widened
        )

    def _placed(self, change: Change) -> tuple[Change, tuple[Change, ...], str]:
        """The change in the store that can take it, what makes room there, and who will read it."""
        language, name = self._plan.language, change.store.name
        who = self._plan.who_sees(change.audience)
        if change.audience != EVERYONE or change.store == self._rt.forest:
            who += f" {_PINNED(language)}" if "pinned" in change.fields else ""
            return self._for_forest(change), (), who
        file = memory_files.FILE_NAMES[name]
        if name not in self._rooms:
            return self._for_forest(change), (), f"{_OFF(language, file=file)} {who}"
        first = self._rooms[name].make(change)
        if first is None:
            gone = [replace(change, op="remove", text="")] if change.targets else []
            moved = self._for_forest(replace(change, op="add", targets=()))
            return moved, tuple(gone), f"{_NO_ROOM(language, file=file)} {who}"
        where = _READERS(language, file=file)
        if first:
            used, limit = memory_files.size(self._files[name].entries), self._settings.limit(name)
            where = f"{_ROOM(language, file=file, used=used, limit=limit)} {where}"
        return change, first, where

    def _for_forest(self, change: Change) -> Change:
        project = self._rt.conversations.of(change.fields.get("origin", "")).project
        title = one_line(change.text, 60)
        return replace(change, store=self._rt.forest, title=title, project=project)

    def _near(self, *texts: str) -> list[_Held]:
        """What the two files and the forest hold about these."""
        return [one for text in texts for one in (*self._held.of(text), *self._in_forest(text))]

    def _in_forest(self, text: str) -> Iterator[_Held]:
        forest, hits = self._rt.forest, []
        with suppress(HegiError):  # a forest out of reach must not hold up the files
            hits = (
                list(self._rt.store(forest).search(text, _FOREST_HITS)) if self._has_forest else []
            )
        with self._rt.db.read() as conn:
            owner_of, own = catalogue.of(conn).owner_of, ("", self._plan.address)
            ours = [hit.memory for hit in hits if owner_of(forest, hit.memory) in own]
        return _by_sentence(forest, ours)

    def _audience(self, ref: StoreRef, entry: Memory) -> str:
        return EVERYONE if ref.profile else self._plan.audience_of(ref, entry)

    def _identity(self, lesson: Lesson) -> str:
        scope = self._plan.scope(lesson)
        apart = () if scope in (EVERYONE, TERMINAL) else (scope,)
        return self._plan.identity(lesson.kind, lesson.key, *apart)


def _by_sentence(ref: StoreRef, entries: Iterable[Memory]) -> Iterator[_Held]:
    return ((ref, entry, part) for entry in entries for part in sentences.sentences(entry.text))


def _is_repeated(known: str, lesson: Lesson) -> bool:
    return relate(known, lesson.text) == "same"
