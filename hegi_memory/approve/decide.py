"""Applies one authenticated command to the proposals that it covers."""

from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, Row

from hegi_memory import limits
from hegi_memory.approve import answers
from hegi_memory.approve.answers import DeclinedError
from hegi_memory.hermes import profiles
from hegi_memory.jobs import queue
from hegi_memory.language import dates
from hegi_memory.memory import catalogue
from hegi_memory.model import audience, commands
from hegi_memory.model.approvals import ANSWERS, COMMITTING, Action, Approval, Command, Reply, Shown
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.model.proposals import (
    OPEN_STATES,
    Candidate,
    Destination,
    Finding,
    Proposal,
    Report,
)
from hegi_memory.model.sources import Evidence
from hegi_memory.records import approvals, audiences, cards, filing, outside, proposals
from hegi_memory.records.gate import is_rewording
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import clean, one_line


class NotYetError(Exception):
    """An earlier command on the same proposal is still being carried out."""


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
        return [(row, s) for row, s in loaded if s.hash == proposal.hash and not s.told]


@dataclass
class Decision:
    rt: Runtime
    conn: Connection
    key: str
    reply: Reply
    command: Command
    subject: Subject
    destination: Destination
    """Where the outcome is told."""
    accepted: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    declined: int = 0
    """How many of the lines say that something asked for was not done."""
    left_open: dict[str, Proposal] = field(default_factory=dict)
    """For each proposal made of own wording, the one that the wording was given for."""
    covered: set[str] = field(default_factory=set)
    rejected: list[int] = field(default_factory=list)

    @property
    def _action(self) -> Action:
        return "remember" if self.command.action in COMMITTING else self.command.action

    @property
    def _is_private(self) -> bool:
        return bool(self.reply.place.person)

    def apply(self) -> None:
        plan: dict[str, tuple[Command, Proposal]] = {}
        for command in self.command.each:
            self.command = command
            chosen = self._chosen()
            if command.action == "keep_both":
                command = self._both([p for p in chosen if p.state in OPEN_STATES])
            for proposal in chosen:
                job = approvals.latest_job(self.conn, proposal.id)
                if job and job.state in ("queued", "running"):
                    raise NotYetError
                # "remember", and then "keep both 2", is one answer for 2.
                first, _ = plan.get(proposal.id, (None, None))
                is_detail = command.numbers and command.action in ANSWERS["ambiguous"]
                if first and not (is_detail and first.action == "remember" and not first.numbers):
                    raise DeclinedError(answers.TWICE, number=proposal.number)
                plan[proposal.id] = command, proposal
        self.covered = {*plan}
        language = self.subject.report.language
        told, settled = list[DeclinedError](), list[DeclinedError]()
        for self.command, proposal in plan.values():
            try:
                if proposal.state in OPEN_STATES:
                    self._require_fit(proposal, is_alone=len(plan) == 1)
                    if self._is_beyond_the_tap(proposal):
                        self.command = replace(self.command, action="draft")
                self._apply_to(proposal)
                self.accepted.append(proposal.id)
            except DeclinedError as error:
                # "All" means all that is left, so what was settled earlier needs no mention.
                is_past = proposal.state in ("committed", "rejected") and self._action != "undo"
                (settled if is_past and not self.command.numbers else told).append(error)
        if settled and not self.accepted:
            told += [DeclinedError(answers.SETTLED)] if settled[1:] and not told else settled
        if self.rejected:
            self.lines.append(
                answers.REJECTED(language, numbers=cards.named(self.rejected, language))
            )
        self.lines += [error.line(language) for error in told]
        self.declined = len(told)

    def _chosen(self) -> list[Proposal]:
        command, answered = self.command, self.subject.answered
        listed = proposals.of_report(self.conn, self.subject.report.id)
        by_id, by_number = {p.id: p for p in listed}, {p.number: p for p in listed}
        one = self.reply.proposal or (answered and answered.proposal_id)
        is_receipt = answered is not None and answered.kind not in ("part", "legacy")
        if about := [one] if one else list(answered.shows) if answered and is_receipt else []:
            listed = [by_id.get(name) or proposals.require(self.conn, name) for name in about]
            by_number |= {proposal.number: proposal for proposal in reversed(listed)}
        if missing := [n for n in (*command.numbers, *command.excepted) if n not in by_number]:
            raise DeclinedError(answers.NO_NUMBER, number=missing[0])
        if about and command.action == "undo":
            listed = [proposal for proposal in listed if proposal.state == "committed"] or listed
        takes_optional = bool(about) or command.action == "reject"
        chosen = [by_number[number] for number in command.numbers] or [
            proposal
            for proposal in listed
            if proposal.stop_reason != "repeat"
            and (takes_optional or not proposal.candidate.optional)
        ]
        if not chosen:
            return [self._from_own_wording()]
        if not (chosen := [p for p in chosen if p.number not in command.excepted]):
            raise DeclinedError(answers.NONE_LEFT)
        if command.wording and len(chosen) > 1:
            raise DeclinedError(answers.WHICH_ONE, number=chosen[0].number)
        is_plain = len(chosen) == 1 and self.reply.via == "terminal"
        if command.action == "undo" and not (about or command.numbers or is_plain):
            raise DeclinedError(answers.WHICH_UNDO, number=chosen[0].number)
        if command.wording and self._is_another_matter(chosen[0]):
            own = self._from_own_wording()
            self.left_open[own.id] = chosen[0]
            return [own]
        # The last change to a file is the first to be taken back.
        return chosen[::-1] if command.action == "undo" else chosen

    def _both(self, waiting: list[Proposal]) -> Command:
        """Of two proposals, "both" means those two, unless it could mean old and new text."""
        shown = ((p.number, s) for p in waiting for _, s in self.subject.showings(p))
        close = sorted({n for n, s in shown if s.neighbours and s.verdict != "duplicate"})
        if close and len(waiting) == 2 and not (self.command.numbers and close[1:]):
            both = cards.command("keep_both", self.subject.report.language, *close)
            raise DeclinedError(answers.WHICH_BOTH, both=both)
        if close or not waiting[1:]:
            return self.command
        if [cards.effect(p.candidate.changes) for p in waiting] != [cards.KEEP] * 2:
            raise DeclinedError(answers.NEAR_MISS)
        return replace(self.command, action="remember")

    def _is_another_matter(self, proposal: Proposal) -> bool:
        """Such wording must neither take the proposal's evidence nor use the proposal up."""
        change = proposal.change
        if proposal.state not in OPEN_STATES or change.op not in ("add", "replace"):
            return False
        texts = (change.text, *(target.text for target in change.targets))
        return not any(is_rewording(self._wording(), text) for text in texts)

    def _is_beyond_the_tap(self, proposal: Proposal) -> bool:
        """The report offered its tap for the others only, whatever the gate would say now."""
        parts = (shown for row, shown in self.subject.showings(proposal) if row.kind == "part")
        is_asking = any(card.verdict in ANSWERS and not card.replaces for card in parts)
        return is_asking and bool(commands.TAP.fullmatch(self.reply.text.strip()))

    def _require_fit(self, proposal: Proposal, is_alone: bool) -> None:
        said, effect = self.command.action, cards.effect(proposal.candidate.changes)
        # Scripts approve anything with `hegi reply REPORT remember`.
        is_general = said == "remember" and (self.reply.via == "terminal" or not effect.takes_away)
        # "Keep it", of a move or of old → new, may well mean: keep it as it is.
        is_change = effect != cards.KEEP or any(
            s.replaces for _, s in self.subject.showings(proposal)
        )
        is_doubtful = self.command.form == "keep" and (
            effect.verb == "move" or (is_change and is_alone and not effect.takes_away)
        )
        is_fit = said not in COMMITTING or said in ("apply", effect.verb) or is_general
        if is_fit and not is_doubtful:
            return
        language, number = self.subject.report.language, proposal.number
        raise DeclinedError(
            answers.UNFIT,
            number=number,
            word="keep" if is_doubtful else cards.command(said, language),
            yes=cards.command(effect.verb, language, number),
            does=effect.does(language, it="it" if language == "en" else ""),
            no=cards.command("reject", language, number, under=effect.verb),
        )

    def _apply_to(self, proposal: Proposal) -> None:
        action, number = self._action, proposal.number
        if action != "reject" and self._is_anothers(proposal):
            raise DeclinedError(answers.NOT_THEIRS, number=number)
        if approvals.is_open(self.conn, proposal.id):
            self._resume(proposal)
        elif action == "undo":
            self._undo(proposal)
        elif proposal.state == "committed" and cards.verb([proposal]) != "remember":
            raise DeclinedError(answers.DONE, number=number)
        elif proposal.state not in OPEN_STATES:
            raise DeclinedError(answers.STATES[proposal.state], number=number)
        elif action == "reject":
            self._shown(proposal)
            proposals.move(self.conn, proposal.id, "reject")
            approvals.record(self.conn, self._approval(proposal, ()), "rejected")
            approvals.release_staged(self.rt, self.conn, proposal, self.key)
            self.rejected.append(number)
        else:
            shown = self._shown(proposal)
            *first, change = shown.changes or proposal.candidate.changes
            change, acknowledged = self._answered(proposal, self._reworded(proposal, change), shown)
            change = self._as_asked(proposal, change)
            if self.reply.via != "terminal" and not self._is_theirs(change):
                raise DeclinedError(answers.NOT_THEIRS, number=number)
            others = self._other_profiles(proposal, change)
            changes = (change,) if change.op == "merge" else (*first, change)
            self._start(proposal, changes, acknowledged)
            for store in others:
                copy = replace(proposal.candidate, change=replace(change, store=store), first=())
                copy_id = filing.add_proposal(self.conn, self.subject.report, number, copy)
                self._start(proposals.require(self.conn, copy_id), copy.changes)

    def _is_anothers(self, proposal: Proposal) -> bool:
        """A report stays in the private chat of someone who no longer decides for its group."""
        said_in = audiences.of_evidence(proposal.change)
        is_talk = proposal.candidate.kind not in ("upkeep", "staged", "adopt")
        is_groups = self._is_private and is_talk and said_in.startswith("group:")
        return is_groups and self.reply.user_id not in self.rt.conversations.of(said_in).approvers

    def _is_theirs(self, change: Change) -> bool:
        """Seeing a memory, as a member or because it is shared, is no right to change it."""
        known, kept = self.rt.conversations, catalogue.of(self.conn)
        taking = ("remove",) if change.store.profile else ("remove", "replace", "merge")
        for target in change.targets if change.op in taking else ():
            seen_by = kept.audience_of(known, change.store, target)
            row = kept.standing(change.store, target.id)
            owners = (audience.person_of(seen_by), row and row.shared and row.approved_by)
            if self.reply.user_id not in (*owners, *known.of(seen_by).approvers):
                return False
        return True

    def _shown(self, proposal: Proposal) -> Shown:
        """The showing that the command refers to: it covers that text and those neighbours."""
        showings, answered = self.subject.showings(proposal), self.subject.answered
        for row, shown in showings:
            if row is answered and row.kind in ("stop", "draft"):
                return shown
        if (answered is not None and answered.kind == "part") or self.command.form == "tap":
            # A reply to the report is about the report's words, whatever was stopped since.
            showings = [(row, s) for row, s in showings if not s.rewords(proposal.change)]
        for _, latest in showings[-1:]:
            is_answer = latest.replaces or self.command.action in ANSWERS["ambiguous"]
            if latest.rewords(proposal.change) or is_answer:
                return latest
        is_own = self._is_own(proposal)
        if any(row.kind != "stop" for row, _ in showings) or self.reply.via == "terminal" or is_own:
            return Shown(proposal.hash)
        raise DeclinedError(answers.NOT_SHOWN, number=proposal.number)

    def _answered(
        self, proposal: Proposal, change: Change, shown: Shown
    ) -> tuple[Change, tuple[Memory, ...]]:
        """The change once `merge`, `replace` or `keep both` has been applied to it."""
        action, language = self._action, self.subject.report.language
        if action == "remember" and shown.replaces and not self.command.wording:
            action = "replace"
        if action in ("remember", "draft"):
            return change, () if self.command.wording else shown.acknowledged
        found = Finding(shown.verdict or "novel", shown.neighbours)
        offered = cards.answers(self.rt, change, found)
        if action not in offered:
            values = {"number": proposal.number, "word": cards.command(action, language)}
            if shown.neighbours and action in ANSWERS.get(shown.verdict, ()):
                raise DeclinedError(answers.CANNOT, **values)
            verb = cards.verb([proposal])
            fitting = [
                cards.command(a, language, under=verb) for a in (*(offered or [verb]), "reject")
            ]
            raise DeclinedError(answers.NO_SUCH_ANSWER, answers=" · ".join(fitting), **values)
        closest = shown.neighbours[0]
        if change.op == "adopt" and action != "keep_both":
            change = outside.answered(change, "merge" if action == "merge" else "replace", closest)
        elif action == "merge":
            change = replace(change, op="merge", targets=(closest,))
        elif action == "replace":
            earlier = change.targets if change.op == "replace" else ()
            change = replace(change, op="replace", targets=(*earlier, closest))
        elif change.op == "add":
            change = replace(change, targets=(*change.targets, *shown.neighbours))
        return change, (*shown.acknowledged, *shown.neighbours)

    def _reworded(self, proposal: Proposal, change: Change) -> Change:
        if not self.command.wording:
            return change
        if change.op not in ("add", "replace"):
            raise DeclinedError(answers.NO_WORDING, number=proposal.number)
        wording, seen_by = self._wording(), change.audience
        # Words typed in private stay private, even when they reword the group's decision.
        if self._is_private and seen_by.startswith("group:"):
            seen_by = audience.private(self.reply.user_id)
        title = change.title if change.store.profile else one_line(wording, 60)
        fields = dates.keeping_end(change.fields, wording, change.date)
        return replace(change, text=wording, title=title, audience=seen_by, fields=fields)

    def _as_asked(self, proposal: Proposal, change: Change) -> Change:
        """Only here, in so many words, is an audience widened."""
        command, widened = self.command, proposal.candidate.widened
        fields = dict(change.fields)
        if command.shared and change.op in ("add", "replace", "adopt"):
            is_as_shown = change.text == proposal.change.text and change.op == "add"
            change = widened if widened and is_as_shown else change
            fields = {"origin": audiences.of_evidence(change), **change.fields, "shared": "true"}
            change = replace(change, audience=audience.EVERYONE)
        # A pin is on the rule, whatever its value, so it passes to what replaces it.
        rows = (catalogue.of(self.conn).standing(change.store, old.id) for old in change.targets)
        is_kept = change.op == "replace" and any(row and row.pinned for row in rows)
        if is_kept or (command.pinned and change.op in ("add", "replace")):
            fields["pinned"] = "true"
        if command.everywhere and not change.store.profile:
            fields.pop("profile", None)
        return replace(change, fields=fields)

    def _wording(self) -> str:
        wording = clean(self.command.wording)
        if not 0 < len(wording) <= limits.WORDING_CHARS:
            raise DeclinedError(answers.TOO_LONG, limit=limits.WORDING_CHARS)
        if filing.safe(wording) != wording:
            raise DeclinedError(answers.HAS_SECRET)
        if not commands.is_wording(wording):
            raise DeclinedError(answers.NEAR_MISS)
        return wording

    def _from_own_wording(self) -> Proposal:
        """`remember: TEXT` that rewords no proposal. The reply itself is its evidence."""
        if not self.command.wording:
            raise DeclinedError(answers.NO_PROPOSALS)
        report = self.subject.report
        listed = proposals.of_report(self.conn, report.id)
        if sent_before := next(filter(self._is_own, listed), None):
            return sent_before
        number = max((proposal.number for proposal in listed), default=0) + 1
        chat = report.destination.chat_id or audiences.chat_of(self.conn, report)
        change = Change(
            self.rt.forest,
            "add",
            self._wording(),
            date=report.date,
            project=self.rt.conversations.at(chat).project,
            audience=self.rt.conversations.place(
                self.reply.chat_id if self._is_private else chat
            ).audience,
        )
        candidate = Candidate("decision", change, (self._as_evidence(),))
        proposal_id = filing.add_proposal(self.conn, report, number, candidate)
        filing.list_in_report(self.conn, report.id, number, proposal_id)
        return proposals.require(self.conn, proposal_id)

    def _is_own(self, proposal: Proposal) -> bool:
        said = (self.reply.via, self.reply.user_id, clean(self.command.wording))
        return [(e.source, e.speaker, e.quote) for e in proposal.candidate.evidence] == [said]

    def _as_evidence(self) -> Evidence:
        reply = self.reply
        quote = clean(self.command.wording)
        return Evidence(
            reply.via, reply.message_id or self.key, quote, reply.user_id, reply.arrived_at
        )

    def _other_profiles(self, proposal: Proposal, change: Change) -> list[StoreRef]:
        if not self.command.everywhere:
            return []
        if not change.store.profile or change.op != "add":
            is_picked = self.command.numbers and proposal.id not in self.left_open
            if is_picked and "profile" not in proposal.change.fields:
                raise DeclinedError(answers.NOT_PER_PROFILE, number=proposal.number)
            return []
        homes = (
            self.rt.address(p.home) for p in profiles.under(profiles.root_of(self.rt.home.root))
        )
        return [StoreRef(change.store.name, home) for home in homes if home != change.store.profile]

    def _undo(self, proposal: Proposal) -> None:
        if proposal.state != "committed":
            raise DeclinedError(answers.NOTHING_TO_UNDO, number=proposal.number)
        changes = approvals.reverts(self.conn, proposal.id)
        if not changes:
            raise DeclinedError(answers.NOT_UNDOABLE, number=proposal.number)
        approvals.start(self.rt, self.conn, self._approval(proposal, tuple(changes)))

    def _resume(self, proposal: Proposal) -> None:
        """Saying it again retries a commit that failed, unless nobody knows what it did."""
        job = approvals.latest_job(self.conn, proposal.id)
        if job is None or job.state != "dead":
            raise DeclinedError(answers.STATES["approved"], number=proposal.number)
        earlier, _ = approvals.get(self.conn, approvals.number_of(job))
        wording = clean(self.command.wording) or proposal.change.text
        same = self._action == earlier.action and (
            earlier.action != "remember" or wording == earlier.changes[-1].text
        )
        if job.in_doubt or not same:
            raise DeclinedError(answers.STUCK, number=proposal.number)
        queue.revive(self.conn, job.id, self.rt.clock(), self.key)

    def _start(
        self, proposal: Proposal, changes: tuple[Change, ...], acknowledged: tuple[Memory, ...] = ()
    ) -> None:
        if proposals.move(self.conn, proposal.id, "approve"):
            approval = replace(self._approval(proposal, changes), acknowledged=acknowledged)
            approvals.start(self.rt, self.conn, approval)

    def _approval(self, proposal: Proposal, changes: tuple[Change, ...]) -> Approval:
        reply, other = self.reply, self.left_open.get(proposal.id)
        return Approval(
            proposal=proposal.id,
            report=self.subject.report.id,
            number=proposal.number,
            action=self._action,
            approved_by=reply.user_id or "terminal",
            approved_at=reply.arrived_at,
            request=self.key,
            changes=changes,
            destination=self.destination,
            reply_to=reply.message_id if self.destination.chat_id == reply.chat_id else "",
            left_open=other.number if other and other.id not in self.covered else 0,
        )
