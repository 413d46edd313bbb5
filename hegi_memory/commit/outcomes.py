"""Tells the approver how their reply ended, in one message: what was done, and what was not."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, select, update

from hegi_memory.db.schema import approvals, deliveries
from hegi_memory.errors import ChangedError, RefusedError, describe
from hegi_memory.jobs.queue import Job
from hegi_memory.memory import catalogue, reach
from hegi_memory.model import audience, commands
from hegi_memory.model.approvals import Approval, Shown
from hegi_memory.model.memory import NO_STORE, Change, Memory
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import Destination, Finding, Proposal
from hegi_memory.records import cards, destinations, findings, notices, proposals
from hegi_memory.records.filing import safe
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import one_line, utf16_length

_RECEIPTS = {
    "add": Phrase("Remembered {numbers}", "{numbers}을 기억했습니다"),
    "replace": Phrase(
        "Remembered {numbers} in place of the old text", "{numbers}을 기존 내용 대신 기억했습니다"
    ),
    "merge": Phrase(
        "Added the evidence for {numbers} to what is kept",
        "{numbers}의 근거를 기존 기억에 더했습니다",
    ),
    "pin": Phrase("Pinned {numbers}", "{numbers}을 고정했습니다"),
    "unpin": Phrase("Unpinned {numbers}", "{numbers}의 고정을 풀었습니다"),
    "remove": Phrase("Removed {numbers}", "{numbers}을 지웠습니다"),
    "revert": Phrase("Undone: {numbers}", "{numbers}을 되돌렸습니다"),
    "adopt": Phrase("Accepted {numbers} as found", "{numbers}을 현재 상태로 인정했습니다"),
}
_MOVED = Phrase("Moved {numbers} to long-term memory", "{numbers}을 장기 기억으로 옮겼습니다")
_WENT = Phrase(
    "What this takes back had been given to: {where}.", "철회한 내용이 전달된 곳: {where}."
)
_SESSIONS = Phrase("{count} session{s} of {name}", "{name} 프로필의 세션 {count}개")
_RUNS = Phrase("{count} run{s} of the cron job {name}", "cron 작업 {name} 실행 {count}회")
_ELSEWHERE = Phrase("{count} elsewhere (see hegi why)", "그 밖의 {count}곳(hegi why 참고)")
_DELAYED = Phrase(
    "Delayed: {numbers}. Your reply stands, and you will be told when it is done.",
    "{numbers}은 늦어지고 있습니다. 답장은 받았으니 끝나면 알려 드리겠습니다.",
)
_UNDO = Phrase("To take it back, reply: undo", "취소하려면 답장하세요: 되돌려")
_UNDO_SOME = Phrase(
    "To take them back, reply: undo · undo {number}",
    "취소하려면 답장하세요: 되돌려 · {number}번 되돌려",
)
_AS_SHOWN = {
    "duplicate": Phrase(
        "Already kept, so proposal {number} added nothing.", "{number}번은 이미 기억하고 있습니다."
    ),
    "ambiguous": Phrase(
        "Proposal {number} is close to what is kept, and still needs your answer.",
        "{number}번은 기존 기억과 비슷해서 따로 답해 주셔야 합니다.",
    ),
    "conflict": Phrase(
        "Proposal {number} contradicts what is kept, and still needs your answer.",
        "{number}번은 기존 기억과 어긋나서 따로 답해 주셔야 합니다.",
    ),
}
_PRIVATE = Phrase(
    "Private: recalled only in the private chat that it came from, never in the group.",
    "비공개: 그 말을 한 개인 대화에서만 떠올리고, 그룹에서는 떠올리지 않습니다.",
)
_APPROVERS = Phrase(
    "Private: recalled only in the terminal and in approvers' private chats.",
    "비공개: 터미널과 승인자의 개인 대화에서만 떠올립니다.",
)
_SHARED = Phrase(
    "Shared: every chat of the profile may see it.", "공유: 프로필의 모든 대화가 볼 수 있습니다."
)
_PINNED = Phrase(
    "Pinned: given in every session that may see it.",
    "고정: 볼 수 있는 모든 세션에 항상 전달합니다.",
)
_LEFT_OPEN = Phrase(
    "Your wording seems to be about another matter, so it stands alone, with your reply as its "
    "evidence. Proposal {number} is still open: {yes} · {no}",
    "적어 주신 문장은 다른 내용으로 보여, 답장을 근거로 따로 다룹니다. "
    "{number}번은 아직 답을 기다립니다: {yes} · {no}",
)
_DRAFTED = Phrase(
    "Drafted and checked; nothing has changed yet. To go on, reply: {word}",
    "초안을 만들어 검증했고, 아직 아무것도 바꾸지 않았습니다. 진행하려면 답장하세요: {word}",
)
_STOPPED = Phrase("Stopped, so this changed nothing:", "다음 제안은 반영하지 않고 멈췄습니다:")
_STOPPED_PARTWAY = Phrase(
    "Stopped after {count} of its changes; those stand.",
    "변경 {count}건을 마친 뒤 멈췄습니다. 그 변경은 유지됩니다.",
)
_CHANGED = Phrase(
    "The old text has changed or gone since it was shown.",
    "보여 드린 뒤에 기존 내용이 달라졌거나 없어졌습니다.",
)
_FAILED = Phrase("Proposal {number} was not carried out.", "{number}번을 처리하지 못했습니다.")
_IN_DOUBT = Phrase(
    "It is not known whether proposal {number} reached the store.",
    "{number}번이 저장소에 기록됐는지 알 수 없습니다.",
)
_UNFINISHED = Phrase(
    "Proposal {number} is in the store, but a later step failed.",
    "{number}번은 저장했지만 그 뒤 단계가 실패했습니다.",
)
_WAITING = Phrase("Your reply was received, but must wait.", "답장은 받았지만 기다려야 합니다.")
_SLOW = Phrase(
    "Got it. The check against what is kept is slow, and takes half a minute at most.",
    "받았습니다. 기존 기억과 비교하는 데 시간이 걸리고 있습니다. 길어야 30초입니다.",
)
_CAUSE = Phrase("The cause: {error}.", "원인: {error}.")
_ADVICE = {
    _FAILED: Phrase(
        "Once that is mended, send the same reply again, or run: hegi dead-letters retry {job}",
        "고친 뒤 같은 답장을 다시 보내거나 실행하세요: hegi dead-letters retry {job}",
    ),
    _IN_DOUBT: Phrase(
        "It will not be written again on a guess. See: hegi dead-letters",
        "짐작으로 다시 쓰지 않습니다. 확인하세요: hegi dead-letters",
    ),
    _UNFINISHED: Phrase(
        "Once that is mended, run: hegi dead-letters retry {job}",
        "고친 뒤 실행하세요: hegi dead-letters retry {job}",
    ),
}
_IN_PRIVATE = Phrase(
    "The approver is told why in private.", "이유는 승인자에게 개인 메시지로 알립니다."
)


# A message that tells of several outcomes is of the first of their kinds.
_KINDS = ("stop", "draft", "receipt", "alert", "answer")


def _who_sees(change: Change) -> list[Phrase]:
    if change.op not in ("add", "replace", "adopt") or cards.effect([change]).takes_away:
        return []
    said = [_SHARED] if "shared" in change.fields and change.audience == audience.EVERYONE else []
    # Hermes's own files are read by every chat, whoever the proposal was shown to.
    if change.store.profile and change.store.name != "error-bank":
        return said
    said += [_PRIVATE] if audience.person_of(change.audience) else []
    said += [_APPROVERS] if change.audience == audience.TERMINAL else []
    return said + ([_PINNED] if "pinned" in change.fields else [])


class Teller:
    def __init__(self, rt: Runtime, conn: Connection, approval: Approval, job: Job) -> None:
        self._rt, self._conn, self._approval, self._job = rt, conn, approval, job
        self._language = proposals.require_report(conn, approval.report).language

    def receipt(self) -> None:
        self._send("receipt", "".join(self._left_open()), Shown("", told="done"))

    def drafted(self, proposal: Proposal) -> None:
        word = cards.command(cards.verb([proposal]), self._language)
        self._show("draft", _DRAFTED(self._language, word=word), proposal, Finding("novel"), [])

    def stopped_by_gate(self, proposal: Proposal, found: Finding) -> None:
        approval, change = self._approval, self._approval.changes[-1]
        told = ""
        if found.verdict == "low_recall" and found.reason:
            told = self._confide(self._where(), _FAILED, found.reason)
            found = replace(found, reason="")
        reader = self._rt.conversations.viewer_in(self._where().chat_id)
        seen = findings.as_seen_by(self._conn, found, change.store, reader)
        found = replace(seen, verdict=found.verdict)
        offered = cards.answers(self._rt, change, found)
        why = cards.finding(found, offered, self._language, approval.number, approval.report)
        language, number = self._language, approval.number
        buttons = [[cards.button(action, language, number) for action in (*offered, "reject")]]
        if self._was_shown(proposal, found):
            text = _AS_SHOWN[found.verdict](language, number=number)
            text += f"\n{cards.replies(found, offered, language, number)}"
            self._send("stop", text, self._shown(proposal, found), buttons)
        else:
            heading = f"{_STOPPED(language)}\n{told}".strip()
            self._show("stop", heading, proposal, found, why, buttons)

    def _was_shown(self, proposal: Proposal, found: Finding) -> bool:
        """Whether the report, in this very chat, has both texts already."""
        approval = self._approval
        parts = select(deliveries.c.shows).filter_by(
            report_id=approval.report, kind="part", state="sent", chat_id=self._where().chat_id
        )
        earlier = (
            codec.load(Shown, s[proposal.id])
            for s in self._conn.scalars(parts).all()
            if proposal.id in s
        )
        is_same = bool(found.neighbours) and approval.changes == proposal.candidate.changes
        return is_same and any(
            (s.verdict, s.neighbours) == (found.verdict, found.neighbours) for s in earlier
        )

    def refused(self, proposal: Proposal, error: RefusedError, made: int) -> None:
        heading = (_STOPPED_PARTWAY if made else _STOPPED)(self._language, count=made)
        if isinstance(error, ChangedError):
            told = _CHANGED(self._language)
        else:
            told = self._confide(self._where(), _FAILED, describe(error))
        self._show("stop", heading, proposal, Finding("novel"), [told])

    def failed(self, *, is_written: bool) -> None:
        job, approval, language = self._job, self._approval, self._language
        phrase = _IN_DOUBT if job.in_doubt else _UNFINISHED if is_written else _FAILED
        cause = _CAUSE(self._language, error=job.error)
        where, what = approval.destination, phrase(language, number=approval.number)
        told = self._confide(where, phrase, f"{cause} {_ADVICE[phrase](language, job=job.id)}")
        self._send("alert", f"{what} {told}", where=where)

    def slow(self) -> None:
        key, where = f"slow:{self._approval.request}", self._approval.destination
        self._send("alert", _SLOW(self._language), key=key, where=where)

    def delayed(self, cause: str = "") -> None:
        """Said at the first failure. A `cause` is one that somebody must mend."""
        where, key = self._approval.destination, f"waiting:{self._approval.request}"
        told = self._confide(where, _WAITING, cause, key) if cause else ""
        if not self._job.step:
            self._send("alert", told, Shown("", told="delayed"), where=where)

    def _left_open(self) -> list[str]:
        number, language = self._approval.left_open, self._language
        yes = cards.command("remember", language, number)
        no = cards.command("reject", language, number)
        return [_LEFT_OPEN(language, number=number, yes=yes, no=no)] if number else []

    def _confide(
        self, where: Destination, what: Phrase, details: str, key: str | None = None
    ) -> str:
        """What a message to `where` may say of a failure. Its details are for the approver only."""
        approval = self._approval
        if not where.chat_id or where.chat_id in self._rt.conversations.approvers:
            return details
        private = destinations.for_alerts(self._rt.config)
        if approval.approved_by in self._rt.conversations.approvers:
            private = destinations.for_chat(self._rt.config, approval.approved_by)
        text = f"{what(self._language, number=approval.number)} {details}"
        self._send("alert", text, key=key, where=private)
        return _IN_PRIVATE(self._language)

    def _show(
        self,
        kind: str,
        heading: str,
        proposal: Proposal,
        found: Finding,
        below: list[str],
        buttons: list[list[tuple[str, str]]] | None = None,
    ) -> None:
        approval = self._approval
        card = cards.proposal(
            self._rt.home, approval.number, approval.changes, self._language, below
        )
        shown = None if approval.action == "undo" else self._shown(proposal, found)
        self._send(kind, "\n".join([heading, card, *self._left_open()]), shown, buttons)

    def _shown(self, proposal: Proposal, found: Finding) -> Shown:
        shown, approval = Shown(proposal.hash, found.verdict, found.neighbours), self._approval
        return replace(shown, changes=approval.changes, acknowledged=approval.acknowledged)

    def _send(
        self,
        kind: str,
        text: str,
        shown: Shown | None = None,
        buttons: list[list[tuple[str, str]]] | None = None,
        *,
        key: str | None = None,
        where: Destination | None = None,
    ) -> None:
        """Approvals run before anything is sent, so each adds to its reply's unsent message."""
        approval, where = self._approval, where or self._where()
        own = {approval.proposal: shown or Shown("")}  # a reply to it is about these alone
        if not key and self._added(kind, Page(text, own, buttons or ()), where):
            return
        notices.notify(
            self._rt,
            self._conn,
            self._summed_up(Page(text, own, buttons or ())),
            kind=kind,
            destination=where,
            language=self._language,
            key=key,
            report=approval.report,
            proposal=approval.proposal,
            request=self._job.request,
            reply_to=approval.reply_to if where == approval.destination else "",
        )

    def _added(self, kind: str, page: Page, where: Destination) -> bool:
        approval, row = self._approval, self._unsent(where)
        if row is None:
            return False
        shows = {name: codec.load(Shown, shown) for name, shown in row.shows.items()}
        has_summary = any(s.told for s in shows.values())
        blocks = row.text.split("\n\n")[has_summary : -1 if row.report_id else None]
        said, text = "\n\n".join(blocks), safe(page.text)
        buttons = [line for line in row.buttons if line[0][1] != "undo"] + [*page.buttons]
        both = said if text in said else f"{said}\n\n{text}".strip()
        whole = self._summed_up(Page(both, {**shows, **page.shows}, buttons))
        if utf16_length(whole.text) > notices.room(self._rt, where):
            return False
        is_own = row.proposal_id == approval.proposal or not row.report_id
        self._conn.execute(
            update(deliveries)
            .filter_by(id=row.id)
            .values(
                kind=min(kind, row.kind, key=_KINDS.index),
                report_id=approval.report,
                proposal_id=approval.proposal if is_own else None,
                text=f"{whole.text}\n\n{commands.footer(approval.report)}",
                buttons=whole.buttons,
                shows={name: codec.dump(shown) for name, shown in whole.shows.items()},
            )
        )
        return True

    def _unsent(self, where: Destination) -> Row[Any] | None:
        place = {"channel": where.channel, "chat_id": where.chat_id, "thread_id": where.thread_id}
        query = select(deliveries).filter_by(request=self._job.request or "", key=None, **place)
        query = query if where.channel == "terminal" else query.filter_by(state="pending")
        row = self._conn.execute(query.order_by(deliveries.c.id.desc())).first()
        is_ours = row and row.kind in _KINDS and row.report_id in (None, self._approval.report)
        return row if is_ours else None

    def _summed_up(self, page: Page) -> Page:
        """Puts first, as one paragraph, all that is done and all that is delayed."""
        language, done = self._language, self._approvals(page.shows, "done")
        kinds, seen_by = defaultdict[Phrase, list[int]](list), defaultdict[Phrase, list[int]](list)
        for one in done:
            is_move, change = cards.is_move(one.changes), one.changes[-1]
            did = change.fields.get("pin", change.op) if change.op == "merge" else change.op
            kinds[_MOVED if is_move else _RECEIPTS[did]].append(one.number)
            for phrase in _who_sees(one.changes[0] if is_move else change):
                seen_by[phrase].append(one.number)
        lines = [
            f"✓ {what(language, numbers=cards.named(which, language))}."
            for what, which in kinds.items()
        ]
        numbers = sorted({one.number for one in done})
        if len(numbers) == 1:
            change = done[0].changes[-1]
            about = change.targets[0] if change.op in ("merge", "remove") else change
            lines.append(one_line(about.text, 600))
        for phrase, which in seen_by.items():
            some = "" if {*which} == {*numbers} else f"({cards.named(which, language)}) "
            lines.append(some + phrase(language))
        lines.append(
            self._went([one.changes[-1] for one in done if not cards.is_move(one.changes)])
        )
        if late := [one.number for one in self._approvals(page.shows, "delayed")]:
            lines.append(_DELAYED(language, numbers=cards.named(late, language)))
        buttons = page.buttons
        if undoable := [one.number for one in done if self._can_undo(one)]:
            lines.append((_UNDO_SOME if numbers[1:] else _UNDO)(language, number=undoable[-1]))
            buttons = [*buttons, [cards.button("undo", language)]]
        text = "\n".join(filter(None, lines)) + f"\n\n{page.text}"
        return Page(text.strip(), page.shows, buttons)

    def _went(self, changes: list[Change]) -> str:
        """Where the memories that these take back had been given."""
        viewer, language = self._rt.conversations.viewer_in(self._where().chat_id), self._language
        seen, hidden = dict[str, tuple[str, str]](), 0
        for change in changes:
            names = [target.id for target in change.targets if change.op in ("replace", "remove")]
            edits = change.reverts.edits if change.reverts else ()
            for name in names + [edit.id for edit in edits if edit.before is None and edit.live]:
                went = reach.of(self._rt.home, change.store, name, viewer)
                seen |= {row["session"]: (row["cron_job"], row["profile"]) for row in went["reach"]}
                hidden += went["reach_hidden"]
        counts = Counter(seen.values()).most_common()
        parts = [
            (_RUNS if job else _SESSIONS)(language, count=n, s="s" * (n > 1), name=job or profile)
            for (job, profile), n in counts[:5]
        ]
        hidden += sum(n for _, n in counts[5:])
        parts += [_ELSEWHERE(language, count=hidden)] if hidden else []
        return _WENT(language, where="; ".join(parts)) if parts else ""

    def _approvals(self, shows: Mapping[str, Shown], told: str) -> list[Approval]:
        names = [name for name, shown in shows.items() if shown.told == told]
        query = select(approvals.c.body).where(approvals.c.proposal_id.in_(names))
        bodies = self._conn.scalars(query.order_by(approvals.c.id))
        found = (codec.load(Approval, body) for body in bodies)
        return list({one.proposal: one for one in found}.values())

    def _can_undo(self, approval: Approval) -> bool:
        change = approval.changes[-1]
        is_final = "purge" in change.fields or change.store.name == NO_STORE
        if is_final or change.op in ("revert", "adopt"):
            return False
        return all("revert" in self._rt.store(c.store).operations for c in approval.changes)

    def _where(self) -> Destination:
        """Where the reply came from, unless the message would quote what may not be seen there."""
        rt, kept, approval = self._rt, catalogue.of(self._conn), self._approval
        quoted = [change.audience for change in approval.changes if change.op != "adopt"]
        for change in approval.changes:
            undone = [Memory(change.reverts.memory_id, "", "")] if change.reverts else []
            for memory in (*change.targets, *undone):
                quoted.append(kept.audience_of(rt.conversations, change.store, memory))
        for intended in quoted:
            if not rt.conversations.viewer_in(approval.destination.chat_id).may_see(intended):
                owner = intended.removeprefix("private:")
                reader = owner if owner in rt.conversations.approvers else approval.approved_by
                return destinations.for_chat(rt.config, reader)
        return approval.destination
