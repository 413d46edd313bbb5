"""What the page shows, read from the state, the stores and the profiles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import Connection

from hegi_memory.admin.fleet import Health, Snapshot, change_of, snapshots_in, survey
from hegi_memory.admin.view import arcs
from hegi_memory.hermes import profiles
from hegi_memory.memory import graph, timeline
from hegi_memory.memory.timeline import Item
from hegi_memory.model.audience import TERMINAL, of_chat
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.minutes import ActionItem, Citation, Minutes
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import OPEN_STATES, Proposal, Report
from hegi_memory.records import actions, audiences, cards, meetings, notices, proposals
from hegi_memory.records.meetings import Meeting as Held
from hegi_memory.report import minutes as wording
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec

_CITES = re.compile(r" \[(m\d+(?:, m\d+)*)\]\Z")
# A reader wants the outcome before the talk that led to it.
_FIRST = ("agreements", "action_items", "unresolved_questions")
_TREND_WEEKS = 12
_MOST_MEETINGS = 200
_OLDER = Phrase(
    "Earlier meetings ({count:,}) are not on this page. See: hegi meetings",
    "이보다 앞선 회의 {count:,}건은 이 페이지에 없습니다. 확인하세요: hegi meetings",
)


@dataclass(frozen=True, slots=True)
class Card:
    proposal: Proposal
    action: str
    """Its operation, or `move` or `purge`."""
    exact: str
    """Every change as a report words it; empty where the text alone says it all."""
    doubts: list[str]


@dataclass(frozen=True, slots=True)
class Waiting:
    report: Report
    cards: list[Card]
    reply: str
    verb: str


@dataclass(frozen=True, slots=True)
class Meeting:
    minutes: Minutes
    particulars: list[str]
    sections: list[tuple[str, list[tuple[str, list[Citation]]]]]
    """Each heading with its lines, and each line with the messages that it rests on."""


@dataclass(frozen=True, slots=True)
class Profile:
    health: Health
    trend: list[float]
    """The budget used at each weekly snapshot, and now."""
    change: dict[str, float] | None


@dataclass(frozen=True, slots=True)
class Content:
    language: Language
    waiting: list[Waiting]
    actions: list[ActionItem]
    meetings: list[Meeting]
    items: list[Item]
    clusters: list[arcs.Cluster]
    density: dict[str, float]
    fleet: list[Profile]
    problems: list[str]
    older_meetings: int
    places: dict[str, str]
    """The audience of each report, task, meeting and item, by its id."""

    @property
    def counts(self) -> dict[str, int]:
        return {
            "waiting": sum(len(report.cards) for report in self.waiting),
            "actions": len(self.actions),
            "meetings": len(self.meetings) + self.older_meetings,
            "memories": int(self.density["memories"]),
            "skills": int(self.density["skills"]),
            "profiles": len(self.fleet),
        }


def gather(rt: Runtime, viewer: Viewer) -> Content:
    with rt.db.read() as conn:
        language = notices.usual_language(rt, conn)
        waiting = (proposals.as_last_shown(conn, p) for p in proposals.find(conn, OPEN_STATES))
        undecided = audiences.readable(viewer, conn, waiting)
        reports = {p.report: proposals.require_report(conn, p.report) for p in undecided}
        tasks = actions.listed(conn, viewer, rt.clock(), only_open=True)
        reported = (meeting for meeting in meetings.find(conn) if meeting.report_id)
        seen = [meeting for meeting in reported if viewer.may_see(of_chat(meeting.chat_id))]
        held = list(_meetings(conn, seen[::-1][:_MOST_MEETINGS], language))
        if (older := len(seen[_MOST_MEETINGS:])) and held:
            held[-1].particulars.append(_OLDER(language, count=older))
        chats = {name: audiences.chat_of(conn, report) for name, report in reports.items()}
        snapshots = snapshots_in(conn)
    chats |= {meeting.id: meeting.chat_id for meeting in seen[-_MOST_MEETINGS:]}
    chats |= {task.item.action_id: task.chat_id for task in tasks}
    places = {name: rt.conversations.place(chat).audience for name, chat in chats.items()}
    learned = timeline.gather(rt, viewer, profiles.selected(rt.home.root, "all"))
    fleet = survey(rt) if viewer.may_see(TERMINAL) else []
    links = graph.build(learned)
    return Content(
        language=language,
        waiting=_waiting(rt, undecided, reports, language),
        actions=[task.item for task in tasks],
        meetings=held,
        items=sorted(learned.items, key=lambda item: (not item.dated, -(item.at or 0))),
        clusters=arcs.clusters(links),
        density=links.density,
        fleet=[_profile(health, snapshots, rt.clock()) for health in fleet],
        problems=learned.problems,
        older_meetings=older,
        places=places | {item.id: item.audience for item in learned.items},
    )


def _waiting(
    rt: Runtime, undecided: Sequence[Proposal], reports: dict[str, Report], language: Language
) -> list[Waiting]:
    """What meetings decided comes before housekeeping, and the newest first."""
    found = []
    in_order = sorted(undecided, key=lambda proposal: (proposal.report, proposal.number))
    for name, some in groupby(in_order, lambda one: one.report):
        verb = cards.verb(listed := list(some))
        shown = [_card(rt, proposal, language) for proposal in listed]
        found.append(Waiting(reports[name], shown, f"{cards.command(verb, language)} {name}", verb))
    return sorted(found, key=lambda one: (not one.report.minutes, -one.report.created_at))


def _card(rt: Runtime, proposal: Proposal, language: Language) -> Card:
    change, changes, found = proposal.change, proposal.candidate.changes, proposal.finding
    is_plain = change.op == "add" and not (change.store.profile or proposal.candidate.first)
    doubts = [proposal.stop_reason] if proposal.stop_reason else []
    if found and found.verdict != "novel":
        offered = cards.answers(rt, change, found)
        doubts += cards.finding(found, offered, language, proposal.number, proposal.report)
    action = "purge" if change.fields.get("purge") else change.op
    exact = "" if is_plain else cards.proposal(rt.home, proposal.number, changes, language)
    return Card(proposal, "move" if cards.is_move(changes) else action, exact, doubts)


def _meetings(conn: Connection, held: list[Held], language: Language) -> Iterator[Meeting]:
    for meeting in held:
        report = proposals.get_report(conn, meeting.report_id or "")
        if report is None or not report.minutes:
            continue
        minutes = codec.load(Minutes, report.minutes)
        cited = {f"m{citation.id}": citation for citation in minutes.cited_messages}
        parts = [section for part in wording.outline(minutes, language) for section in part]
        parts.sort(key=lambda section: section.name not in _FIRST)
        sections = [(s.heading, [_cited(line, cited) for line in s.lines]) for s in parts]
        yield Meeting(minutes, wording.particulars(report, minutes), sections)


def _cited(line: str, cited: dict[str, Citation]) -> tuple[str, list[Citation]]:
    found = _CITES.search(line)
    if not found:
        return line, []
    return line[: found.start()], [cited[name] for name in found[1].split(", ") if name in cited]


def _profile(health: Health, snapshots: Sequence[Snapshot], now: float) -> Profile:
    earlier = [old["profiles"].get(health.name) for old in snapshots[-_TREND_WEEKS:]]
    trend = [figures["budget_used"] for figures in earlier if figures]
    return Profile(health, [*trend, health.budget_used], change_of(health, snapshots, now))
