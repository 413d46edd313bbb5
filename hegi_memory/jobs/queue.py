"""Jobs, and the requests that they serve. Every change of state is one guarded update."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Connection, bindparam, select, update
from sqlalchemy.dialects.sqlite import insert

from hegi_memory.db.schema import jobs, requests
from hegi_memory.model.orders import Order, Priority
from hegi_memory.util import codec

AnOrder = TypeVar("AnOrder", bound=Order)

UNFINISHED = ("queued", "waiting", "running")
_FINAL = ("done", "dead", "discarded")


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    kind: str
    payload: dict[str, Any]
    priority: int
    state: str
    attempts: int
    crashes: int
    step: str
    error: str
    in_doubt: bool
    request: str | None
    result: Any

    def order(self, kind: type[AnOrder]) -> AnOrder:
        return codec.load(kind, self.payload)


_COLUMNS = [jobs.c[name] for name in Job.__dataclass_fields__]
_INSERT = insert(jobs).on_conflict_do_nothing(index_elements=["key"])
_NEXT = (
    select(*_COLUMNS)
    .where((jobs.c.state == "queued") | (jobs.c.state == "waiting"))
    .where(jobs.c.run_after <= bindparam("now"))
    .order_by(jobs.c.priority, jobs.c.id)
)


def enqueue(
    conn: Connection,
    order: Order,
    now: float,
    request: str | None = None,
    *,
    key: str | None = None,
    priority: Priority | None = None,
) -> int | None:
    """Add a job and return its id; None if a job with this `key` was made before."""
    values = {"kind": order.kind, "payload": codec.dump(order), "key": key, "request": request}
    values |= {"priority": int(order.priority if priority is None else priority)}
    result = conn.execute(_INSERT, values | {"state": "queued", "run_after": 0, "created_at": now})
    return result.lastrowid if result.rowcount else None


def unfinished(conn: Connection, kind: type[AnOrder]) -> list[AnOrder]:
    return [job.order(kind) for job in find(conn, UNFINISHED, kind=kind.kind)]


def just_before(conn: Connection, job: Job, kind: type[AnOrder], seconds: float) -> list[AnOrder]:
    """The orders of this kind that were given in the time before `job`."""
    at = conn.execute(select(jobs.c.created_at).filter_by(id=job.id)).scalar_one()
    query = select(jobs.c.payload).filter_by(kind=kind.kind).where(jobs.c.id < job.id)
    payloads = conn.scalars(query.where(jobs.c.created_at.between(at - seconds, at)))
    return [codec.load(kind, payload) for payload in payloads]


def reword(conn: Connection, job: Job, order: Order) -> None:
    conn.execute(update(jobs).filter_by(id=job.id).values(payload=codec.dump(order)))


def next_due(
    conn: Connection, now: float, fits: Callable[[Job], bool] = lambda job: True
) -> Job | None:
    with conn.execute(_NEXT, {"now": now}) as rows:
        return next(filter(fits, (Job(**row._asdict()) for row in rows)), None)


def get(conn: Connection, job_id: int) -> Job | None:
    return next(iter(find(conn, id=job_id)), None)


def by_key(conn: Connection, key: str) -> Job | None:
    return next(iter(find(conn, key=key)), None)


def find(conn: Connection, states: Collection[str] | None = None, **equal: object) -> list[Job]:
    """The jobs in these states whose columns have these values, oldest first."""
    query = select(*_COLUMNS).filter_by(**equal).order_by(jobs.c.id)
    if states is not None:
        query = query.where(jobs.c.state.in_(states))
    return [Job(**row._asdict()) for row in conn.execute(query)]


def move(conn: Connection, job_id: int, old: str, new: str, now: float, **values: object) -> bool:
    """Change a job's state. False means that it was not in `old`."""
    changed = update(jobs).where(jobs.c.id == job_id, jobs.c.state == old)
    values |= {"state": new, "finished_at": now if new in _FINAL else None}
    return bool(conn.execute(changed, values).rowcount)


def revive(conn: Connection, job_id: int, now: float, request: str | None = None) -> bool:
    """Queue a dead letter again. It keeps its steps, and an unsettled intent stays unsettled."""
    fresh = {"attempts": 0, "crashes": 0, "run_after": 0, "in_doubt": False, "request": request}
    return move(conn, job_id, "dead", "queued", now, **fresh)


def outcome_of(conn: Connection, key: str) -> dict[str, Any] | None:
    found: dict[str, Any] | None = conn.scalar(select(requests.c.outcome).filter_by(key=key))
    return found


def record_outcome(conn: Connection, key: str, result: dict[str, Any], now: float) -> None:
    conn.execute(insert(requests), {"key": key, "outcome": result, "at": now})
