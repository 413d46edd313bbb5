"""Tells the approver how their approval ended: a receipt, or a stop and its reason."""

from dataclasses import replace

from sqlalchemy import Connection

from hegi_memory.jobs.queue import Job
from hegi_memory.memory import catalogue
from hegi_memory.model import audience
from hegi_memory.model.approvals import Approval, Shown
from hegi_memory.model.memory import Change, Commit, Memory
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import Destination, Finding, Proposal
from hegi_memory.records import cards, destinations, findings, notices, proposals
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import one_line

_RECEIPTS = {
    "add": Phrase("Remembered {number} as {memory}", "{number}번을 {memory}(으)로 기억했습니다"),
    "replace": Phrase(
        "Remembered {number} as {memory}, in place of {targets}",
        "{number}번을 {memory}(으)로 기억했습니다. {targets}을(를) 대신합니다",
    ),
    "merge": Phrase(
        "Added the evidence for {number} to {memory}", "{number}번의 근거를 {memory}에 더했습니다"
    ),
    "remove": Phrase("Removed {targets}", "{targets}을(를) 지웠습니다"),
    "revert": Phrase("Undone: {memory}", "되돌렸습니다: {memory}"),
    "adopt": Phrase("Accepted as it is now", "현재 상태로 인정했습니다"),
}
_MOVED = Phrase("Moved {targets} to the forest", "{targets}을(를) 포레스트로 옮겼습니다")
_CHECKED = Phrase("Checked, indexed and backed up.", "검증, 색인, 백업을 마쳤습니다.")
_UNDO = Phrase("To take it back, reply: undo", "취소하려면 답장하세요: 되돌려")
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
_STOPPED = Phrase("Stopped: nothing was changed.", "멈췄습니다. 아무것도 바꾸지 않았습니다.")
_STOPPED_PARTWAY = Phrase(
    "Stopped after {count} of its changes; those stand.",
    "변경 {count}건을 마친 뒤 멈췄습니다. 그 변경은 유지됩니다.",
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
_WAITING = Phrase(
    "Proposal {number} has your reply, but must wait.",
    "{number}번에 대한 답장은 받았지만 기다려야 합니다.",
)
_SLOW = Phrase(
    "Got it. The check against what is kept is slow, and takes half a minute at most.",
    "받았습니다. 기존 기억과 비교하는 데 시간이 걸리고 있습니다. 길어야 30초입니다.",
)
_CAUSE = Phrase("{step} failed ({error}).", "{step} 단계 오류({error}).")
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

    def receipt(self, proposal: Proposal, commit: Commit, *, can_undo: bool) -> None:
        change, language = self._approval.changes[-1], self._language
        targets = ", ".join(target.id for target in change.targets)
        values = {"number": self._approval.number, "memory": commit.memory_id, "targets": targets}
        text = change.targets[0].text if change.op in ("merge", "remove") else change.text
        done = _MOVED if cards.is_move(self._approval.changes) else _RECEIPTS[change.op]
        lines = [f"✓ {done(language, **values)}", one_line(text, 600)]
        lines.append(f"[{cards.store_name(self._rt.home, change.store)}] {_CHECKED(language)}")
        kept = self._approval.changes[0] if done is _MOVED else change
        lines += [phrase(language) for phrase in _who_sees(kept)] + self._left_open()
        if not can_undo:
            self._send("receipt", Page("\n".join(lines)))
        else:
            undo = [[cards.button("undo", language)]]
            self._send("receipt", Page("\n".join([*lines, _UNDO(language)]), buttons=undo))

    def drafted(self, proposal: Proposal) -> None:
        word = cards.command(cards.verb([proposal]), self._language)
        self._show("draft", _DRAFTED(self._language, word=word), proposal, Finding("novel"), [])

    def stopped_by_gate(self, proposal: Proposal, found: Finding) -> None:
        approval, change = self._approval, self._approval.changes[-1]
        if found.verdict == "low_recall" and found.reason:
            told = self._confide(self._where(), _FAILED, found.reason)
            found = replace(found, reason="")
        else:
            told = ""
        reader = self._rt.conversations.viewer_in(self._where().chat_id)
        found = findings.as_seen_by(self._conn, found, change.store, reader)
        offered = cards.answers(self._rt, change, found)
        why = cards.finding(found, offered, self._language, approval.number, approval.report)
        buttons = [[cards.button(action, self._language) for action in (*offered, "reject")]]
        heading = f"{_STOPPED(self._language)}\n{told}".strip()
        self._show("stop", heading, proposal, found, why, buttons)

    def refused(self, proposal: Proposal, reason: str, made: int) -> None:
        heading = (_STOPPED_PARTWAY if made else _STOPPED)(self._language, count=made)
        told = self._confide(self._where(), _FAILED, reason)
        self._show("stop", heading, proposal, Finding("novel"), [told])

    def failed(self, *, is_written: bool) -> None:
        job = self._job
        phrase = _IN_DOUBT if job.in_doubt else _UNFINISHED if is_written else _FAILED
        cause = _CAUSE(self._language, step=job.step, error=job.error)
        self._alert(phrase, f"{cause} {_ADVICE[phrase](self._language, job=job.id)}")

    def slow(self) -> None:
        page = Page(_SLOW(self._language))
        self._send("alert", page, f"slow:{self._approval.request}", self._approval.destination)

    def waiting(self, error: str) -> None:
        self._alert(_WAITING, error, key=f"waiting:{self._job.id}")

    def _left_open(self) -> list[str]:
        number, language = self._approval.left_open, self._language
        yes, no = (
            cards.command("remember", language, number),
            cards.command("reject", language, number),
        )
        return [_LEFT_OPEN(language, number=number, yes=yes, no=no)] if number else []

    def _alert(self, what: Phrase, details: str, key: str | None = None) -> None:
        where = self._approval.destination
        told = self._confide(where, what, details, key and f"{key}:details")
        text = f"{what(self._language, number=self._approval.number)} {told}"
        self._send("alert", Page(text), key, where)

    def _confide(
        self, where: Destination, what: Phrase, details: str, key: str | None = None
    ) -> str:
        """What a message to `where` may say of a failure. Its details are for the approver only."""
        config, approval = self._rt.config, self._approval
        if not where.chat_id or where.chat_id in self._rt.conversations.approvers:
            return details
        private = destinations.for_approver(config)
        if approval.approved_by in self._rt.conversations.approvers:
            private = destinations.for_chat(config, approval.approved_by)
        text = f"{what(self._language, number=approval.number)} {details}"
        self._send("alert", Page(text), key, private)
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
        shown = Shown(proposal.hash, found.verdict, found.neighbours)
        shown = replace(shown, changes=approval.changes, acknowledged=approval.acknowledged)
        shows = {} if approval.action == "undo" else {proposal.id: shown}
        self._send(
            kind, Page("\n\n".join([heading, card, *self._left_open()]), shows, buttons or ())
        )

    def _send(
        self, kind: str, page: Page, key: str | None = None, where: Destination | None = None
    ) -> None:
        approval, where = self._approval, where or self._where()
        notices.notify(
            self._rt,
            self._conn,
            page,
            kind=kind,
            destination=where,
            language=self._language,
            key=key,
            report=approval.report,
            proposal=approval.proposal,
            request=self._job.request,
            reply_to=approval.reply_to if where == approval.destination else "",
        )

    def _where(self) -> Destination:
        """Where the reply came from, unless the message would quote what may not be seen there."""
        rt, conn, approval = self._rt, self._conn, self._approval
        quoted = [change.audience for change in approval.changes if change.op != "adopt"]
        for change in approval.changes:
            undone = [Memory(change.reverts.memory_id, "", "")] if change.reverts else []
            for memory in (*change.targets, *undone):
                quoted.append(
                    catalogue.of(conn).audience_of(rt.conversations, change.store, memory)
                )
        for intended in quoted:
            if not rt.conversations.viewer_in(approval.destination.chat_id).may_see(intended):
                owner = intended.removeprefix("private:")
                reader = owner if owner in rt.conversations.approvers else approval.approved_by
                return destinations.for_chat(rt.config, reader)
        return approval.destination
