"""Makes an old state safe to run: nothing that it was about to do happens a second time."""

from collections.abc import Collection
from typing import Any, cast

from sqlalchemy import Connection, Table, delete, insert, select, update

from hegi_memory.db import marks
from hegi_memory.db.schema import approvals as approvals_table
from hegi_memory.db.schema import delivered, deliveries, jobs, report_items, reports, requests
from hegi_memory.db.schema import problems as problem_rows
from hegi_memory.db.schema import proposals as table
from hegi_memory.jobs import queue
from hegi_memory.memory import backup, increments, ledger
from hegi_memory.memory.ledger import Record
from hegi_memory.memory.restore import history
from hegi_memory.model import orders
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import Candidate, Destination, Kind, Report
from hegi_memory.records import approvals, filing, notices, problems, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec

_DOUBT = "it was unfinished in the backup that was restored, and may have run since"
# Whichever of these made the backup was still running in it.
_HARMLESS = ("backup", "maintenance", "poll")


def carry_over(conn: Connection, current: Connection) -> None:
    """Keep what people were shown and what they refused, so that their replies still make sense."""
    for source in (reports, table, report_items, requests):
        _copy(conn, source, [row._asdict() for row in current.execute(select(source))])
    for proposal_id in current.scalars(select(table.c.id).filter_by(state="rejected")):
        proposals.move(conn, proposal_id, "reject")
    # Rows are numbered, and a database that began anew uses the same numbers for other messages.
    sent = current.execute(select(deliveries).filter_by(state="sent")).all()
    _copy(conn, deliveries, [row._asdict() for row in sent])
    ours = {row.id: row.text for row in conn.execute(select(deliveries.c.id, deliveries.c.text))}
    same = {row.id for row in sent if ours.get(row.id) == row.text}
    copies = current.execute(select(delivered))
    _copy(conn, delivered, [row._asdict() for row in copies if row.delivery_id in same])


def stop_jobs(conn: Connection, carried_out: Collection[str], now: float) -> list[str]:
    """`carried_out` are the proposals known to have reached a store since."""
    # Nothing waits any longer, and an outage that seemed to go on would hide the next one.
    conn.execute(delete(problem_rows).where(problem_rows.c.name.startswith("outage:")))
    in_doubt = []
    for job in queue.find(conn, (*queue.UNFINISHED, "dead")):
        is_over = job.kind in _HARMLESS
        if job.kind == orders.Commit.kind:
            approval, outcome = approvals.get(conn, approvals.number_of(job))
            is_over = outcome is None and approval.proposal in carried_out
            if is_over:
                approvals.close(conn, approvals.number_of(job), "committed")
        if is_over:
            queue.move(conn, job.id, job.state, "discarded", now)
        elif job.state != "dead":
            blame = {"step": job.step or "start", "error": _DOUBT, "in_doubt": True}
            queue.move(conn, job.id, job.state, "dead", now, **blame)
            in_doubt.append(f"{job.kind} job {job.id}")
    return in_doubt


def settle_proposals(conn: Connection, removed: Collection[str], now: float) -> list[str]:
    """The ledger says what is committed or undone. Returns the open ones that were superseded."""
    states: dict[str, str] = {}
    owners: dict[str, str] = {}
    for entry in ledger.entries(conn):
        owners[entry.key] = entry.proposal_id
        states.setdefault(entry.proposal_id, "committed")
        if entry.record:
            supply(conn, entry.record, now)
            if undone := entry.record.draft.change.reverts:
                states[owners.get(undone.key, "")] = "undone"
        if entry.memory_id in removed and entry.op != "remove":
            states[entry.proposal_id] = "undone"
    held = set(conn.scalars(select(approvals_table.c.proposal_id).filter_by(outcome=None)))
    superseded = []
    for row in conn.execute(select(table.c.id, table.c.state)).all():
        if row.state in ("rejected", "superseded", "undone") and row.id not in states:
            continue
        state = states.get(row.id) or ("stopped" if row.id in held else "superseded")
        if row.state != state and (row.state, state) != ("undone", "committed"):
            conn.execute(update(table).filter_by(id=row.id).values(state=state, stop_reason=""))
        if state == "superseded" and row.state != "committed":
            superseded.append(row.id)
    return superseded


