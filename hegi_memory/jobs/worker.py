"""Runs jobs and duties, one at a time, and survives whatever they raise."""

import contextvars
import random
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from sqlalchemy import Connection, select, update

from hegi_memory.db import marks
from hegi_memory.db.database import Database
from hegi_memory.db.schema import job_steps, jobs
from hegi_memory.errors import (
    HegiError,
    InDoubtError,
    InputError,
    PermanentError,
    RetryLaterError,
    UnavailableError,
    describe,
)
from hegi_memory.jobs import queue
from hegi_memory.jobs.outages import CALLER, WaitingError
from hegi_memory.jobs.queue import Job
from hegi_memory.jobs.run import Preempted, Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.model.orders import Order, Priority
from hegi_memory.util.deadline import MEANWHILE

CRASHES = 5
"""Deaths of the process in a row, with no step finished between them, that make a dead letter."""
UNAVAILABLE_SECONDS = 30
LONGEST_WAIT = 3600
SLOW_SECONDS = 4
"""So long, a reply's receipt waits for the rest of its approvals."""
_MOST_IN_HAND = 4


def backoff(attempts: int) -> float:
    """About 1, 3, 9, 27, 81 and 243 seconds, then ten minutes each time."""
    return min(600.0, 3.0 ** min(attempts - 1, 6)) * random.uniform(0.8, 1)


class Context(Protocol):
    db: Database
    log: Any

    @property
    def clock(self) -> Callable[[], float]: ...


C = TypeVar("C", bound=Context)


