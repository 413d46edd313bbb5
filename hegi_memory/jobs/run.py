"""One attempt at one job.

A workflow is a plain function that is called again from its start on every attempt. A finished
step returns its recorded result instead of running, so work resumes at the first unfinished one.
Code between steps must therefore be safe to repeat.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic

from sqlalchemy import Connection, bindparam, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from hegi_memory.db.database import Database
from hegi_memory.db.schema import job_steps, jobs
from hegi_memory.jobs.queue import AnOrder, Job
from hegi_memory.util.crashpoints import crashpoint

Record = Callable[[Connection, Any], object]

_STEPS = select(job_steps).where(job_steps.c.job_id == bindparam("job"))
_SAVE = insert(job_steps).prefix_with("OR REPLACE")
_PROGRESS = update(jobs).where(jobs.c.id == bindparam("job")).values(attempts=0, crashes=0)


class Preempted(BaseException):
    """More urgent work is waiting. Not an `Exception`, so that no workflow swallows it."""


class Run(Generic[AnOrder]):
    def __init__(
        self,
        db: Database,
        job: Job,
        kind: type[AnOrder],
        clock: Callable[[], float],
        should_yield: Callable[[], bool],
    ) -> None:
        self.job = job
        self._kind = kind
        self.current = ""
        """The step in hand, which a failure is blamed on."""
        self.while_waiting: Callable[[float], None] = lambda seconds: None
        """Called again and again while a model is asked. What it raises gives the call up."""
        self._has_failures = bool(job.attempts or job.crashes)
        self._forgotten: set[str] = set()
        self._db = db
        self._clock = clock
        self._should_yield = should_yield
        with db.read() as conn:
            rows = conn.execute(_STEPS, {"job": job.id}).all()
        self._done = {row.name: row.result for row in rows if row.state == "done"}
        self._intents = {row.name for row in rows if row.state == "intent"}

    @cached_property
    def order(self) -> AnOrder:
        return self.job.order(self._kind)

    def step(self, name: str, work: Callable[[], Any], /, record: Record | None = None) -> Any:
        """Run `work`, which must be safe to repeat, and keep its JSON result.

        `record` writes its rows in the transaction that marks the step as finished.
        """
        if name in self._done:
            return self._done[name]
        self._begin(name)
        return self._perform(name, work, record)

    def transaction(self, name: str, work: Callable[[Connection], Any], /) -> Any:
        """A step that only writes rows, and so happens exactly once."""
        if name not in self._done:
            self._begin(name)
            self._point("before", name)
            with self._db.write() as conn:
                result = work(conn)
                self._save(conn, name, "done", result)
            self._finished(name, result)
        return self._done[name]

    def effect(
        self,
        name: str,
        work: Callable[[], Any],
        *,
        key: str,
        settle: Callable[[], Any],
        record: Record | None = None,
    ) -> Any:
        """A step that must not happen twice. Its intent is recorded before `work` runs.

        An intent without a result is given to `settle` first, which returns the result, or None
        if nothing happened, or raises `InDoubtError`.
        """
        self.settle(name, settle, record)
        if name in self._done:
            return self._done[name]
        self._begin(name)
        with self._db.write() as conn:
            self._save(conn, name, "intent", {"key": key})
        self._intents.add(name)
        return self._perform(name, work, record)

    def settle(self, name: str, settle: Callable[[], Any], record: Record | None = None) -> None:
        """Find out what became of an effect that was begun and not recorded, if there is one."""
        if name in self._intents:
            self.current = name
            result = settle()
            if result is None:
                self.forget(name)
            else:
                self._finish(name, result, record)

    def is_done(self, name: str) -> bool:
        return name in self._done

    def forget(self, *names: str) -> None:
        """Let these steps run again."""
        known = [name for name in names if name in self._done or name in self._intents]
        if known:
            with self._db.write() as conn:
                mine = job_steps.c.job_id == self.job.id
                conn.execute(delete(job_steps).where(mine, job_steps.c.name.in_(known)))
            self._forgotten.update(known)
            for name in known:
                self._done.pop(name, None)
                self._intents.discard(name)

    def _begin(self, name: str) -> None:
        if self.current and self._should_yield():
            raise Preempted
        self.current = name

    def _perform(self, name: str, work: Callable[[], Any], record: Record | None) -> Any:
        self._point("before", name)
        result = work()
        self._point("after", name)
        return self._finish(name, result, record)

    def _finish(self, name: str, result: Any, record: Record | None) -> Any:
        with self._db.write() as conn:
            self._save(conn, name, "done", result)
            if record:
                record(conn, result)
        self._finished(name, result)
        return result

    def _finished(self, name: str, result: Any) -> None:
        self._done[name] = result
        self._intents.discard(name)
        self._point("recorded", name)

    def _save(self, conn: Connection, name: str, state: str, result: Any) -> None:
        row = {"job_id": self.job.id, "name": name, "state": state, "result": result}
        conn.execute(_SAVE, {**row, "at": self._clock()})
        # Doing a forgotten step again is no progress, or a job that fails later would never end.
        if state == "done" and name not in self._forgotten and self._has_failures:
            conn.execute(_PROGRESS, {"job": self.job.id})
            self._has_failures = False

    def _point(self, when: str, name: str) -> None:
        crashpoint(f"{self.job.kind}.{name}.{when}")
