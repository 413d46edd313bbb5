"""Turns sightings into one report for each approver."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, select

from hegi_memory.db.schema import proposals as table
from hegi_memory.errors import InputError
from hegi_memory.language import detect as languages
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Destination, Proposal, State
from hegi_memory.propose.lessons import errors, sightings
from hegi_memory.propose.lessons.entries import Entries
from hegi_memory.propose.lessons.plan import PREFIX, Offer, Plan, Point, grouped, standing
from hegi_memory.propose.lessons.sightings import Sighting
from hegi_memory.propose.lessons.skills import Skills
from hegi_memory.records import approvals, destinations, filing, notices, proposals
from hegi_memory.runtime import Runtime

KINDS = ("correction", "fixed_error", "skill")

_TITLE = Phrase("Lessons from recent sessions", "최근 대화에서 배운 것")
_BY_RULES = Phrase("Found by rules; no model was used.", "모델 없이 규칙으로 찾았습니다.")
_MORE = Phrase("{count} more wait for the next digest.", "{count}건은 다음 요약에서 보여 드립니다.")
_REFUSED = Phrase(
    "Left out: {count} that would act as an injection in the agent's prompt.",
    "에이전트의 프롬프트를 조작할 수 있는 {count}건은 뺐습니다.",
)
_SHARE = Phrase(
    "To let every chat of the profile see one, reply: remember {number} shared",
    "프로필의 모든 대화가 보게 하려면 답장하세요: {number}번 공유해서 기억해",
)
_EVERYWHERE = Phrase(
    "To give a new lesson to every profile, reply: remember 1 everywhere",
    "새 항목을 모든 프로필에 주려면 답장하세요: 1번 모든 프로필에 기억해",
)


@dataclass
class Digest:
    """What would be filed now. Making one changes nothing."""

    language: Language = "en"
    offers: list[Offer] = field(default_factory=list)
    reversed: list[Proposal] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)
    troubles: list[str] = field(default_factory=list)
    """Why a profile was left out. Its sightings wait for the next digest."""
    weighed: list[str] = field(default_factory=list)


def filed(conn: Connection, states: Sequence[State] | None = None) -> list[Proposal]:
    """What digests have proposed."""
    found = (p for kind in KINDS for p in proposals.find(conn, states, kind=kind))
    ours = [proposal for proposal in found if proposal.candidate.identity.startswith(PREFIX)]
    return sorted(ours, key=lambda p: (p.created_at, p.report, p.number))


def has_work(conn: Connection, since: float = 0) -> bool:
    stuck = select(table.c.id).where(
        table.c.state == "stopped", table.c.stop_reason != "", table.c.kind.in_(KINDS)
    )
    return sightings.has_unweighed(conn, since) or conn.scalar(stuck.limit(1)) is not None


def make(rt: Runtime, since: float = 0, unsaved: Iterable[Lesson] = ()) -> Digest:
    """From the saved sightings and these others, as far as they are newer than `since`."""
    seen = {sighting.id: sighting for sighting in map(sightings.of, unsaved)}
    with rt.db.read() as conn:
        if not (seen or has_work(conn, since)):
            return Digest()
        seen |= {sighting.id: sighting for sighting in sightings.load(conn)}
        past, usual = filed(conn), notices.usual_language(rt, conn)
        decided = sightings.minuted(conn, rt.conversations.by_chat, list(seen.values()))
    newest_first = sorted(seen.values(), key=lambda sighting: -sighting.lesson.at)
    new = [s for s in newest_first if s.offer is None and s.lesson.at >= since]
    said = [s.lesson.evidence[0].quote for s in new if s.lesson.kind in ("correction", "steering")]
    asked = {rt.conversations.of(s.lesson.audience).language for s in new}
    setting = asked.pop() if len(asked) == 1 else rt.config.language
    digest = Digest(languages.detect(said, setting) if said or setting != "auto" else usual)
    refused = 0
    for home, own in grouped(newest_first, lambda sighting: sighting.lesson.profile).items():
        earlier = [p for p in past if profile_of(p) == home]
        plan = Plan(rt, rt.path(home), digest.language, earlier, since)
        try:
            _fill(plan, [sighting for sighting in own if sighting.id not in decided])
        except InputError as error:
            digest.troubles.append(str(error))
            continue
        digest.offers += [offer for offer in plan.offers if not _is_filed(offer)]
        digest.reversed += plan.reversed
        digest.remarks |= plan.remarks
        digest.weighed += [sighting.id for sighting in new if sighting.lesson.profile == home]
        refused += plan.refused
    digest.offers.sort(key=lambda offer: -max(one.lesson.weight for one in offer.sightings))
    digest.remarks |= {_REFUSED(digest.language, count=refused): EVERYONE} if refused else {}
    return digest


def file(
    rt: Runtime, conn: Connection, digest: Digest, engine: str, by_hand: bool, request: str | None
) -> list[str]:
    """Returns the reports' ids. Only a digest that nobody asked for is capped."""
    for proposal in digest.reversed:
        approvals.withdraw(conn, proposal, "a later correction reverses it")
    outcomes, reports, title = dict.fromkeys(digest.weighed, ""), [], _TITLE(digest.language)
    in_terminal = by_hand and rt.config.terminal_may_approve

    def reader(offer: Offer) -> Destination:
        origin = offer.sightings[0].lesson.audience
        return Destination() if in_terminal else destinations.for_audience(rt, origin)

    for where, offers in grouped(digest.offers, reader).items():
        shown = offers if by_hand else offers[: rt.config.lessons.digest_limit]
        for sighting in (s for offer in offers[len(shown) :] for s in offer.sightings):
            outcomes.pop(sighting.id, None)
        for offer in shown:
            outcomes |= {sighting.id: offer.candidate.identity for sighting in offer.sightings}
            for proposal in offer.replaces:
                approvals.withdraw(conn, proposal, "proposed again, as things are now")
        viewer = rt.conversations.viewer_in(where.chat_id)
        own = replace(
            digest, remarks={k: v for k, v in digest.remarks.items() if viewer.may_see(v)}
        )
        made, intro = [o.candidate for o in shown], _intro(rt, own, engine, shown, len(offers))
        report = filing.file_report(
            rt, conn, "lessons", title, made, where, digest.language, intro=intro, request=request
        )
        reports.append(report.id)
    sightings.settle(conn, outcomes)
    sightings.forget_before(conn, rt.clock() - rt.config.retention.messages_days * 86400)
    return reports


