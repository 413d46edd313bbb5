"""Offers to take a lesson out of the files that every chat reads, once not all may see it.

That is so when a profile that talked to one person gains a group or another person, and for
what release 1 wrote there.
"""

from dataclasses import replace

from sqlalchemy import Connection, select

from hegi_memory.db import marks
from hegi_memory.db.schema import ledger as table
from hegi_memory.db.schema import proposals as filed
from hegi_memory.hermes import profiles
from hegi_memory.hermes.profiles import Profile
from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.memory import ledger
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import OPEN_STATES, Candidate
from hegi_memory.propose.lessons import digest, sightings
from hegi_memory.propose.lessons.plan import grouped
from hegi_memory.records import approvals, audiences, destinations, filing, notices, proposals
from hegi_memory.runtime import Runtime, in_a_gateway_every
from hegi_memory.util.text import one_line

_ALL_BUT_DECISIONS = (
    select(table.c.seq)
    .join(filed, filed.c.id == table.c.proposal_id)
    .where(filed.c.kind != "decision")
    .order_by(table.c.seq)
)
_TITLE = Phrase(
    "Said in private, and read by every chat", "비공개로 한 말을 모든 대화가 읽고 있습니다"
)
_INTRO = Phrase(
    "{profile} also talks to a group or to other people, and they can learn these from it. "
    "Moving one keeps it for the chat where it was said. Reject it to leave it shared.",
    "{profile} 프로필은 그룹이나 다른 사람과도 대화하므로 아래 내용이 알려질 수 있습니다. "
    "옮기면 그 말을 한 대화에서만 씁니다. 그대로 공유하려면 거절하세요.",
)
_NO_LONGER_ALONE = Phrase(
    "{profile} now also talks to a group or to another person. Every chat reads its MEMORY.md, "
    "USER.md and skills, so look through them: hegi journey {profile}",
    "{profile} 프로필이 이제 그룹이나 다른 사람과도 대화합니다. MEMORY.md, USER.md와 스킬은 "
    "모든 대화가 읽으니 내용을 살펴보세요: hegi journey {profile}",
)


def find(rt: Runtime) -> list[tuple[str, Candidate]]:
    """The profile of each exposed lesson and its move, unless a person has chosen to leave it."""
    with rt.db.read() as conn:
        kept = _lessons_for_everyone(conn)
        left = {p.candidate.identity for p in proposals.find(conn, ("rejected", "undone"))}
    found = []
    for home, lessons in grouped(kept.items(), lambda item: item[1].fields["profile"]).items():
        readers = audiences.readers_of(rt, rt.path(home))
        for (store, memory_id), lesson in lessons:
            is_exposed = not readers.may_all_see(lesson.fields["origin"])
            if is_exposed and (memory := rt.store(store).get(memory_id)):
                found.append((profiles.at(rt.path(home)).name, _move(rt, store, memory, lesson)))
    return [(profile, move) for profile, move in found if move.identity not in left]


def _lessons_for_everyone(conn: Connection) -> dict[tuple[StoreRef, str], Change]:
    """Followed through every merge, rewording and move, unless a person shared it."""
    origins, by_text = dict[tuple[StoreRef, str], Change](), dict[str, Change]()
    numbers = conn.scalars(_ALL_BUT_DECISIONS).all()
    for entry in (entry for seq in numbers for entry in ledger.entries(conn, seq=seq)):
        if entry.record is None or entry.op not in ("add", "replace"):
            continue
        change, why = entry.record.draft.change, entry.record.draft.provenance
        earlier = (origins.get((entry.store, target.id)) for target in change.targets)
        lesson = next(filter(None, earlier), None) if entry.op == "replace" else None
        proposal = proposals.get(conn, entry.proposal_id) if why.kind in digest.KINDS else None
        if proposal and change == proposal.change:
            known = {"profile": entry.store.profile, "origin": sightings.origin_of(conn, proposal)}
            lesson = replace(change, fields={**known, **change.fields})
        lesson = lesson or by_text.get(change.text)
        if lesson and change.audience == EVERYONE and "shared" not in change.fields:
            origins[entry.store, entry.memory_id] = by_text[change.text] = lesson
        else:
            origins.pop((entry.store, entry.memory_id), None)
    return origins


def _move(rt: Runtime, store: StoreRef, memory: Memory, lesson: Change) -> Candidate:
    """`lesson` is the memory as it was first kept, with its `origin`."""
    origin = lesson.fields["origin"]
    fields = {k: v for k, v in lesson.fields.items() if k in ("profile", "origin", "cron_job")}
    fields |= {} if store.name in ("skills", "error-bank") else {"pinned": "true"}
    title, project = one_line(memory.text, 60), rt.conversations.of(origin).project
    copy = Change(rt.forest, "add", memory.text, title, lesson.date, project, origin, fields=fields)
    identity = f"exposed {store.name} {store.profile} {memory.id} {memory.hash}"
    if not store.profile:
        change = replace(copy, store=store, op="replace", targets=(memory,))
        return Candidate("upkeep", change, identity=identity, gated=False)
    removal = Change(store, "remove", audience=origin, targets=(memory,))
    return Candidate("upkeep", removal, first=(copy,), identity=identity, gated=False)


def _look(rt: Runtime) -> None:
    if not rt.config.memory.enabled:
        return
    served = profiles.selected(rt.home.root, rt.config.profiles)
    readers = {profile: audiences.readers_of(rt, profile.home) for profile in served}
    offers = grouped(
        find(rt), lambda o: (o[0], destinations.for_audience(rt, o[1].change.audience))
    )
    with rt.db.write() as conn:
        language = notices.usual_language(rt, conn)
        for profile, reading in readers.items():
            _watch(rt, conn, profile, reading)
        for (name, where), found in offers.items():
            if new := filing.unseen(conn, (move for _, move in found)):
                title, intro = _TITLE(language), _INTRO(language, profile=name)
                filing.file_report(rt, conn, "upkeep", title, new, where, language, intro=intro)


def _watch(rt: Runtime, conn: Connection, profile: Profile, readers: audiences.Readers) -> None:
    mark = f"exposure.alone:{profile.name}"
    if marks.get(conn, mark) and not readers.is_one_person:
        notices.alert(rt, conn, f"{mark}:{rt.clock():.0f}", _NO_LONGER_ALONE, profile=profile.name)
    marks.put(conn, mark, readers.is_one_person)
    # What still waits for an answer is proposed again, for its own audience.
    address = rt.address(profile.home)
    for proposal in digest.filed(conn, OPEN_STATES):
        is_wide = proposal.change.audience == EVERYONE and digest.profile_of(proposal) == address
        is_exposed = is_wide and not readers.may_all_see(sightings.origin_of(conn, proposal))
        if is_exposed and approvals.withdraw(conn, proposal, "not every chat may see it"):
            sightings.reopen(conn, proposal.candidate.identity)


@hookimpl
def hegi_proposers() -> list[Service[Runtime]]:
    return [Service(duties=[Duty("exposure", _look, in_a_gateway_every(600))])]
