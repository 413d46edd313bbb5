"""The one way in for proposals: a report, its proposals and its job, in one transaction."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, insert, select, update

from hegi_memory.db import marks
from hegi_memory.db.schema import proposals as table
from hegi_memory.db.schema import report_items, reports
from hegi_memory.hermes import threats
from hegi_memory.jobs import queue
from hegi_memory.language.secrets import redact
from hegi_memory.model import orders
from hegi_memory.model.memory import Change
from hegi_memory.model.phrases import Language
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Destination, Proposal, Report
from hegi_memory.records import proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import clean, comparable, digest

HELD = "plan.held"
"""The mark that lists the reports which wait for the next daily plan."""


def file_report(
    rt: Runtime,
    conn: Connection,
    kind: str,
    title: str,
    candidates: Sequence[Candidate],
    destination: Destination,
    language: Language,
    *,
    subject: str = "",
    intro: str = "",
    date: str = "",
    minutes: dict[str, Any] | None = None,
    request: str | None = None,
    engine: str = "",
    is_held: bool = False,
) -> Report:
    """File a report, which the report stage then gates, archives and sends.

    A report with the `subject` of an earlier one revises it: open proposals that are offered
    again keep their ids, the other open ones are superseded, and settled ones are not repeated.
    What was once rejected is left out. Pass `run.job.request` when a command is waiting.
    """
    now = rt.clock()
    earlier = proposals.latest_report(conn, subject) if subject else None
    report = Report(
        id=_unused_report_id(conn),
        kind=kind,
        title=safe(title),
        language=language,
        destination=destination,
        created_at=now,
        subject=subject,
        revision=earlier.revision + 1 if earlier else 1,
        intro=safe(intro),
        date=date or rt.conversations.at(destination.chat_id).local_time(now).date().isoformat(),
        minutes=minutes,
    )
    columns = {name: getattr(report, name) for name in ("id", "kind", "subject", "revision")}
    conn.execute(insert(reports).values(**columns, body=codec.dump(report), created_at=now))
    _file_candidates(rt, conn, report, candidates if rt.config.memory.enabled else ())
    order = orders.JoinPlan if kind in ("lessons", "staged", "upkeep") else orders.SendReport
    # With no model to ask, it need not wait behind a job that does.
    is_quick = (kind, engine) == ("command", "rules")
    priority = (orders.Priority.NOTICE if is_quick else orders.Priority.REPORT) if request else None
    if is_held:
        marks.put(conn, HELD, [*marks.get(conn, HELD, []), report.id])
    else:
        queue.enqueue(conn, order(report.id, engine or rt.engine), now, request, priority=priority)
    return report


def unseen(conn: Connection, candidates: Iterable[Candidate]) -> list[Candidate]:
    """The candidates that are not waiting, kept, rejected or undone already, each once."""
    distinct = {identity_of(candidate): candidate for candidate in candidates}
    filed = select(table.c.id).where(table.c.state != "superseded").limit(1)
    return [
        candidate
        for identity, candidate in distinct.items()
        if not conn.scalar(filed.where(table.c.identity == identity))
    ]


def identity_of(candidate: Candidate) -> str:
    change = candidate.change
    if candidate.identity:
        return digest(candidate.identity)
    targets = [target.hash or target.id for target in change.targets]
    undone = change.reverts.key if change.reverts else ""
    place = (change.store.name, change.store.profile, change.op, undone, *targets)
    return digest("\0".join((*place, comparable(safe(change.text)))))


def add_proposal(
    conn: Connection, report: Report, number: int, candidate: Candidate, proposal_id: str = ""
) -> str:
    """Write one pending proposal, without listing it in the report."""
    proposal_id = proposal_id or f"p-{secrets.token_hex(5)}"
    candidate = made_safe(candidate)
    conn.execute(
        insert(table).values(
            id=proposal_id,
            report_id=report.id,
            number=number,
            kind=candidate.kind,
            subject=report.subject,
            state="pending",
            identity=identity_of(candidate),
            hash=proposals.hash_of(candidate.changes),
            candidate=codec.dump(candidate),
            created_at=report.created_at,
        )
    )
    return proposal_id


def list_in_report(conn: Connection, report_id: str, number: int, proposal_id: str) -> None:
    place = {"report_id": report_id, "number": number}
    conn.execute(insert(report_items).values(**place, proposal_id=proposal_id))
    conn.execute(update(table).where(table.c.id == proposal_id).values(**place))


def safe(text: str) -> str:
    """Text with no secret in it, and nothing that the approver could not see."""
    return redact(clean(text))


def can_be_copied(text: str) -> bool:
    """A secret would be cut out of the copy, and an injection approved by the way."""
    return safe(text) == text and not threats.attack_in(text)


def rehearsed(rt: Runtime, number: int, candidate: Candidate, report: str = "") -> Proposal:
    """The proposal that filing would make. It has no id."""
    return Proposal("", report, number, "pending", "", made_safe(candidate), rt.clock())


def made_safe(candidate: Candidate) -> Candidate:
    def safe_change(change: Change) -> Change:
        return replace(change, text=safe(change.text), title=safe(change.title))

    return replace(
        candidate,
        change=safe_change(candidate.change),
        first=tuple(map(safe_change, candidate.first)),
        widened=safe_change(candidate.widened) if candidate.widened else None,
        evidence=tuple(replace(item, quote=safe(item.quote)) for item in candidate.evidence),
        notes=tuple(map(safe, candidate.notes)),
    )


def _file_candidates(
    rt: Runtime, conn: Connection, report: Report, candidates: Iterable[Candidate]
) -> None:
    earlier = proposals.find(conn, subject=report.subject) if report.subject else []
    waiting = {p.hash: p for p in earlier if p.state in OPEN_STATES}
    settled = (table.c.state == "rejected") | (
        table.c.id.in_([p.id for p in earlier if p.state in ("approved", "committed", "undone")])
    )
    # A revision of minutes tells only what changed, so there a number keeps its meaning.
    number = max((p.number for p in earlier if report.minutes), default=0)
    for identity, candidate in {identity_of(c): c for c in candidates}.items():
        where = select(table.c.candidate["change"]["audience"].as_string()).where(settled)
        answered = conn.scalars(where.where(table.c.identity == identity)).all()
        if any(rt.conversations.meet(candidate.change.audience, one or "") for one in answered):
            continue
        same = waiting.pop(proposals.hash_of(made_safe(candidate).changes), None)
        if same and report.minutes:
            list_in_report(conn, report.id, same.number, same.id)
            continue
        number += 1
        proposal_id = same.id if same else add_proposal(conn, report, number, candidate)
        list_in_report(conn, report.id, number, proposal_id)
    for proposal in waiting.values():
        proposals.move(conn, proposal.id, "withdraw")


def _unused_report_id(conn: Connection) -> str:
    """Report ids are short, because people type them."""
    while True:
        report_id = f"r-{secrets.token_hex(4)}"
        if not conn.scalar(select(reports.c.id).where(reports.c.id == report_id)):
            return report_id
