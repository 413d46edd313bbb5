"""The jobs that read sessions for lessons and file them, and the duty that queues a digest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.errors import HegiError, InputError
from hegi_memory.extract.engines import extract
from hegi_memory.hermes import sittings
from hegi_memory.hermes.conversations import open_state
from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.language import dates, detect
from hegi_memory.model import orders
from hegi_memory.model.claims import Talk
from hegi_memory.model.lessons import Lesson, Sittings
from hegi_memory.model.minutes import ActionItem
from hegi_memory.model.orders import FileLessons, ReadSessions
from hegi_memory.model.ports import Model, Step, unrecorded
from hegi_memory.model.sources import Message
from hegi_memory.propose.lessons import digest, sightings
from hegi_memory.records import actions, daily, filing, meetings, problems
from hegi_memory.runtime import Runtime
from hegi_memory.util import text as texts

_NEXT_TRY_SECONDS = 3600
_BATCH_ROWS = 5000
Promise = tuple[ActionItem, str, float]
"""The task, its chat, and when it was said."""
# A longer message is pasted text, or a brief for the agent.
_LONGEST = 1000


def learn(
    rt: Runtime, order: ReadSessions, step: Step = unrecorded, tasks: list[Promise] | None = None
) -> Iterator[Lesson]:
    """What the operator promised to do is added to `tasks`."""
    model, source, path = rt.model(order.engine), order.source, rt.path(order.source.path)
    with rt.db.read() as conn:
        is_paused = meetings.off_the_record(conn, rt.conversations)
    for batch in _batches(order):
        with open_state(path, traceless=source.is_foreign, dry=rt.db.readonly) as db:
            episodes = sittings.read(db, source, batch.spans, rt.conversations, bool(model))
        for episode in (sittings.without(one, is_paused) for one in episodes):
            if tasks is not None:
                tasks += _promises(rt, episode, model, step)
            learnt = extract(episode, model, rt.config.analysis, step)
            if learnt.dropped:
                rt.log.info("a model's lessons failed these checks: %s", dict(learnt.dropped))
            yield from learnt.claims


def _promises(rt: Runtime, episode: Sittings, model: Model | None, step: Step) -> Iterator[Promise]:
    """An operator's "I'll do it by Friday" is a task. In a group, its meetings find that."""
    chat, local_time = episode.audience.partition(":")[2], episode.local_time
    said = [
        Message(episode.source, str(one.row), chat, "person", name, text, one.at, id=one.row)
        for part in episode.parts
        for one in part.told
        if not (episode.audience.startswith("group:") or part.cron_job or one.text[_LONGEST:])
        and dates.due(one.text, local_time(one.at).date())
        for name, text in [(one.speaker or "Operator", filing.safe(one.text))]
    ]
    if not said:
        return
    talk = Talk(said, detect.detect(one.text for one in said), local_time)
    own = f"promises {episode.source} {said[0].id}"
    reading = extract(talk, model, rt.config.analysis, lambda name, do: step(f"{own} {name}", do))
    for claim in reading.claims:
        message, today = talk.by_id[claim.cites[0].id], str(local_time(rt.clock()).date())
        is_ahead = (claim.deadline or "") >= today  # a first look reads old sessions too
        if claim.kind == "action" and claim.owner == message.speaker and is_ahead:
            name = f"a-{texts.digest(f'{chat} {claim.deadline} {claim.text}')[:8]}"
            quote, owner = claim.cites[0].quote, "" if claim.owner == "Operator" else claim.owner
            item = ActionItem(name, claim.text, quote, owner=owner, deadline=claim.deadline)
            yield item, chat, message.at


def _batches(order: ReadSessions) -> Iterator[ReadSessions]:
    """Whole sessions, few enough that an approval does not wait long behind them."""
    start = rows = 0
    for end, span in enumerate(order.spans, 1):
        if (rows := rows + span.rows) >= _BATCH_ROWS or end == len(order.spans):
            yield replace(order, spans=order.spans[start:end])
            start, rows = end, 0


