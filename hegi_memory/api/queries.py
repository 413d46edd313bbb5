"""What can be looked up. Nothing is given that the viewer may not see, and nothing changes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sqlalchemy import Connection

from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import profiles
from hegi_memory.home import Home
from hegi_memory.jobs import queue
from hegi_memory.jobs.queue import Job
from hegi_memory.memory import ledger, listing, timeline, why
from hegi_memory.memory.catalogue import Recalled
from hegi_memory.model import orders
from hegi_memory.model.audience import TERMINAL, of_chat
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Change
from hegi_memory.model.proposals import Destination, Proposal, Report, State
from hegi_memory.recall import lookup
from hegi_memory.records import actions, approvals, audiences, meetings, problems, proposals
from hegi_memory.records.actions import Task
from hegi_memory.records.meetings import Meeting
from hegi_memory.report import archive
from hegi_memory.runtime import Runtime
from hegi_memory.util import addresses, codec

Json = dict[str, Any]


@dataclass(frozen=True)
class Held:
    """A meeting, with its minutes if it has any."""

    summary: Json
    report: Report | None = None
    proposals: Sequence[Proposal] = ()
    files: Sequence[str] = ()
    said: dict[int, str] = field(default_factory=dict)
    """The text of each of its messages that is still kept."""


@dataclass(frozen=True)
class Queries:
    rt: Runtime
    viewer: Viewer

    @property
    def is_approvers(self) -> bool:
        """Whether it may see what is for the approvers alone, such as other profiles' files."""
        return self.viewer.may_see(TERMINAL)

    def recall(self, query: str, limit: int = 5, as_of: str = "") -> list[Recalled]:
        return lookup.find(self.rt, query, self.viewer, limit, as_of)

    def why(self, name: str) -> Json:
        return why.explain(self.rt, name.strip(), self.viewer)

    def journey(self, names: Sequence[str] = ()) -> timeline.Timeline:
        """Of these profiles, or of all and the forest."""
        chosen = profiles.selected(self.rt.home.root, names or "all")
        is_all = not names or "all" in names
        return timeline.gather(self.rt, self.viewer, chosen, with_forest=is_all)

    def proposals(self, states: Sequence[State] | None = None) -> list[Proposal]:
        with self.rt.db.read() as conn:
            found = [proposals.as_last_shown(conn, one) for one in proposals.find(conn, states)]
        return self.readable(found)

    def readable(self, listed: Iterable[Proposal]) -> list[Proposal]:
        with self.rt.db.read() as conn:
            return audiences.readable(self.viewer, conn, listed)

    def report(self, report_id: str) -> Report | None:
        with self.rt.db.read() as conn:
            found = proposals.get_report(conn, report_id)
            place = found and self.rt.conversations.place(audiences.chat_of(conn, found))
            is_open = place and self.viewer.may_see(place.audience)
        return found if is_open else None

    def meetings(self) -> list[Json]:
        with self.rt.db.read() as conn:
            held = (m for m in meetings.find(conn) if self.viewer.may_see(of_chat(m.chat_id)))
            return [self._summary(conn, meeting) for meeting in held]

    def minutes(self, name: str) -> Held:
        """A meeting's id gives its last revision, and a report's id that report."""
        with self.rt.db.read() as conn:
            report = proposals.get_report(conn, name) or proposals.latest_report(conn, name)
            meeting = meetings.get(conn, report.subject if report else name)
            is_hidden = not self.viewer.may_see(of_chat(meeting.chat_id if meeting else ""))
            if is_hidden or not (meeting or (report and report.minutes)):
                raise InputError(f"no meeting has the id {name}; see `hegi meetings`")
            summary = self._summary(conn, meeting) if meeting else {}
            if not (report and report.minutes):
                return Held(summary)
            listed = self.readable(proposals.of_report(conn, report.id))
            said = {one.id: one.text for one in meetings.messages_of(conn, report.subject)}
        return Held(summary, report, listed, list(map(str, archive.files(self.rt, report))), said)

    def last_minutes(self, here: Destination) -> Report | None:
        """Those that were sent there lately, or else the last of all."""
        with self.rt.db.read() as conn:
            found = list(islice(meetings.minutes_for(conn, self.viewer), 50))
        return next((one for one in found if one.destination == here), next(iter(found), None))

    def said(self, query: str, since: str = "", until: str = "") -> list[Json]:
        with self.rt.db.read() as conn:
            return meetings.search(conn, self.viewer, query, since, until)

    def tasks(self, *, only_open: bool = False) -> list[Task]:
        with self.rt.db.read() as conn:
            return actions.listed(conn, self.viewer, self.rt.clock(), only_open=only_open)

    def last_change(self, name: str) -> tuple[Proposal, list[Change]]:
        """That proposal, or the newest one on that memory that stands, and what would undo it."""
        unknown = InputError(
            f"the ledger has no memory or proposal {name}; `hegi recall` shows the ids"
        )
        with self.rt.db.read() as conn:
            entries = ledger.entries(conn, proposal_id=name)
            if not entries and (found := listing.resolve(self.rt, name, self.viewer)):
                place = {"store": found.store.name, "profile": found.store.profile}
                entries = ledger.entries(conn, memory_id=found.memory.id, **place)
            made = (proposals.get(conn, e.proposal_id) for e in entries[::-1] if e.op != "revert")
            proposal = next((one for one in made if one and one.state == "committed"), None)
            if proposal is None:
                raise HegiError(f"{name} is already undone") if entries else unknown
            changes = approvals.reverts(conn, proposal.id)
        if not all(self.viewer.may_see(change.audience) for change in changes):
            raise unknown
        if not changes:
            raise HegiError(f"{name} was adopted or purged, and that cannot be undone")
        for store in {change.store for change in changes}:
            if "revert" not in self.rt.store(store).operations:
                raise HegiError(f"the {store.name} store cannot undo; change it there by hand")
        return proposal, changes

    def dead_letters(self) -> list[Json]:
        with self.rt.db.read() as conn:
            return [
                {
                    "id": job.id,
                    "job": job.kind,
                    "step": job.step,
                    "error": job.error,
                    "in_doubt": job.in_doubt,
                    "about": _about(conn, job),
                    "advice": problems.advice(job),
                }
                for job in queue.find(conn, ["dead"])
            ]

    def _summary(self, conn: Connection, meeting: Meeting) -> Json:
        report = proposals.get_report(conn, meeting.report_id or "")
        local = self.rt.config.local_time
        return {
            "id": meeting.id,
            "state": meeting.state,
            "reason": meeting.reason,
            "title": report.title if report else "",
            "meeting_type": (report.minutes or {}).get("meeting_type") if report else None,
            "started_at": local(meeting.started_at).isoformat(timespec="seconds"),
            "ended_at": local(meeting.ended_at).isoformat(timespec="seconds"),
            "messages": meeting.messages,
            "chat_id": meeting.chat_id,
            "thread_id": meeting.thread_id,
            "report": meeting.report_id,
            "revision": report.revision if report else 0,
        }


def _about(conn: Connection, job: Job) -> str:
    if job.kind != orders.Commit.kind:
        return str(job.payload.get("report") or job.payload.get("meeting") or "")
    approval, _ = approvals.get(conn, approvals.number_of(job))
    change = approval.changes[-1]
    return f"{approval.proposal}: {change.op} in {change.store.name}"


def as_json(home: Home, proposal: Proposal) -> dict[str, Any]:
    change, finding = proposal.change, proposal.finding
    return {
        "id": proposal.id,
        "report": proposal.report,
        "number": proposal.number,
        "kind": proposal.candidate.kind,
        "store": change.store.name,
        "profile": change.store.profile and str(addresses.path(home, change.store.profile)),
        "operation": change.op,
        "state": proposal.state,
        "verdict": finding and finding.verdict,
        "matches": [memory.id for memory in finding.neighbours] if finding else [],
        "reason": proposal.stop_reason,
        "text": proposal.text,
        "date": change.date,
        "notes": list(proposal.candidate.notes),
        "evidence": codec.dump(proposal.candidate.evidence),
    }
