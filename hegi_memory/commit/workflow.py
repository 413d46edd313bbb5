"""The `commit` job. It is the only code that changes a store, and it starts from an approval.

search, draft, validate_draft, approve, commit, validate, audit, index, backup, receipt
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import Connection

from hegi_memory.commit.outcomes import Teller
from hegi_memory.errors import (
    InDoubtError,
    InputError,
    PermanentError,
    RefusedError,
    TransientError,
    UnavailableError,
    describe,
)
from hegi_memory.jobs import queue
from hegi_memory.jobs.outages import WaitingError
from hegi_memory.jobs.queue import Job
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Workflow
from hegi_memory.jobs.worker import SLOW_SECONDS
from hegi_memory.memory import increments, ledger
from hegi_memory.model import orders
from hegi_memory.model.memory import NO_STORE, Commit, Draft, Provenance
from hegi_memory.model.ports import Store
from hegi_memory.model.proposals import Finding
from hegi_memory.records import approvals, daily, findings, outside, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.stores import journaled
from hegi_memory.util import codec

_OVERTAKEN = "one of these files repeats or contradicts a newer memory; a new report follows"
_JUDGE_SECONDS = 30


class _Commit:
    def __init__(self, rt: Runtime, run: Run[orders.Commit]) -> None:
        self.rt, self.run = rt, run
        self.number = run.order.approval
        with rt.db.read() as conn:
            self.approval, _ = approvals.get(conn, self.number)
            self.proposal = proposals.require(conn, self.approval.proposal)
        approval, proposal = self.approval, self.proposal
        why = Provenance(
            proposal=proposal.id,
            report=approval.report,
            kind=proposal.candidate.kind,
            approved_by=approval.approved_by,
            approved_at=approval.approved_at,
            approval_message=approval.request,
            evidence=proposal.candidate.evidence,
            subject=proposal.subject,
        )
        self.drafts = [Draft(approvals.key_of(proposal.id, c), c, why) for c in approval.changes]

    @property
    def _is_batch(self) -> bool:
        return self.proposal.change.op == "adopt" and len(self.proposal.change.targets) > 1

    @property
    def _is_storeless(self) -> bool:
        return self.approval.changes[-1].store.name == NO_STORE

    def carry_out(self) -> None:
        try:
            self._carry_out()
        except (PermanentError, InDoubtError, InputError):
            raise  # `_on_dead` tells of it at once
        except Exception as error:
            with self.rt.db.write() as conn:
                cause = describe(error) if isinstance(error, UnavailableError) else ""
                self._teller(conn).delayed(cause)
            raise

    def _carry_out(self) -> None:
        try:
            if self._outcome() is None:
                (self._record if self._is_storeless else self._write)()
        except RefusedError as error:
            self.run.transaction("stop", partial(self._refused, error))
        if self._outcome() == "committed":
            self._follow_up()

    def _record(self) -> None:
        """The ledger takes the approval, and the `purge` job that follows does the erasing."""
        (draft,) = self.drafts
        if self.approval.action == "draft":
            self.run.transaction("receipt", self._drafted)
        else:
            made = codec.dump(Commit(draft.key, draft.change.targets[0].id, "", ()))
            self.run.transaction("commit", lambda conn: self._committed(draft, conn, made))

    def _write(self) -> None:
        run = self.run
        for draft in self.drafts:
            run.settle(self._name("commit", draft), *self._settlers(draft))
        left = [draft for draft in self.drafts if self._made(draft) is None]
        if not left:
            return
        # The store may have changed since the last attempt, and so may a draft.
        run.forget("search", *(self._name("validate_draft", draft) for draft in left))
        found = codec.load(Finding, run.step("search", partial(self._search, left), self._searched))
        if found.verdict != "novel":
            run.transaction("stop", partial(self._stopped, found))
            return
        draft_ids = [self._prepare(draft) for draft in left]
        if self.approval.action == "draft":
            run.transaction("receipt", self._drafted)
            return
        for draft, draft_id in zip(left, draft_ids, strict=True):
            self._commit(draft, draft_id)

    def _search(self, left: list[Draft]) -> Any:
        for change in (draft.change for draft in left):
            store = self.rt.store(change.store)
            if change.op not in store.operations:
                raise RefusedError(f"the {change.store.name} store cannot {change.op}")
            if change.op in ("replace", "merge", "remove"):
                journaled.require_unchanged(change.targets, store.get)
        approval, engine = self.approval, self.run.order.engine
        if self._is_batch and outside.is_overtaken(self.rt, self.proposal.change, engine):
            raise RefusedError(_OVERTAKEN)
        if not (self.proposal.candidate.gated or self.proposal.change.op == "adopt"):
            return codec.dump(Finding("novel"))
        leaving = [target for change in approval.changes[:-1] for target in change.targets]
        dealt_with = (*approval.acknowledged, *leaving)
        self.run.while_waiting = self._while_judged
        while True:
            head = self._head()
            try:
                found = findings.examine(
                    self.rt, approval.changes[-1], engine, approval.report, dealt_with
                )
            except (WaitingError, TransientError):
                if engine == "rules":
                    raise
                engine = "rules"  # the judge is down, so a close memory is the person's to judge
                continue
            if self._head() == head:  # or another approval was committed while the judge thought
                return codec.dump(found)

    def _while_judged(self, seconds: float) -> None:
        if seconds > _JUDGE_SECONDS:
            raise TransientError("the judge did not answer in time")
        if seconds > SLOW_SECONDS:
            with self.rt.db.write() as conn:
                self._teller(conn).slow()

    def _head(self) -> int:
        with self.rt.db.read() as conn:
            return ledger.head(conn)[0]

    def _prepare(self, draft: Draft) -> str:
        store = self._store(draft)
        draft_id: str = self.run.step(self._name("draft", draft), lambda: store.draft(draft))

        def validate() -> None:
            if store.read_draft(draft_id) != draft.change.text:
                raise RefusedError("the store's draft is not the text that was approved")

        self.run.step(self._name("validate_draft", draft), validate)
        return draft_id

    def _commit(self, draft: Draft, draft_id: str) -> None:
        store, name = self._store(draft), self._name("commit", draft)
        note = f"approved by {self.approval.approved_by} in {self.approval.request}"
        self.run.step(self._name("approve", draft), lambda: store.approve(draft_id, note))
        find, record = self._settlers(draft)
        try:
            self.run.effect(
                name,
                lambda: codec.dump(store.commit(draft_id)),
                key=draft.key,
                settle=find,
                record=record,
            )
        except RefusedError:
            raise
        except Exception:
            # Ask at once, so that a plain failure is not left looking like a doubt.
            self.run.settle(name, find, record)
            if not self.run.is_done(name):
                raise

    def _follow_up(self) -> None:
        made = [(draft, commit) for draft in self.drafts if (commit := self._made(draft))]
        if not made:  # purged since
            return
        # Undone while this job was a dead letter: there is nothing left to check or to tell.
        if self.proposal.state == "undone" and self.approval.action != "undo":
            return
        if self._is_storeless:
            self.run.step("backup", partial(increments.save, self.rt), increments.note_saved)
        for draft, commit in () if self._is_storeless else made:
            store, step = self._store(draft), self.run.step
            step(self._name("validate", draft), partial(_require_none, store.validate, commit))
            step(self._name("audit", draft), partial(_require_none, store.audit, commit))
            step(self._name("index", draft), partial(store.index, commit))
            step(
                self._name("backup", draft),
                partial(self._backup, store, commit),
                increments.note_saved,
            )
        self.run.transaction("receipt", self._receipt)

    def _backup(self, store: Store, commit: Commit) -> int:
        last = increments.save(self.rt)
        store.backup(commit)
        return last

    def _settlers(
        self, draft: Draft
    ) -> tuple[Callable[[], Any], Callable[[Connection, Any], None]]:
        def find() -> Any:
            commit = self._store(draft).find(draft.key)
            return commit and codec.dump(commit)

        return find, partial(self._committed, draft)

    def _searched(self, conn: Connection, result: Any) -> None:
        proposals.move(conn, self.proposal.id, "approve")
        if self.approval.action != "undo":
            proposals.set_finding(conn, self.proposal.id, codec.load(Finding, result))

    def _committed(self, draft: Draft, conn: Connection, result: Any) -> None:
        commit = codec.load(Commit, result)
        ledger.append(conn, draft, commit, self.rt.clock())
        if draft is not self.drafts[-1]:
            return
        approvals.close(conn, self.number, "committed")
        if draft.change.reverts:
            (undone,) = ledger.entries(conn, key=draft.change.reverts.key)
            proposals.move(conn, undone.proposal_id, "undo")
        if self.approval.action != "undo":
            proposals.set_committed(conn, self.proposal, self.approval.changes)

    def _stopped(self, found: Finding, conn: Connection) -> None:
        approvals.close(conn, self.number, "stopped")
        proposals.move(conn, self.proposal.id, "stop")
        self._teller(conn).stopped_by_gate(self.proposal, found)

    def _refused(self, error: RefusedError, conn: Connection) -> None:
        reason = describe(error)
        approvals.close(conn, self.number, "stopped")
        proposals.move(conn, self.proposal.id, "stop", reason)
        made = sum(bool(ledger.entries(conn, key=draft.key)) for draft in self.drafts)
        self._teller(conn).refused(self.proposal, error, made)
        if self.approval.action != "undo":
            daily.offer_again(self.rt, conn, self.proposal, self.approval, self.run.order.engine)
        if self._is_batch:  # no answer can mend it, so its files are gated and offered afresh
            proposals.move(conn, self.proposal.id, "withdraw")
            queue.enqueue(conn, orders.Adopt(), self.rt.clock(), self.run.job.request)

    def _drafted(self, conn: Connection) -> None:
        approvals.close(conn, self.number, "drafted")
        proposals.move(conn, self.proposal.id, "draft")
        self._teller(conn).drafted(self.proposal)

    def _receipt(self, conn: Connection) -> None:
        change = self.approval.changes[-1]
        is_purge = change.op == "remove" and change.fields.get("purge") == "true"
        self._teller(conn).receipt()
        approvals.release_staged(self.rt, conn, self.proposal, self.run.job.request)
        if is_purge:
            store, name = change.store, change.targets[0].id
            order = orders.Purge(store.name, store.profile, name, self.proposal.id)
            queue.enqueue(conn, order, self.rt.clock(), self.run.job.request)

    def _outcome(self) -> approvals.Outcome | None:
        with self.rt.db.read() as conn:
            return approvals.get(conn, self.number)[1]

    def _made(self, draft: Draft) -> Commit | None:
        with self.rt.db.read() as conn:
            records = [entry.record for entry in ledger.entries(conn, key=draft.key)]
        return records[0].commit if records and records[0] else None

    def _name(self, step: str, draft: Draft) -> str:
        """The changes that make room are numbered; the proposal's own keeps the plain name."""
        return step if draft is self.drafts[-1] else f"{step}-{self.drafts.index(draft) + 1}"

    def _store(self, draft: Draft) -> Store:
        return self.rt.store(draft.change.store)

    def _teller(self, conn: Connection) -> Teller:
        return Teller(self.rt, conn, self.approval, self.run.job)


def _require_none(check: Callable[[Commit], list[str]], commit: Commit) -> None:
    if problems := check(commit):
        raise PermanentError("; ".join(problems))


def _on_dead(rt: Runtime, conn: Connection, job: Job) -> bool:
    approval, outcome = approvals.get(conn, approvals.number_of(job))
    proposals.move(conn, approval.proposal, "stop", job.error)
    Teller(rt, conn, approval, job).failed(is_written=outcome == "committed")
    return True


def _on_discard(rt: Runtime, conn: Connection, job: Job) -> None:
    approvals.close(conn, approvals.number_of(job), "stopped")


WORKFLOW = Workflow[Runtime](
    orders.Commit,
    lambda rt, run: _Commit(rt, run).carry_out(),
    on_dead=_on_dead,
    on_discard=_on_discard,
)
