"""The daily full passes: check, back up, index, and prune what is finished."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection, delete

from hegi_memory.db import marks
from hegi_memory.db.schema import jobs, requests
from hegi_memory.errors import UnavailableError, describe
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.memory import audit, backup, listing
from hegi_memory.model import orders
from hegi_memory.model.orders import Order
from hegi_memory.records import problems
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import one_line

_DAY = 24 * 3600
_MARK = "maintenance"


class _Maintain(Order, kind="maintenance"):
    """The daily passes."""


def _schedule(rt: Runtime) -> None:
    """The first pass comes after a day. Until then each commit's own backup is enough."""
    gap = backup.missing_from_ledger(rt)
    with rt.db.write() as conn:
        if gap:
            problems.note(rt, conn, "audit", gap)
        if marks.get(conn, _MARK) and not queue.unfinished(conn, _Maintain):
            queue.enqueue(conn, _Maintain(), rt.clock())


def _maintain(rt: Runtime, run: Run[_Maintain]) -> None:
    """Each pass reports its own trouble, so that one which fails does not hold up the rest."""
    for name, work in (("audit", _audit), ("backup", _back_up), ("index", _tend_stores)):
        run.step(name, partial(_attempt, rt, name, work))
    run.transaction("prune", partial(_prune, rt))


def _attempt(rt: Runtime, name: str, work: Callable[[Runtime], str | None]) -> None:
    try:
        trouble = work(rt)
    except Exception as error:
        trouble = f"the daily {name} failed: {describe(error)}"
    problems.report(rt, name, trouble)


def _prune(rt: Runtime, conn: Connection) -> None:
    """Dead letters stay until a person settles them."""
    before = rt.clock() - rt.config.retention.jobs_days * _DAY
    finished = jobs.c.state.in_(("done", "discarded"))
    conn.execute(delete(jobs).where(finished, jobs.c.finished_at < before))
    # Telegram resends an update for a day at most, whatever the setting.
    conn.execute(delete(requests).where(requests.c.at < min(before, rt.clock() - 2 * _DAY)))


def _audit(rt: Runtime) -> str | None:
    faults = audit.examine(rt).faults
    return f"{one_line(faults[0], 400)} (`hegi audit` lists all {len(faults)})" if faults else None


def _back_up(rt: Runtime) -> None:
    backup.take(rt)


def _tend_stores(rt: Runtime) -> None:
    for ref in listing.in_use(rt):
        with suppress(UnavailableError):
            rt.store(ref).index(None)
            rt.store(ref).backup(None)


def _backup_on_request(rt: Runtime, run: Run[orders.BackUp]) -> object:
    path = run.step("backup", lambda: rt.address(backup.take(rt)))
    problems.report(rt, "backup", None)
    return path


SERVICE = Service[Runtime](
    workflows=(
        Workflow(_Maintain, _maintain),
        Workflow(orders.BackUp, _backup_on_request, attempts=2),
    ),
    duties=(Duty(_MARK, _schedule, every=_DAY),),
)
