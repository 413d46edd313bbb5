"""The worker's second check: which recorded message a reply answers, and what it may cover."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from hegi_memory.approve import answers
from hegi_memory.approve.answers import DeclinedError
from hegi_memory.db.tables.proposals import delivered, deliveries
from hegi_memory.model import commands
from hegi_memory.model.approvals import Command, Reply, Shown
from hegi_memory.model.proposals import Proposal, Report
from hegi_memory.records import chats, notices, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec


@dataclass(frozen=True)
class Subject:
    """What a reply is about."""

    report: Report
    answered: Row[Any] | None
    """The delivery that it replies to; None if it only names the report."""
    seen: list[Row[Any]]
    """The report's messages that had reached its writer, or perhaps had, oldest first."""

    def showings(self, proposal: Proposal) -> list[tuple[Row[Any], Shown]]:
        found = [(row, row.shows[proposal.id]) for row in self.seen if proposal.id in row.shows]
        loaded = [(row, codec.load(Shown, shown)) for row, shown in found]
        return [(row, shown) for row, shown in loaded if shown.hash == proposal.hash]


def is_from_an_approver(rt: Runtime, conn: Connection, reply: Reply) -> bool:
    """By today's configuration: the hook's copy of it may be older."""
    config = rt.config
    places = (*chats.all_ids(conn, config.telegram.chat_id), reply.user_id)
    return config.uses_telegram and reply.user_id in config.approvers and reply.chat_id in places


def locate(rt: Runtime, conn: Connection, reply: Reply, command: Command) -> Subject:
    replied_to = commands.report_in(reply.replied_text) or reply.report
    if replied_to and command.report and replied_to != command.report:
        raise DeclinedError(answers.TWO_REPORTS)
    report_id = replied_to or command.report
    report = proposals.get_report(conn, report_id)
    query = select(deliveries).where(deliveries.c.report_id == report_id)
    rows = list(conn.execute(query.order_by(deliveries.c.id)))
    if reply.via == "terminal":
        if report is None:
            raise DeclinedError(answers.NO_REPORT, report=report_id)
        return Subject(report, None, rows)
    theirs = (*chats.all_ids(conn, rt.config.telegram.chat_id), reply.user_id)
    sent = [row for row in rows if row.chat_id in theirs and row.attempted_at is not None]
    answered = _answered(conn, reply, sent) if replied_to else None
    if replied_to and answered is None:
        raise DeclinedError(answers.NOT_OURS)
    if report is None or report.destination.chat_id not in theirs:
        raise DeclinedError(answers.NO_REPORT, report=report_id)
    # A time in the future means that the clock has gone back since the message was sent.
    now = rt.clock()
    seen = [
        row for row in sent if row is answered or not reply.arrived_at < row.attempted_at <= now
    ]
    return Subject(report, answered, seen)


def _answered(conn: Connection, reply: Reply, sent: list[Row[Any]]) -> Row[Any] | None:
    """The agent speaks through the same bot and can copy a footer, but not be on record."""
    here = chats.all_ids(conn, reply.chat_id)
    recorded = conn.scalars(
        select(delivered.c.delivery_id).where(
            delivered.c.bot_id.in_((reply.bot_id, "")),
            delivered.c.chat_id == reply.chat_id,
            delivered.c.message_id == reply.replied_id,
        )
    ).all()
    text = notices.without_repeat_mark(reply.replied_text.strip())
    by_id = (row for row in sent if row.id in recorded)
    by_text = (row for row in reversed(sent) if row.chat_id in here and row.text == text)
    return next(by_id, None) or next(by_text, None)