class Worker(Generic[C]):
    def __init__(
        self,
        context: C,
        services: Iterable[Service[C]],
        *,
        on_dead: Callable[[C, Connection, Job], None],
        on_trouble: Callable[[C, str, str | None], None],
        is_called_away: Callable[[], bool] = lambda: False,
        take_inbox: Callable[[], object] = lambda: None,
    ) -> None:
        """`on_trouble` gets the name of what ran and its error, or None once it works again."""
        self.context = context
        self.workflows: dict[str, Workflow[C]] = {}
        self.duties: list[Duty[C]] = []
        self.was_surprised = False
        """A job failed for no known reason. The cause may keep any message from being sent."""
        self._on_dead = on_dead
        self._on_trouble = on_trouble
        self._is_called_away = is_called_away
        self._take_inbox = take_inbox
        self._unsettled: list[int] = []
        self._in_hand: list[Job] = []
        for service in services:
            self.duties += service.duties
            for workflow in service.workflows:
                kind = workflow.order.kind
                if self.workflows.setdefault(kind, workflow) is not workflow:
                    raise HegiError(f"an extension tries to replace the `{kind}` job")

    def recover(self) -> None:
        """On taking over: a job that is still marked as running died with its process."""
        now = self.context.clock()
        with self.context.db.write() as conn:
            # This process may have the means that the last one lacked, or a mended cause.
            retryable = (jobs.c.state == "waiting") | (jobs.c.error != "")
            conn.execute(update(jobs).where(retryable, jobs.c.run_after > 0).values(run_after=0))
            orphans = queue.find(conn, ["running"])
        for job in orphans:
            if job.crashes + 1 < CRASHES:
                with self.context.db.write() as conn:
                    queue.move(conn, job.id, "running", "queued", now, crashes=job.crashes + 1)
            else:
                error = f"the process died {CRASHES} times while it ran this step"
                self._bury(job, self._next_step(job), error)

    def poll(self) -> bool:
        """Do each duty that is due. True means that one has more to do."""
        self._undo_clock_jump()
        more = False
        for duty in self.duties:
            try:
                if not self._is_due(duty):
                    continue
                if duty.run(self.context):
                    more = True
                elif duty.every:
                    with self.context.db.write() as conn:
                        marks.put(conn, duty.mark or duty.name, self.context.clock())
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                self.context.log.error("duty failed", duty=duty.name, exc_info=error)
                self._on_trouble(self.context, duty.name, describe(error))
            else:
                self._on_trouble(self.context, duty.name, None)
        return more

    def run_next(self, fits: Callable[[Job], bool] = lambda job: True) -> bool:
        """Run the most urgent job that is due, until it ends or yields. False if there is none."""
        if self._unsettled:
            # Its outcome could not be written, as on a full disk. That was no crash.
            self._move(self._unsettled[-1], "queued")
            self._unsettled.pop()
            return True
        with self.context.db.read() as conn:
            job = queue.next_due(conn, self.context.clock(), fits)
        if job is None:
            return False
        with self.context.db.write() as conn:
            queue.move(conn, job.id, job.state, "running", self.context.clock())
        self._in_hand.append(job)
        try:
            self._attempt(job)
        except BaseException:
            self._unsettled.append(job.id)
            raise
        finally:
            self._in_hand.pop()
        return True

    def _meanwhile(self, run: Run[Any], outside: contextvars.Context, waited: float) -> None:
        """Approvals and notices go on while a job waits for a model."""

        def fits(job: Job) -> bool:
            # The approvals of one reply keep their order.
            is_sibling = any(
                job.kind == held.kind
                or (held.priority == Priority.APPROVAL and waited <= SLOW_SECONDS)
                for held in self._in_hand
                if job.request == held.request
            )
            return job.priority <= Priority.NOTICE and not is_sibling

        run.while_waiting(waited)
        outside.copy().run(self._take_inbox)
        while len(self._in_hand) < _MOST_IN_HAND and outside.copy().run(self.run_next, fits):
            pass

    def _is_due(self, duty: Duty[C]) -> bool:
        every = duty.every(self.context) if callable(duty.every) else duty.every
        if not every:
            return every is not None
        with self.context.db.read() as conn:
            return marks.is_due(conn, duty.mark or duty.name, every, self.context.clock())

    def _attempt(self, job: Job) -> None:
        kind = self.workflows[job.kind].order if job.kind in self.workflows else Order
        run = Run(self.context.db, job, kind, self.context.clock, lambda: self._should_yield(job))
        try:
            if job.kind not in self.workflows:
                raise UnavailableError(f"nothing installed runs `{job.kind}` jobs")
            inside = contextvars.copy_context()
            inside.run(CALLER.set, job.id)
            inside.run(MEANWHILE.set, partial(self._meanwhile, run, contextvars.copy_context()))
            result = inside.run(self.workflows[job.kind].run, self.context, run)
            self._move(job.id, "done", result=result, error="", step="")
        except Preempted:
            self._move(job.id, "queued")
        except KeyboardInterrupt:
            self._move(job.id, "queued")
            raise
        except BaseException as error:
            self._fail(job, run, error)
        else:
            self._log(job).info("job done")

    def _fail(self, job: Job, run: Run[Any], error: BaseException) -> None:
        now, text = self.context.clock(), describe(error)
        step = run.current or "start"
        blame = {"step": step, "error": text}
        if isinstance(error, UnavailableError):
            together = now - now % UNAVAILABLE_SECONDS + UNAVAILABLE_SECONDS  # and so in order
            self._move(job.id, "waiting", run_after=together, **blame)
            if text != job.error:
                self._log(job).warning("job waits", **blame)
            return
        most = self.workflows[job.kind].attempts
        if isinstance(error, WaitingError) and not (error.is_suspect and job.attempts + 1 >= most):
            state = "queued" if error.is_blip else "waiting"
            attempts = job.attempts + error.is_suspect
            self._move(job.id, state, run_after=error.until, attempts=attempts, **blame)
            return
        if isinstance(error, RetryLaterError):
            wait = min(error.seconds, LONGEST_WAIT)
            self._move(job.id, "queued", run_after=now + wait, attempts=0, step=step, error="")
            return
        trace = None if isinstance(error, HegiError) else error
        self.was_surprised |= trace is not None
        self._log(job).error("step failed", **blame, exc_info=trace)
        with self.context.db.read() as conn:
            attempts = conn.execute(select(jobs.c.attempts).filter_by(id=job.id)).scalar_one() + 1
        final = isinstance(error, PermanentError | InDoubtError | InputError)
        if final or attempts >= most:
            self._bury(job, step, text, in_doubt=isinstance(error, InDoubtError))
        else:
            wait = backoff(attempts)
            self._move(job.id, "queued", run_after=now + wait, attempts=attempts, **blame)

    def _bury(self, job: Job, step: str, error: str, *, in_doubt: bool = False) -> None:
        """Make a dead letter, and in the same transaction the message that tells of it."""
        with self.context.db.write() as conn:
            intents = select(job_steps.c.name).filter_by(job_id=job.id, state="intent")
            in_doubt = in_doubt or conn.scalar(intents) is not None
            blame = {"step": step, "error": error, "in_doubt": in_doubt}
            queue.move(conn, job.id, "running", "dead", self.context.clock(), **blame)
            dead = queue.get(conn, job.id) or job
            if not self._told_by_workflow(conn, dead):
                self._on_dead(self.context, conn, dead)
        self._log(job).error("dead letter", **blame)

    def _told_by_workflow(self, conn: Connection, job: Job) -> bool:
        tell = self.workflows[job.kind].on_dead if job.kind in self.workflows else None
        try:
            with conn.begin_nested():
                return bool(tell and tell(self.context, conn, job))
        except Exception as error:
            self._log(job).error("on_dead failed", exc_info=error)
            return False

    def _should_yield(self, job: Job) -> bool:
        if job.priority == Priority.APPROVAL or len(self._in_hand) > 1:
            return False
        if self._is_called_away():
            return True
        with self.context.db.read() as conn:
            rival = queue.next_due(conn, self.context.clock())
        return rival is not None and rival.priority == Priority.APPROVAL

    def _next_step(self, job: Job) -> str:
        """A crash leaves no name behind, only the steps before it."""
        with self.context.db.read() as conn:
            steps = select(job_steps).filter_by(job_id=job.id).order_by(job_steps.c.at)
            rows = conn.execute(steps).all()
        begun = [str(row.name) for row in rows if row.state == "intent"]
        return begun[0] if begun else f"after {rows[-1].name}" if rows else "start"

    def _undo_clock_jump(self) -> None:
        """No wait is longer than `LONGEST_WAIT`, unless the clock has gone back since."""
        limit = self.context.clock() + LONGEST_WAIT
        late = (jobs.c.state.in_(queue.UNFINISHED), jobs.c.run_after > limit)
        with self.context.db.write() as conn:
            conn.execute(update(jobs).where(*late).values(run_after=0))

    def _move(self, job_id: int, state: str, **values: object) -> None:
        with self.context.db.write() as conn:
            queue.move(conn, job_id, "running", state, self.context.clock(), **values)

    def _log(self, job: Job) -> Any:
        return self.context.log.bind(job=job.id, kind=job.kind, report=job.payload.get("report"))