def trial(
    rt: Runtime, paths: Sequence[Path], order_for: Callable[[Path], ReadSessions]
) -> list[str]:
    """File all that these databases teach as lessons of this home. Returns the reports' ids."""
    for path in paths:
        try:
            found = list(learn(rt, order_for(path)))
            with rt.db.write() as conn:
                sightings.add(conn, found)
        except HegiError as error:
            problems.report(rt, "lessons", f"{path.name} was not read for lessons: {error}")
    made = digest.make(rt)
    with rt.db.write() as conn:
        return digest.file(rt, conn, made, rt.engine, by_hand=True, request=None)


def _by_hand(rt: Runtime, run: Run[FileLessons]) -> dict[str, Any]:
    order = run.order
    for read in order.reads:
        _read(rt, run, read)
    made = digest.make(rt, order.since)

    def file(conn: Connection) -> dict[str, Any]:
        reports = digest.file(rt, conn, made, order.engine, by_hand=True, request=run.job.request)
        troubles = [*made.troubles, *order.troubles]
        return {"reports": reports, "remarks": made.remarks, "troubles": troubles}

    return {**run.transaction("file", file), "rows": sum(read.rows for read in order.reads)}


def _read(rt: Runtime, run: Run[Any], order: ReadSessions) -> None:
    for number, batch in enumerate(_batches(order), 1):
        if not run.is_done(name := f"read {order.source.name} {number}"):
            try:
                found = list(learn(rt, batch, run.step, tasks := list[Promise]()))
            except InputError as error:  # most often a lock, and these rows are only ours
                raise HegiError(str(error)) from None
            run.transaction(name, partial(_keep, found, tasks))


def _keep(found: list[Lesson], tasks: list[Promise], conn: Connection) -> None:
    sightings.add(conn, found)
    for task in tasks:
        actions.add(conn, *task, by="session")


def _sweep(rt: Runtime, run: Run[ReadSessions]) -> None:
    _read(rt, run, run.order)
    with rt.db.write() as conn:
        _queue_digest(rt, conn, but_for=run.job.id)


def _digest(rt: Runtime, run: Run[orders.Digest]) -> object:
    made = digest.make(rt)
    problems.report(rt, "lessons digest", "; ".join(made.troubles) or None)

    def file(conn: Connection) -> list[str]:
        reports = digest.file(rt, conn, made, run.order.engine, by_hand=False, request=None)
        hours = rt.config.lessons.digest_hours
        if reports:
            marks.put(conn, daily.LAST_PLAN, rt.clock())
        elif digest.has_work(conn):  # what it could not settle is not tried on every poll
            marks.put(conn, daily.LAST_PLAN, rt.clock() - max(0, hours * 3600 - _NEXT_TRY_SECONDS))
        return reports

    return run.transaction("file", file)


def _queue_due(rt: Runtime) -> None:
    if rt.config.lessons.enabled and rt.config.memory.enabled:
        with rt.db.read() as conn:
            is_due = _is_digest_due(rt, conn)
        if is_due:
            with rt.db.write() as conn:
                _queue_digest(rt, conn)


def _queue_digest(rt: Runtime, conn: Connection, but_for: int = 0) -> None:
    """A digest waits for the sweeps under way, so that one holds what they all find."""
    sweeps = queue.find(conn, ["queued", "running"], kind=ReadSessions.kind)
    is_sweeping = any(job.id != but_for and not job.attempts for job in sweeps)
    if _is_digest_due(rt, conn) and not (is_sweeping or queue.unfinished(conn, orders.Digest)):
        queue.enqueue(conn, orders.Digest(rt.engine), rt.clock())


def _is_digest_due(rt: Runtime, conn: Connection) -> bool:
    return daily.is_due(rt, conn) and digest.has_work(conn)


@hookimpl
def hegi_proposers() -> Iterable[Service[Runtime]]:
    workflows = (
        Workflow(ReadSessions, _sweep),
        Workflow(orders.Digest, _digest),
        Workflow(FileLessons, _by_hand),
    )
    return [Service(workflows, (Duty("digest", _queue_due),))]
