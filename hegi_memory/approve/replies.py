"""Turns one reply from the inbox into approvals, or into a one-line answer."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from hegi_memory.approve import answers
from hegi_memory.approve.answers import DeclinedError
from hegi_memory.approve.decide import Decision
from hegi_memory.db import requests
from hegi_memory.db.schema import delivered, deliveries
from hegi_memory.model import commands
from hegi_memory.model.approvals import Command, Reply, Shown
from hegi_memory.model.phrases import Language
from hegi_memory.model.proposals import OPEN_STATES, Destination, Proposal, Report
from hegi_memory.records import cards, chats, notices, proposals
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import digest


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


def handle(rt: Runtime, conn: Connection, key: str, reply: Reply) -> dict[str, Any]:
    """Returns the request's outcome: the proposals that it acted on, and what was declined."""
    if reply.via != "terminal":
        if not is_from_an_approver(rt, conn, reply):
            rt.log.warning("a reply from outside the allowlist was ignored", key=key)
            return {"accepted": [], "answer": ""}
        if _came_through_another_bot(rt, conn, reply):
            return {"accepted": [], "answer": ""}
    said = digest(reply.text)[:16]
    # Telegram also reports an edit when the text has not changed.
    original = requests.outcome(conn, key.removesuffix(":edited"))
    if original and original.get("said") == said:
        return {"accepted": [], "answer": ""}
    command = commands.parse(reply.text)
    named = commands.report_in(reply.replied_text) or reply.report or (command and command.report)
    report = proposals.get_report(conn, named or "")
    language = report.language if report else notices.usual_language(rt, conn)
    accepted: list[str] = []
    declined = 1
    try:
        with conn.begin_nested():
            decision = _decide(rt, conn, key, reply, command)
        accepted, lines, declined = decision.accepted, decision.lines, decision.declined
    except DeclinedError as error:
        hint = _hint(conn, report) if report and error.phrase is answers.NEAR_MISS else ""
        lines = [] if _is_mere_thanks(conn, reply, report) else [hint or error.line(language)]
    if reply.merged:
        lines.append(answers.MERGED(language))
    if lines:
        _answer(rt, conn, key, reply, " ".join(lines), language)
    return {"accepted": accepted, "declined": declined, "answer": " ".join(lines), "said": said}


def _decide(
    rt: Runtime, conn: Connection, key: str, reply: Reply, command: Command | None
) -> Decision:
    if reply.via == "terminal" and not rt.config.terminal_may_approve:
        raise DeclinedError(answers.TERMINAL_OFF)
    if reply.flaw:
        raise DeclinedError(answers.FLAWS[reply.flaw])
    if command is None:
        raise DeclinedError(answers.NEAR_MISS)
    if not rt.config.memory.enabled:
        raise DeclinedError(answers.MEMORY_OFF)
    subject = locate(rt, conn, reply, command)
    destination = _origin(reply)
    # A private report that is named in the group is still answered in private.
    if reply.via != "terminal" and subject.report.destination.chat_id == reply.user_id:
        destination = subject.report.destination
    decision = Decision(rt, conn, key, reply, command, subject, destination)
    decision.apply()
    return decision


def _hint(conn: Connection, report: Report) -> str:
    """The usual hint names `remember`, which does not fit every report."""
    verb, language = (
        cards.verb(proposals.find(conn, OPEN_STATES, report_id=report.id)),
        report.language,
    )
    yes, no = cards.command(verb, language), cards.command("reject", language, under=verb)
    return "" if verb == "remember" else answers.ONLY_THESE(language, yes=yes, no=no)


def _came_through_another_bot(rt: Runtime, conn: Connection, reply: Reply) -> bool:
    """With a second bot, both can hear one message. It is carried out, and answered, once."""
    if reply.via != "telegram":
        return False
    twin = f"heard:{reply.identity}"
    first = requests.outcome(conn, twin)
    if first is None:
        requests.record(conn, twin, {"bot": reply.bot_id}, rt.clock())
    return first is not None and first["bot"] != reply.bot_id


def _is_mere_thanks(conn: Connection, reply: Reply, report: Report | None) -> bool:
    """An "ok" when nothing waits needs no hint."""
    if reply.via == "terminal" or report is None or not commands.is_assent(reply.text):
        return False
    return not any(p.state in OPEN_STATES for p in proposals.of_report(conn, report.id))


def _origin(reply: Reply) -> Destination:
    if reply.via == "terminal":
        return Destination()
    return Destination("telegram", reply.chat_id, reply.thread_id)


def _answer(
    rt: Runtime, conn: Connection, key: str, reply: Reply, line: str, language: Language
) -> None:
    notices.notify(
        rt,
        conn,
        Page(line),
        kind="answer",
        destination=_origin(reply),
        language=language,
        request=key,
        reply_to=reply.message_id,
    )
