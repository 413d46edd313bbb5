"""HEGI's approvals. Only one that it provably never began is carried out."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import Connection, select

from hegi_memory.db import marks
from hegi_memory.db.schema import approvals as approval_rows
from hegi_memory.jobs import queue
from hegi_memory.model import commands
from hegi_memory.model.approvals import Action, Approval, Command
from hegi_memory.model.memory import StoreRef
from hegi_memory.model.orders import Commit
from hegi_memory.model.proposals import TRANSITIONS, Proposal, Report
from hegi_memory.records import approvals, destinations, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.takeover import jobs, reports
from hegi_memory.takeover.tables import Row, is_blank, seconds, words
from hegi_memory.util.codec import mapping

Fate = Literal["committed", "unfinished", "doubt", "waiting", "drafted", "stopped", "rejected"]
"""`unfinished` was committed, and the checks, index or backup after it did not run."""

_WRITTEN = ("committed", "post_commit_failed")
_STOPS = ("duplicate", "conflict", "ambiguous", "low_recall", "no_memory", "review", "blocked")
_UNSTARTED = ("", "pending", "queued", "received", "approved")
_COUNTED: dict[Fate, str] = {
    "unfinished": "commits whose checks, index and backup are still to run",
    "doubt": "approvals of unknown outcome, for `hegi dead-letters`",
}


@dataclass(frozen=True)
class Order:
    """A command that HEGI accepted, with its job where it made one."""

    key: str
    event: Row
    job: Row

    @property
    def command(self) -> Command | None:
        texts = (str(self.event.get(column) or "") for column in ("raw_text", "command"))
        return next(filter(None, map(commands.parse, texts)), None)

    @property
    def action(self) -> Action:
        """A command that is not understood may have been one that writes."""
        return self.command.action if self.command else "remember"

    @property
    def fate(self) -> Fate:
        job, result = self.job, mapping(self.job.get("result_json"))
        stage = str(job.get("workflow_state") or "").strip().lower()
        has_result = not is_blank(job.get("result_json"))
        is_written = stage in _WRITTEN or job.get("memory_id") or job.get("memory_path")
        if is_written or _holds_commit(result):
            return "committed" if job["status"] == "completed" else "unfinished"
        if self.action == "reject":
            return "rejected"
        if job.get("status") == "pending" and stage in _UNSTARTED:
            is_begun = has_result or job.get("draft_id") or job.get("last_error")
            return "doubt" if is_begun else "waiting"
        if self.action == "draft":
            return "drafted" if job.get("status", "completed") == "completed" else "stopped"
        if job.get("status") != "completed" or (has_result and not result):
            return "doubt"
        told = words([stage, *(result.get(key) for key in ("status", "decision", "reason"))])
        if any(stop in told.lower() for stop in _STOPS):
            return "stopped"
        return "drafted" if "draft" in told.lower() else "committed"


def orders(events: list[Row], jobs: list[Row]) -> list[Order]:
    """Oldest first. A job is matched to its command by the message."""
    left, found = list(jobs), []
    for event in events:
        message = str(event.get("platform_message_id"))
        job = next((job for job in left if str(job.get("platform_message_id")) == message), {})
        left = [other for other in left if other is not job]
        found.append(Order(f"legacy:event:{event['id']}", event, job))
    return [*(Order(f"legacy:job:{job['id']}", {}, job) for job in left), *found]


class Decisions:
    def __init__(self, rt: Runtime, conn: Connection, carried: Counter[str], notes: list[str]):
        self.rt, self.conn, self.carried, self.notes = rt, conn, carried, notes

    def carry(self, meeting: str, report: Report | None, given: list[Order]) -> None:
        """One order decides the proposal's state, and the others are its history."""
        decisive = max(reversed(given), key=lambda order: _weight(order.fate))
        mark, fate = f"legacy:decided:{meeting}", decisive.fate
        is_news = marks.get(self.conn, mark) != [decisive.key, fate]
        marks.put(self.conn, mark, [decisive.key, fate])
        proposal = self._proposal(report) if report else None
        if report is None or proposal is None:
            if is_news:
                self._without_text(meeting, decisive)
            return
        for order in given:
            approval = self._approval(order, report, proposal)
            is_known = self.conn.scalar(select(approval_rows.c.id).filter_by(request=order.key))
            self.carried["approvals"] += not is_known
            if order is decisive and is_news and self._reopen(proposal):
                self._settle(meeting, order, approval)
            elif not is_known:
                approvals.record(self.conn, approval, "stopped")

    def _proposal(self, report: Report) -> Proposal | None:
        """The professor could approve what HEGI had advised against."""
        if not proposals.of_report(self.conn, report.id):
            reports.propose(self.rt, self.conn, report)
        return next(iter(proposals.of_report(self.conn, report.id)), None)

    def _approval(self, order: Order, report: Report, proposal: Proposal) -> Approval:
        memory = self.rt.config.memory
        # HEGI had one store. Only a configuration that names another sends its jobs there.
        store = memory.store if "store" in memory.model_fields_set else "mcp"
        project = words(order.job.get("project")) or proposal.change.project
        message = order.event.get("platform_message_id") or order.job.get("platform_message_id")
        return Approval(
            proposal=proposal.id,
            report=report.id,
            number=1,
            action=order.action,
            approved_by=str(order.event.get("user_id") or "unknown"),
            approved_at=seconds(order.event.get("approved_at") or order.job.get("created_at")),
            request=order.key,
            changes=(replace(proposal.change, store=StoreRef(store), project=project),),
            destination=destinations.for_chat(self.rt.config, report.destination.chat_id),
            reply_to=str(message or ""),
        )

    def _reopen(self, proposal: Proposal) -> bool:
        """After a rollback HEGI may have run a job that was still waiting here, too."""
        job = approvals.latest_job(self.conn, proposal.id)
        if job and approvals.is_open(self.conn, proposal.id):
            if job.kind == Commit.kind and (job.in_doubt or job.state == "running"):
                return False
            queue.move(self.conn, job.id, job.state, "discarded", self.rt.clock())
            approvals.close(self.conn, approvals.number_of(job), "stopped")
        return proposals.move(self.conn, proposal.id, "reopen")

    def _settle(self, meeting: str, order: Order, approval: Approval) -> None:
        fate, conn = order.fate, self.conn
        reason = self._objection(order, approval) if fate == "waiting" else ""
        if reason:
            self.notes.append(f"an approval of {meeting} was not carried out: {reason}")
            fate = "stopped"
        if fate != "rejected":
            proposals.move(conn, approval.proposal, "approve")
        if fate == "waiting":
            approvals.start(self.rt, conn, approval)
            store = approval.changes[0].store.name
            self.carried[f"approvals to carry out in the {store} store"] += 1
        elif fate == "doubt":
            number = approvals.record(conn, approval)
            proposals.move(conn, approval.proposal, "stop", "HEGI's outcome is unknown")
            jobs.doubt(self.rt, conn, f"commit:{number}", meeting, order.job, number)
        else:
            outcome = "committed" if fate == "unfinished" else fate
            approvals.record(conn, approval, outcome)
            event = next(e for e, (_, state) in TRANSITIONS.items() if state == outcome)
            proposals.move(conn, approval.proposal, event, reason)
        self._follow_up(meeting, order, fate)

    def _without_text(self, meeting: str, order: Order) -> None:
        """Its minutes are gone or offer nothing, so there is no proposal to give it to."""
        fate = "doubt" if order.fate == "waiting" else order.fate
        self.notes.append(f"{meeting} has approvals but no memory text; they stay in HEGI's tables")
        if fate == "doubt":
            jobs.doubt(self.rt, self.conn, order.key, meeting, order.job, None)
        self._follow_up(meeting, order, fate)

    def _follow_up(self, meeting: str, order: Order, fate: Fate) -> None:
        if fate == "unfinished":
            jobs.maintain(self.rt, self.conn, order.key, meeting)
        if fate in _COUNTED:
            self.carried[_COUNTED[fate]] += 1

    def _objection(self, order: Order, approval: Approval) -> str:
        """Why an approval that HEGI never began needs a new reply; empty if it does not."""
        if approval.approved_by not in self.rt.conversations.approvers:
            return "nobody who may approve today gave it"
        if order.command is None or order.command.wording:
            return "its command was not understood"
        if approval.action not in ("remember", "draft"):
            return f"`{approval.action}` needs today's search"
        minutes = proposals.require_report(self.conn, approval.report).minutes or {}
        is_incident = minutes.get("meeting_type") == "operational_incident"
        return "an incident never becomes a memory" if is_incident else ""


def _weight(fate: Fate) -> int:
    """What was or may have been written outweighs whatever was said later."""
    return {"unfinished": 3, "committed": 2, "doubt": 1}.get(fate, 0)


def _holds_commit(value: Any) -> bool:
    """HEGI's own proof: a `forest_result` that is ok and has a path, however deep it is kept."""
    if not isinstance(value, dict):
        return False
    proof = mapping(value.get("forest_result"))
    return bool(proof.get("ok") and proof.get("path")) or any(map(_holds_commit, value.values()))
