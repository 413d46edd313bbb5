"""The `sweep`, `digest` and `lessons` jobs, and the duty that queues the first two."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import profiles
from hegi_memory.hermes.conversations import open_state
from hegi_memory.hermes.history import Span
from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.model import orders
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.orders import Order, Priority
from hegi_memory.propose.lessons import digest, reading, sightings
from hegi_memory.propose.lessons.reading import Cursor, Source
from hegi_memory.records import problems
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec

_LAST_DIGEST = "lessons.digest_at"
_NEXT_TRY_SECONDS = 3600
# A first look at years of sessions must not cost hundreds of model calls.
_TRIAL_SESSIONS = 20


class _Sweep(Order, kind="sweep", priority=Priority.ANALYSIS):
    source: Source
    spans: tuple[Span, ...]
    engine: str


class _Digest(Order, kind="digest"):
    engine: str


def rehearse(rt: Runtime, since: float) -> tuple[digest.Digest, int]:
    """What `hegi lessons --execute` would file, and the rows that it would read."""
    found, rows, troubles = list[Lesson](), 0, []
    for source in reading.sources(rt):
        try:
            spans, _ = _unread(rt, source, since)
            for batch in reading.batches(spans):
                found += reading.read(rt, source, batch, rt.engine)
            rows += sum(span.rows for span in spans)
        except InputError as error:
            troubles.append(str(error))
    made = digest.make(rt, since, found)
    made.troubles += troubles
    return made, rows


def trial(rt: Runtime, databases: Sequence[Path]) -> list[str]:
    """File all that these databases teach as lessons of this home. Returns the reports' ids."""
    for path in databases:
        name = profiles.at(path.parent).name if path.name == "state.db" else path.stem
        source = Source(name, str(path.absolute()), {"": rt.address(rt.home.root)}, is_foreign=True)
        try:
            with open_state(path, traceless=True) as db:
                spans, _ = reading.advance(db, None, 0)
            if rt.engine != "rules":
                spans = sorted(spans, key=lambda span: span.latest)[-_TRIAL_SESSIONS:]
            for batch in reading.batches(spans):
                found = reading.read(rt, source, batch, rt.engine)
                with rt.db.write() as conn:
                    sightings.add(conn, found)
        except HegiError as error:
            problems.report(rt, "lessons", f"{path.name} was not read for lessons: {error}")
    made = digest.make(rt)
    with rt.db.write() as conn:
        return digest.file(rt, conn, made, rt.engine, by_hand=True)


def _by_hand(rt: Runtime, run: Run[orders.FindLessons]) -> dict[str, Any]:
    since, engine = run.order.since, run.order.engine
    rt.model(engine)  # no cursor moves for an engine that is out of reach
    rows, troubles = 0, []
    for source in reading.sources(rt):
        try:
            take = partial(_take, rt, source, since)
            taken = run.step(f"take {source.name}", take, partial(_move_cursor, source))
        except InputError as error:
            troubles.append(str(error))
            continue
        spans = list(map(Span._make, taken["spans"]))
        _read(rt, run, source, spans, engine)
        rows += sum(span.rows for span in spans)
    made = digest.make(rt, since)

    def file(conn: Connection) -> dict[str, Any]:
        reports = digest.file(rt, conn, made, engine, by_hand=True, request=run.job.request)
        return {"reports": reports, "remarks": made.remarks, "troubles": made.troubles + troubles}

    return {**run.transaction("file", file), "rows": rows}


def _take(rt: Runtime, source: Source, since: float) -> dict[str, Any]:
    spans, after = _unread(rt, source, since)
    return {"spans": spans, "cursor": codec.dump(after)}


def _move_cursor(source: Source, conn: Connection, taken: dict[str, Any]) -> None:
    reading.save(conn, source.path, codec.load(Cursor, taken["cursor"]))


def _unread(
    rt: Runtime, source: Source, since: float, quiet_by: float = math.inf
) -> tuple[list[Span], Cursor]:
    with rt.db.read() as conn:
        before = reading.load(conn, source.path)
    with open_state(rt.path(source.path), dry=rt.db.readonly) as db:
        return reading.advance(db, before, since, quiet_by)


