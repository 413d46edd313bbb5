"""The worker's second check of a reply, in order: who wrote it, what it answers, what it covers."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from hegi_memory.approve import answers
from hegi_memory.approve.answers import DeclinedError
from hegi_memory.approve.decide import Decision, Subject
from hegi_memory.db.schema import delivered, deliveries
from hegi_memory.jobs import queue
from hegi_memory.model import commands
from hegi_memory.model.approvals import Command, Reply
from hegi_memory.model.phrases import Language
from hegi_memory.model.proposals import OPEN_STATES, Destination, Report
from hegi_memory.records import cards, meetings, notices, proposals
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import digest


@dataclass(frozen=True)
class Heard:
    """A reply from the inbox, read once."""

    key: str
    reply: Reply
    command: Command | None
    replied_to: str
    """The report whose message it answers."""
    report: str
    """That one, or else the one that it names."""

    @classmethod
    def of(cls, key: str, reply: Reply) -> "Heard":
        command = commands.parse(reply.text)
        replied_to = commands.report_in(reply.replied_text) or reply.report
        by_name = command.report if command else commands.named_in(reply.text)
        return cls(key, reply, command, replied_to, replied_to or by_name)


def handle(rt: Runtime, conn: Connection, heard: Heard) -> dict[str, Any]:
    """Returns the request's outcome: the proposals that it acted on, and what was declined."""
    reply, said = heard.reply, digest(heard.reply.text)[:16]
    if not _is_from_an_approver(rt, heard) or _is_a_copy(rt, conn, heard, said):
        return {"accepted": [], "answer": ""}
    report = proposals.get_report(conn, heard.report)
    talk = rt.conversations.at(reply.chat_id)
    language = report.language if report else meetings.language_of(conn, talk)
    accepted: list[str] = []
    declined = 1
    try:
        with conn.begin_nested():
            decision = _decision(rt, conn, heard, report)
            decision.apply()
        accepted, lines, declined = decision.accepted, decision.lines, decision.declined
    except DeclinedError as error:
        is_talk = error.phrase is answers.NEAR_MISS or _is_thanks(reply)
        lines = [_hint(conn, reply, heard.report, language) if is_talk else error.line(language)]
    if reply.merged:
        lines.append(answers.MERGED(language))
    if answer := "\n".join(dict.fromkeys(lines)).strip():
        message = (Page(answer), "answer", _origin(reply), language)
        notices.notify(rt, conn, *message, request=heard.key, reply_to=reply.message_id)
    return {"accepted": accepted, "declined": declined, "answer": answer, "said": said}


def _is_from_an_approver(rt: Runtime, heard: Heard) -> bool:
    """By today's configuration: the hook's copy of it may be older."""
    reply = heard.reply
    is_allowed = rt.conversations.may_approve(reply.user_id, reply.place)
    if reply.via == "terminal" or (is_allowed and rt.config.uses(reply.place.platform)):
        return True
    rt.log.warning("a reply from outside the allowlist was ignored", key=heard.key)
    return False


def _is_a_copy(rt: Runtime, conn: Connection, heard: Heard, said: str) -> bool:
    """Two bots can hear one message, and Telegram reports an edit that changed nothing."""
    if heard.reply.via == "telegram":
        twin, bot = f"heard:{heard.reply.identity}", heard.reply.bot_id
        if (first := queue.outcome_of(conn, twin)) is None:
            queue.record_outcome(conn, twin, {"bot": bot}, rt.clock())
        elif first["bot"] != bot:
            return True
    original = queue.outcome_of(conn, heard.key.removesuffix(":edited"))
    return bool(original and original.get("said") == said)


def _decision(rt: Runtime, conn: Connection, heard: Heard, report: Report | None) -> Decision:
    reply, command = heard.reply, heard.command
    if reply.via == "terminal" and not rt.config.terminal_may_approve:
        raise DeclinedError(answers.TERMINAL_OFF)
    if reply.flaw:
        raise DeclinedError(answers.FLAWS[reply.flaw])
    if command is None:
        raise DeclinedError(answers.NEAR_MISS)
    if not rt.config.memory.enabled:
        raise DeclinedError(answers.MEMORY_OFF)
    if command.report not in ("", heard.report):
        raise DeclinedError(answers.TWO_REPORTS)
    subject, where = _subject(rt, conn, heard, report), _origin(reply)
    # A private report that is named in the group is still answered in private.
    if reply.via != "terminal" and subject.report.destination.chat_id == reply.user_id:
        where = subject.report.destination
    return Decision(rt, conn, heard.key, reply, command, subject, where)


def _subject(rt: Runtime, conn: Connection, heard: Heard, report: Report | None) -> Subject:
    reply, query = heard.reply, select(deliveries).filter_by(report_id=heard.report)
    rows = list(conn.execute(query.order_by(deliveries.c.id)))
    if reply.via == "terminal" and report:
        return Subject(report, None, rows)
    theirs = rt.conversations.answered_by(reply.user_id)
    sent = [row for row in rows if row.chat_id in theirs and row.attempted_at is not None]
    answered = _answered(rt, conn, reply, sent) if heard.replied_to else None
    if heard.replied_to and answered is None and reply.via != "terminal":
        raise DeclinedError(answers.NOT_OURS)
    if report is None or report.destination.chat_id not in theirs:
        raise DeclinedError(
            answers.NO_REPORT if heard.report else answers.NAME_FIRST, report=heard.report
        )
    # A time in the future means that the clock has gone back since the message was sent.
    now = rt.clock()
    seen = [
        row for row in sent if row is answered or not reply.arrived_at < row.attempted_at <= now
    ]
    return Subject(report, answered, seen)


def _answered(rt: Runtime, conn: Connection, reply: Reply, sent: list[Row[Any]]) -> Row[Any] | None:
    """The agent speaks through the same bot and can copy a footer, but not be on record."""
    here = rt.conversations.at(reply.chat_id).chats
    recorded = conn.scalars(
        select(delivered.c.delivery_id).where(
            delivered.c.bot_id.in_((reply.bot_id, "")),
            delivered.c.chat_id == reply.chat_id,
            delivered.c.message_id == reply.replied_id,
        )
    ).all()
    text = notices.as_recorded(reply.replied_text.strip())
    by_id = (row for row in sent if row.id in recorded)
    by_text = (row for row in reversed(sent) if row.chat_id in here and row.text == text)
    return next(by_id, None) or next(by_text, None)


def _hint(conn: Connection, reply: Reply, report: str, language: Language) -> str:
    """The replies that fit what was answered. Thanks need none where nothing was asked."""
    text = notices.as_recorded(reply.replied_text.strip())
    listed = [p for p in proposals.of_report(conn, report) if p.state in OPEN_STATES]
    receipts = select(deliveries.c.id).filter_by(report_id=report, kind="receipt", text=text)
    is_receipt, verb = conn.scalar(receipts), cards.verb(listed)
    if _is_thanks(reply) and (is_receipt or not listed):
        return ""
    yes, no = cards.command(verb, language), cards.command("reject", language, under=verb)
    hint = answers.NEAR_MISS if verb == "remember" else answers.ONLY_THESE
    return (answers.ONLY_UNDO if is_receipt else hint)(language, yes=yes, no=no)


def _is_thanks(reply: Reply) -> bool:
    """An "ok", or talk that went on to the agent."""
    return reply.via != "terminal" and (commands.is_assent(reply.text) or not reply.text)


def _origin(reply: Reply) -> Destination:
    if reply.via == "terminal":
        return Destination()
    return Destination(reply.place.platform, reply.chat_id, reply.thread_id)
