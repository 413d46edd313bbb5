"""An older `state.db` that was put back by hand learns what has been committed since."""

from sqlalchemy import Connection, select

from hegi_memory.db import marks
from hegi_memory.db.tables.ledger import approvals as approvals_table
from hegi_memory.db.tables.proposals import proposals as table
from hegi_memory.db.tables.queue import jobs
from hegi_memory.jobs import queue
from hegi_memory.memory import backup, increments, ledger
from hegi_memory.memory.restore import history, settle
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.proposals import OPEN_STATES
from hegi_memory.records import approvals, notices, problems, proposals
from hegi_memory.runtime import Runtime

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
        if not (
            conn.scalar(select(jobs.c.id))
            or conn.scalar(select(table.c.id))
            or marks.get(conn, "maintenance")
        ):
            marks.put(conn, _BEGAN_ANEW, True)
        later = [] if marks.get(conn, _BEGAN_ANEW) else history.since(conn, copies)
        count = len(later) - len(rest := history.replay(conn, None, later))
        for entry in (entry for entry in later if entry not in rest):
            _settle(conn, entry, rt.clock())
        _purge_again(conn, [entry for entry in later if entry not in rest], rt.clock())
        if count:
            key = f"caught-up:{ledger.head(conn)[1]}"
            notices.alert(rt, conn, key, _CAUGHT_UP, count=count)
    if gap := backup.missing_from_ledger(rt):
        problems.report(rt, "audit", gap)


def _purge_again(conn: Connection, taken: list[history.Later], now: float) -> None:
    """The older copy still has the words of what was purged since."""
    last = {(t.entry["store"], t.entry["profile"], t.entry["memory_id"]): t for t in taken}
    for (store, profile, memory), later in last.items():
        if later.entry["op"] == "remove" and later.text is None:
            what = {"store": store, "profile": profile, "memory": memory}
            queue.enqueue(conn, "purge", what, now=now)


def _settle(conn: Connection, later: history.Later, now: float) -> None:
    """The proposal reads as carried out, and a job that was about to do that is over."""
    name, key, record = later.entry["proposal_id"], later.entry["key"], later.record
    if record:
        settle.supply(conn, record, now)
    for number in conn.scalars(
        select(approvals_table.c.id).filter_by(proposal_id=name, outcome=None)
    ).all():
        keys = [approvals.key_of(name, change) for change in approvals.get(conn, number)[0].changes]
        if key in keys[:-1]:
            return  # it has more to do, and goes on from there
        approvals.close(conn, number, "committed")
        if job := approvals.latest_job(conn, name):
            queue.move(conn, job.id, job.state, "discarded", now)
    proposals.move(conn, name, (*OPEN_STATES, "approved", "superseded"), "committed")
    if record and (undone := record.draft.change.reverts):
        for entry in ledger.entries(conn, key=undone.key):
            proposals.move(conn, entry.proposal_id, ["committed"], "undone")