def _read(rt: Runtime, run: Run[Any], source: Source, spans: Sequence[Span], engine: str) -> None:
    for number, batch in enumerate(reading.batches(spans), 1):
        if not run.is_done(name := f"read {source.name} {number}"):
            try:
                found = reading.read(rt, source, batch, engine, run.step)
            except InputError as error:  # most often a lock, and these rows are only ours
                raise HegiError(str(error)) from None
            run.transaction(name, partial(sightings.add, found=found))


def _sweep(rt: Runtime, run: Run[_Sweep]) -> None:
    _read(rt, run, run.order.source, run.order.spans, run.order.engine)
    with rt.db.write() as conn:
        _queue_digest(rt, conn, but_for=run.job.id)


def _digest(rt: Runtime, run: Run[_Digest]) -> list[str]:
    made = digest.make(rt)
    problems.report(rt, "lessons digest", "; ".join(made.troubles) or None)

    def file(conn: Connection) -> list[str]:
        reports = digest.file(rt, conn, made, run.order.engine)
        hours = rt.config.lessons.digest_hours
        if reports:
            marks.put(conn, _LAST_DIGEST, rt.clock())
        elif digest.has_work(conn):  # what it could not settle is not tried on every poll
            marks.put(conn, _LAST_DIGEST, rt.clock() - max(0, hours * 3600 - _NEXT_TRY_SECONDS))
        return reports

    reports: list[str] = run.transaction("file", file)
    return reports


def _queue_due(rt: Runtime) -> None:
    if not (rt.config.lessons.enabled and rt.config.memory.enabled):
        return
    with rt.db.read() as conn:
        busy = {order.source.path for order in queue.unfinished(conn, _Sweep)}
    troubles = []
    for source in reading.sources(rt):
        try:
            if source.path not in busy:
                _queue_sweep(rt, source)
        except InputError as error:
            troubles.append(str(error))
    with rt.db.read() as conn:
        is_due = _is_digest_due(rt, conn)
    if is_due:
        with rt.db.write() as conn:
            _queue_digest(rt, conn)
    if troubles:
        raise InputError(f"no lessons can be read from {'; '.join(troubles)}")


def _queue_sweep(rt: Runtime, source: Source) -> None:
    """The job takes over the rows in the transaction that moves the cursor past them."""
    now, settings = rt.clock(), rt.config.lessons
    since, quiet_by = now - settings.lookback_days * 86400, now - settings.quiet_minutes * 60
    spans, after = _unread(rt, source, since, quiet_by)
    with rt.db.read() as conn:
        if reading.load(conn, source.path) == after:
            return
    with rt.db.write() as conn:
        reading.save(conn, source.path, after)
        if spans:
            queue.enqueue(conn, _Sweep(source, tuple(spans), rt.engine), now)


def _queue_digest(rt: Runtime, conn: Connection, but_for: int = 0) -> None:
    """A digest waits for the sweeps under way, so that one holds what they all find."""
    sweeps = queue.find(conn, ["queued", "running"], kind=_Sweep.kind)
    is_sweeping = any(job.id != but_for and not job.attempts for job in sweeps)
    if _is_digest_due(rt, conn) and not (is_sweeping or queue.unfinished(conn, _Digest)):
        queue.enqueue(conn, _Digest(rt.engine), rt.clock())


def _is_digest_due(rt: Runtime, conn: Connection) -> bool:
    every = rt.config.lessons.digest_hours * 3600
    return marks.is_due(conn, _LAST_DIGEST, every, rt.clock()) and digest.has_work(conn)


@hookimpl
def hegi_proposers() -> Iterable[Service[Runtime]]:
    workflows = (
        Workflow(_Sweep, _sweep),
        Workflow(_Digest, _digest),
        Workflow(orders.FindLessons, _by_hand),
    )
    return [Service(workflows, (Duty("lessons", _queue_due),))]
