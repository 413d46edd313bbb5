"""One short reminder of what still waits: after a long time, or after a restart of the gateway."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from hegi_memory.db import marks
from hegi_memory.db.schema import deliveries
from hegi_memory.db.schema import proposals as table
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.model.memory import NO_STORE
from hegi_memory.model.orders import Order
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import OPEN_STATES, Destination, Proposal
from hegi_memory.records import cards, notices, proposals
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import one_line

_WAITING = Phrase(
    "Still waiting for your reply: {proposals}, the oldest for {age}. Silence keeps nothing.",
    "답장을 기다리는 제안이 {count}건 있습니다(가장 오래된 것은 {age} 전). "
    "답장이 없으면 저장하지 않습니다.",
)
_RESTARTED = Phrase(
    "The gateway was restarted. If you replied while it was down, send that again.",
    "게이트웨이가 다시 시작됐습니다. 꺼져 있는 동안 답장하셨다면 다시 보내 주세요.",
)
_STALE = Phrase(
    "Out of date, as the memory it would change has changed or gone: {which}",
    "바꾸려던 기억이 달라졌거나 없어져 이제 적용할 수 없는 제안: {which}",
)
_UNITS = ((86400, "day", "일"), (3600, "hour", "시간"), (60, "minute", "분"))
_LISTED = 5
_PROCESS = secrets.token_hex(8)


@dataclass(frozen=True)
class _Waiting:
    """A report that has arrived in full, and has open proposals."""

    report: str
    destination: Destination
    sent_at: float
    last_delivery: int


class _Remind(Order, kind="remind"):
    chats: tuple[str, ...]
    restarted: bool


def _after_restart(rt: Runtime) -> None:
    """Hermes drops what was sent to it while it was down. A second bot does not."""
    with rt.db.write() as conn:
        # A new configuration starts the services again, but is no restart.
        is_restart = marks.get(conn, "reminded:process") != _PROCESS
        marks.put(conn, "reminded:process", _PROCESS)
        if is_restart and not rt.config.telegram.approval_bot_token_env:
            reports = [w for w in _waiting(conn) if w.destination.channel == "telegram"]
            due = _claim(conn, "restart", reports, rt.clock())
            # After a long wait there are two reasons, and still one reminder.
            _queue(rt, conn, {*due, *_claim(conn, "wait", reports, _overdue(rt))}, restarted=True)


def _after_a_long_wait(rt: Runtime) -> None:
    with rt.db.write() as conn:
        _queue(rt, conn, _claim(conn, "wait", _waiting(conn), _overdue(rt)), restarted=False)


def _overdue(rt: Runtime) -> float:
    return rt.clock() - rt.config.reports.remind_hours * 3600


def _claim(conn: Connection, reason: str, reports: list[_Waiting], before: float) -> set[str]:
    """The chats with a report from `before` that no reminder for this reason has covered.

    A reminder covers all that waits in its chat, so a report a day does not bring one a day.
    """
    told = marks.get(conn, f"reminded:{reason}", {})
    due = {
        w.destination.chat_id
        for w in reports
        if w.sent_at <= before and w.last_delivery > told.get(w.destination.chat_id, 0)
    }
    if due:
        newest = {w.destination.chat_id: w.last_delivery for w in reports}
        marks.put(conn, f"reminded:{reason}", told | {chat: newest[chat] for chat in due})
    return due


def _queue(rt: Runtime, conn: Connection, chats: set[str], *, restarted: bool) -> None:
    chats = {chat for chat in chats if not rt.conversations.has_left(chat)}
    if chats and rt.config.memory.enabled:
        queue.enqueue(conn, _Remind(tuple(sorted(chats)), restarted), rt.clock())


def _waiting(conn: Connection) -> list[_Waiting]:
    """Oldest first."""
    last = func.max(deliveries.c.id)
    place = (deliveries.c.channel, deliveries.c.chat_id, deliveries.c.thread_id)
    rows = conn.execute(
        select(deliveries.c.report_id, *place, func.max(deliveries.c.attempted_at), last)
        .where(deliveries.c.kind == "part")
        .where(
            deliveries.c.report_id.in_(
                select(table.c.report_id)
                .where(table.c.state.in_(OPEN_STATES))
                .where(table.c.candidate["optional"].as_boolean().is_not(True))
                .where(table.c.finding["verdict"].as_string().is_distinct_from("duplicate"))
            )
        )
        .group_by(deliveries.c.report_id)
        .having(func.min(deliveries.c.state == "sent"))
        .order_by(last)
    )
    return [_Waiting(row[0], Destination(*row[1:4]), row[4], row[5]) for row in rows]


def _remind(rt: Runtime, run: Run[_Remind]) -> None:
    stale = run.step("check", lambda: _stale(rt))
    run.transaction("post", lambda conn: _post(rt, conn, run, stale))


def _stale(rt: Runtime) -> list[str]:
    with rt.db.read() as conn:
        listed = proposals.find(conn, OPEN_STATES)
    return [proposal.id for proposal in listed if _is_stale(rt, proposal)]


def _is_stale(rt: Runtime, proposal: Proposal) -> bool:
    changes = [c for c in proposal.candidate.changes if c.op in ("replace", "merge", "remove")]
    try:
        return any(
            (now := rt.store(change.store).get(target.id)) is None or now.hash != target.hash
            for change in changes
            for target in change.targets
            if change.store.name != NO_STORE
        )
    except Exception as error:
        # The reminder matters more than this detail, and a commit checks the target again.
        rt.log.warning("a target could not be checked", proposal=proposal.id, exc_info=error)
        return False


def _post(rt: Runtime, conn: Connection, run: Run[_Remind], stale: list[str]) -> None:
    """A chat hears only of its own reports."""
    by_chat = defaultdict(list)
    for waiting in _waiting(conn):
        by_chat[waiting.destination.chat_id].append(waiting)
    for reports in filter(None, (by_chat[chat] for chat in run.order.chats)):
        language = proposals.require_report(conn, reports[-1].report).language
        lines = _lines(rt, conn, reports, stale, language)
        if run.order.restarted:
            lines.insert(0, _RESTARTED(language))
        page, only = Page("\n".join(lines)), None if reports[1:] else reports[0].report
        notices.notify(rt, conn, page, "reminder", reports[-1].destination, language, report=only)


def _lines(
    rt: Runtime, conn: Connection, reports: list[_Waiting], stale: list[str], language: Language
) -> list[str]:
    listed = {w.report: proposals.find(conn, OPEN_STATES, report_id=w.report) for w in reports}
    count = sum(map(len, listed.values()))
    age = _age(rt.clock() - reports[0].sent_at, language)
    lines = [_WAITING(language, count=count, proposals=_counted(count, "proposal"), age=age)]
    named = [
        f"• {report} {one_line(proposals.require_report(conn, report).title, 60)} ({len(found)})"
        for report, found in listed.items()
    ]
    lines += _shortened(named, language)
    gone = [
        f"{report} #{p.number}" for report, found in listed.items() for p in found if p.id in stale
    ]
    if gone:
        lines.append(_STALE(language, which=", ".join(_shortened(gone, language))))
    return [*lines, cards.by_name(listed[reports[0].report], language)]


def _shortened(items: Sequence[str], language: Language) -> list[str]:
    return [*items[:_LISTED], *cards.more(items, _LISTED, language)]


def _age(seconds: float, language: Language) -> str:
    size, english, korean = next((unit for unit in _UNITS if seconds >= unit[0]), _UNITS[-1])
    count = max(1, int(seconds // size))
    return f"{count}{korean}" if language == "ko" else _counted(count, english)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


SERVICE = Service[Runtime](
    workflows=(Workflow(_Remind, _remind),),
    duties=(Duty("reminders", _after_a_long_wait),),
    background=_after_restart,
)
