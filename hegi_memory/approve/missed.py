"""Notices a command that went to an agent instead of the hook, and asks for it again.

A transcript proves nothing about who wrote in it, so nothing here ever approves.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, func, select

from hegi_memory.db import marks
from hegi_memory.db.schema import approvals, delivered, deliveries
from hegi_memory.db.schema import proposals as proposal_rows
from hegi_memory.errors import InputError
from hegi_memory.hermes import adapters, host, transcript
from hegi_memory.hermes.conversations import Session, open_state
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.model import commands
from hegi_memory.model.approvals import Action, Command, Shown
from hegi_memory.model.conversations import Conversation
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import OPEN_STATES, Destination, State
from hegi_memory.model.sources import Said
from hegi_memory.records import cards, notices, proposals
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec

_ASK = Phrase(
    "Your tap or reply went to an agent, not to HEGI, so nothing was changed. "
    "Send it again as a reply to this message, in the form that works while an agent is busy:",
    "보내신 명령이 HEGI가 아니라 에이전트에게 전달되어 아무것도 바꾸지 않았습니다. "
    "에이전트가 작업 중일 때도 전달되도록, 이 메시지에 이렇게 답장해 주세요:",
)
_WHICH = Phrase(
    "That named no report, so nothing was changed. Reply to the report itself, or add its name.",
    "어느 보고서인지 몰라 아무것도 바꾸지 않았습니다. 보고서에 답장하거나 이름을 적어 주세요.",
)
_EXCEPT = Phrase("except {numbers}", "{numbers} 빼고")
_SCOPES = {
    "everywhere": Phrase("everywhere", "모든 곳에"),
    "shared": Phrase("shared", "공유해서"),
    "pinned": Phrase("always", "항상"),
}
_APPLIES_TO: dict[Action, tuple[State, ...]] = {"undo": ("committed",), "draft": ("pending",)}
_KIND = "resend"
_POINTING = ("reminder", "answer", "asked", _KIND)
_ROWS = 5000
_RECENT_DELIVERIES = 2000
# One agent may store a message a moment before another bot hands the same one to the inbox.
_SETTLE_SECONDS = 3


def _watch(rt: Runtime) -> bool:
    if not (rt.config.uses_chat and rt.config.memory.enabled):
        return False
    more = False
    paths = dict.fromkeys((rt.home.hermes_state, *(a.db_path for a in rt.config.agents)), "")
    if shared := host.shared_gateway(rt.home):
        paths.setdefault(shared.hermes_state, rt.home.root.name)
    for path, profile in paths.items():
        # It is for the collector to name a source that cannot be read.
        with suppress(InputError):
            more |= _read(rt, path, profile)
    return more


def _read(rt: Runtime, path: Path, profile: str) -> bool:
    mark = f"missed:{rt.address(path)}"
    with rt.db.read() as conn:
        cursor = marks.get(conn, mark)
    places = {*rt.conversations.by_chat, *rt.conversations.approvers}

    def is_wanted(session: Session) -> bool:
        is_ours = profile in ("", session.profile)
        return is_ours and session.chat_id in places

    with open_state(path) as db:
        newest = transcript.newest_row(db)
        if newest == cursor:
            return False
        after = cursor if cursor is not None and cursor < newest else max(0, newest - _ROWS)
        last = min(newest, after + _ROWS)
        speech = transcript.said_between(db, after, last, "", is_wanted)
    with rt.db.write() as conn:
        for said, command in _commands(speech, rt.conversations.approvers):
            if abs(rt.clock() - said.at) < _SETTLE_SECONDS:
                marks.put(conn, mark, int(said.source_id) - 1)
                return False
            _consider(rt, conn, said, command)
        marks.put(conn, mark, last)
    return last < newest


def _commands(speech: list[Said], approvers: tuple[str, ...]) -> Iterator[tuple[Said, Command]]:
    for said in speech:
        if said.role != "person":
            continue
        if command := commands.parse(said.text):
            if said.speaker_id in (*approvers, ""):
                yield said, command
        # Hermes joins quick messages under the first one's name, so a last line may be anyone's.
        elif command := commands.parse(said.text.rpartition("\n")[2]):
            yield said._replace(speaker_id="", quoted=""), command


def _consider(rt: Runtime, conn: Connection, said: Said, command: Command) -> None:
    row = _addressee(conn, said, command, rt.conversations.at(said.chat_id))
    if row is None or _was_answered(conn, said, row):
        return
    if row.report_id is None:
        page, kind = Page(_WHICH(row.language)), _KIND
    elif _is_outstanding(conn, said, command, row):
        page, kind = _request(row, command)
    else:
        return
    # Where the writer is unknown, it may be a student: ask once for the report, and no more.
    occasion = f"{said.at:.0f}" if said.speaker_id else "anyone"
    copy = select(delivered.c.message_id).filter_by(delivery_id=row.id, chat_id=said.chat_id)
    about = {"report": row.report_id, "proposal": row.proposal_id, "key": _key(row) + occasion}
    to, under = Destination(row.channel, row.chat_id, row.thread_id), conn.scalar(copy) or ""
    notices.notify(rt, conn, page, kind, to, row.language, reply_to=under, **about)


def _request(row: Row[Any], command: Command) -> tuple[Page, str]:
    """A message, and its kind, such that a reply to it means what a reply to `row` would."""
    text = f"{_ASK(row.language)}\n/memory " + "\n".join(
        _as_typed(one, row.language) for one in command.each
    )
    shows = {proposal: codec.load(Shown, showing) for proposal, showing in row.shows.items()}
    if row.kind not in ("stop", "draft"):
        return Page(text, {} if row.kind in ("part", "legacy") else shows), _KIND
    # These may hold other words than the report does, so they are shown again.
    shown = row.text.rpartition("\n\n")[0]
    if (row.key or "").startswith(_KIND):
        shown = shown.partition("\n\n")[2]
    return Page(f"{text}\n\n{shown}", shows), row.kind


def _key(row: Row[Any]) -> str:
    return f"{_KIND}:{row.report_id or row.id}:"


def _addressee(
    conn: Connection, said: Said, command: Command, talk: Conversation
) -> Row[Any] | None:
    """The message that it was meant for. Hermes keeps only the start of one that is replied to."""
    sent = select(deliveries).where(deliveries.c.attempted_at <= said.at + 1)
    sent = sent.order_by(deliveries.c.id.desc()).limit(1)
    here = deliveries.c.chat_id.in_(talk.chats)
    parts = sent.where(deliveries.c.kind == "part")
    if command.report:
        return conn.execute(parts.where(deliveries.c.report_id == command.report)).first()
    if start := notices.as_recorded(adapters.unfenced(said.quoted)):
        newest = conn.scalar(select(func.max(deliveries.c.id))) or 0
        quoted = sent.where(
            here,
            deliveries.c.id > newest - _RECENT_DELIVERIES,
            deliveries.c.report_id.is_not(None) | deliveries.c.kind.in_(_POINTING),
            func.substr(deliveries.c.text, 1, len(start)) == start,
        )
        return conn.execute(quoted).first()
    # With no quote, "undo" or "remember: buy milk" is far likelier to be meant for the agent.
    if command.action not in ("remember", "reject") or command.wording or command.is_casual:
        return None
    waiting = select(proposal_rows.c.report_id).where(proposal_rows.c.state == "pending")
    return conn.execute(parts.where(here, deliveries.c.report_id.in_(waiting))).first()


def _was_answered(conn: Connection, said: Said, row: Row[Any]) -> bool:
    """Whether another bot heard it and declined it, or another agent's copy was seen to."""
    is_declined = (deliveries.c.kind == "answer") & deliveries.c.created_at.between(
        said.at - 1, said.at + _SETTLE_SECONDS
    )
    is_asked = deliveries.c.key.startswith(_key(row)) & (deliveries.c.created_at >= said.at)
    later = select(deliveries.c.id).where(deliveries.c.id > row.id)
    found = later.where((is_declined & (deliveries.c.chat_id == row.chat_id)) | is_asked)
    return conn.scalar(found.limit(1)) is not None