def supply(conn: Connection, record: Record, now: float) -> None:
    """A commit's own backup has no report or proposal, and `undo` and `why` need both."""
    change, why = record.draft.change, record.draft.provenance
    if not why.report or conn.scalar(select(table.c.id).filter_by(id=why.proposal)):
        return
    report = Report(why.report, "restored", "Restored", "en", Destination(), now, date=change.date)
    row = {"id": report.id, "kind": report.kind, "revision": 1, "created_at": now}
    _copy(conn, reports, [{**row, "body": codec.dump(report)}])
    number = len(proposals.of_report(conn, report.id)) + 1
    candidate = Candidate(cast(Kind, why.kind), change, why.evidence)
    filing.add_proposal(conn, report, number, candidate, why.proposal)
    filing.list_in_report(conn, report.id, number, why.proposal)


def _copy(conn: Connection, target: Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        conn.execute(insert(target).prefix_with("OR IGNORE"), rows)


_BEGAN_ANEW = "began_anew"
_CAUGHT_UP = Phrase(
    "HEGI's state.db was an older copy. The approved changes that it lacked ({count}) were taken "
    "from the backups, and stand. A report from since then may come again.",
    "HEGI의 state.db가 예전 사본이었습니다. 빠져 있던 승인된 변경 {count}건은 백업에서 가져와 "
    "그대로 유지됩니다. 그 뒤의 보고서는 다시 올 수 있습니다.",
)


def with_backups(rt: Runtime) -> None:
    """Before any job runs. The stores already hold these commits, so only rows are written."""
    if not backup.missing_from_ledger(rt):
        return
    copies = increments.load(rt.home)
    for newest in backup.regular(rt.home)[-1:]:
        copies += history.read(newest.path / "state.db")
    with rt.db.write() as conn:
        # A lost state has lost its meetings too. That is for `restore`, while the backups last.
        has_rows = conn.scalar(select(jobs.c.id)) or conn.scalar(select(table.c.id))
        if not (has_rows or marks.get(conn, "maintenance")):
            marks.put(conn, _BEGAN_ANEW, True)
        later = [] if marks.get(conn, _BEGAN_ANEW) else history.since(conn, copies)
        rest = history.replay(conn, None, later)
        taken = [entry for entry in later if entry not in rest]
        for entry in taken:
            _settle(conn, entry, rt.clock())
        _purge_again(conn, taken, rt.clock())
        if taken:
            key = f"caught-up:{ledger.head(conn)[1]}"
            notices.alert(rt, conn, key, _CAUGHT_UP, count=len(taken))
    if gap := backup.missing_from_ledger(rt):
        problems.report(rt, "audit", gap)


def _purge_again(conn: Connection, taken: list[history.Later], now: float) -> None:
    """The older copy still has the words of what was purged since."""
    last = {(t.entry["store"], t.entry["profile"], t.entry["memory_id"]): t for t in taken}
    for (store, profile, memory), later in last.items():
        if later.entry["op"] == "remove" and later.text is None:
            queue.enqueue(conn, orders.Purge(store, profile, memory), now)


def _settle(conn: Connection, later: history.Later, now: float) -> None:
    """The proposal reads as carried out, and a job that was about to do that is over."""
    name, key, record = later.entry["proposal_id"], later.entry["key"], later.record
    if record:
        supply(conn, record, now)
    held = select(approvals_table.c.id).filter_by(proposal_id=name, outcome=None)
    for number in conn.scalars(held).all():
        keys = [approvals.key_of(name, change) for change in approvals.get(conn, number)[0].changes]
        if key in keys[:-1]:
            return  # it has more to do, and goes on from there
        approvals.close(conn, number, "committed")
        if job := approvals.latest_job(conn, name):
            queue.move(conn, job.id, job.state, "discarded", now)
    proposals.move(conn, name, "commit")
    if record and (undone := record.draft.change.reverts):
        for entry in ledger.entries(conn, key=undone.key):
            proposals.move(conn, entry.proposal_id, "undo")