def _fill(plan: Plan, seen: Sequence[Sighting]) -> None:
    if not (plan.home.is_dir() and any(map(plan.is_due, seen))):
        return
    kinds = grouped(seen, lambda sighting: sighting.lesson.kind)
    said = [s for s in seen if s.lesson.kind in ("correction", "steering", "workaround")]
    points = standing(plan, said)
    patches: list[Point] = []
    skills = None
    if "procedure" in kinds or any("skill" in point.lesson.details for point in points):
        skills = Skills(plan)
        patches = [point for point in points if skills.corrected_by(point.lesson)]
    due = [p for p in points if any(map(plan.is_due, p.seen)) and p not in patches]
    entries = Entries(plan)
    steered = (s for s in kinds.get("steering", []) if s.offer is None and plan.is_due(s))
    entries.propose(due, [Point(one.lesson, [one]) for one in steered])
    errors.propose(plan, kinds.get("fixed_error", []))
    if skills:
        entries.propose(skills.propose(kinds.get("procedure", []), patches))


def profile_of(proposal: Proposal) -> str:
    return proposal.change.store.profile or proposal.change.fields.get("profile", "")


def _is_filed(offer: Offer) -> bool:
    """Whether the proposal that it would replace is the very same."""
    made = proposals.hash_of(filing.made_safe(offer.candidate).changes) if offer.replaces else ""
    return any(proposal.hash == made for proposal in offer.replaces)


def _intro(rt: Runtime, digest: Digest, engine: str, shown: Sequence[Offer], found: int) -> str:
    language, held_back = digest.language, found - len(shown)
    lines = [_BY_RULES(language)] if engine == "rules" else []
    lines += digest.remarks
    lines += [_MORE(language, count=held_back)] if held_back else []
    narrow = (n for n, o in enumerate(shown, 1) if o.candidate.change.audience != EVERYONE)
    lines += [_SHARE(language, number=number)] if (number := next(narrow, 0)) else []
    lines += [_EVERYWHERE(language)] if rt.config.profiles else []
    return "\n".join(lines)