def _is_outstanding(conn: Connection, said: Said, command: Command, row: Row[Any]) -> bool:
    """Whether it is about a proposal that it could still change, and that nobody has answered."""
    answered = select(approvals.c.id).where(approvals.c.approved_at >= said.at - 1).limit(1)
    return any(
        proposal.state in _APPLIES_TO.get(command.action, OPEN_STATES)
        and row.proposal_id in (None, proposal.id)
        and any(not one.numbers or proposal.number in one.numbers for one in command.each)
        and not conn.scalar(answered.where(approvals.c.proposal_id == proposal.id))
        for proposal in proposals.of_report(conn, row.report_id)
    )


def _as_typed(command: Command, language: Language) -> str:
    """Without its wording: text from a transcript is not put into the approver's mouth."""
    word = cards.command(command.action, language)
    numbers = [f"{number}번" if language == "ko" else str(number) for number in command.numbers]
    scopes = [said(language) for scope, said in _SCOPES.items() if getattr(command, scope)]
    if command.excepted:
        but = _EXCEPT(language, numbers=cards.listed(command.excepted, language))
        numbers = [but, *numbers] if language == "ko" else [*numbers, but]
    typed = " ".join([*numbers, *scopes, word] if language == "ko" else [word, *numbers, *scopes])
    return typed + (cards.WORDING(language) if command.wording else "")


SERVICE = Service[Runtime](duties=(Duty("missed replies", _watch),))
