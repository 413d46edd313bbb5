"""Asking the worker for something, from a process that is not the worker."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import select

from hegi_memory.app import open_runtime, open_worker
from hegi_memory.approve.answers import AGENTS_SHELL, TERMINAL_OFF
from hegi_memory.collect import duties
from hegi_memory.config import Config, load_config
from hegi_memory.db.inbox import Inbox
from hegi_memory.db.schema import deliveries
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes.host import Host, agents_mark
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat, queue
from hegi_memory.jobs.queue import Job
from hegi_memory.model import orders
from hegi_memory.model.approvals import Reply
from hegi_memory.model.orders import Order
from hegi_memory.model.proposals import Candidate, Proposal
from hegi_memory.records import approvals, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.locks import FileLock

_POLL_SECONDS = 0.2
# How long to wait for a worker that shows no sign of life, or for one that holds the row back.
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Outcome:
    """What became of one request."""

    result: dict[str, Any]
    jobs: list[Job]
    """The one that was asked for comes first."""
    messages: list[str]
    """What it had to say to the terminal."""

    @property
    def failures(self) -> list[str]:
        ends = {"dead": "see `hegi dead-letters` (job {})", "waiting": "it waits for that"}
        return [
            f"{job.kind}, at {job.step}: {job.error}; "
            + ends.get(job.state, "it will be retried").format(job.id)
            for job in self.jobs
            if job.state != "done"
        ]

    @property
    def value(self) -> Any:
        """The result of the job that was asked for, or else its failure is raised."""
        if self.jobs[0].state != "done":
            raise HegiError(self.failures[0])
        return self.jobs[0].result


def may_approve(config: Config) -> bool:
    return config.terminal_may_approve and not agents_mark()


def require_approver(config: Config) -> None:
    if mark := agents_mark():
        raise HegiError(AGENTS_SHELL("en", mark=mark))
    if not config.terminal_may_approve:
        raise HegiError(TERMINAL_OFF("en"))


@dataclass(frozen=True)
class Client:
    """A request waits for all that it starts. If no worker runs, this process is the worker."""

    home: Home
    host: Host

    @contextmanager
    def reading(self, *, own: bool = False) -> Iterator[Runtime]:
        """Takes no lock. A joined profile has no records of its `own`, and must not seem empty."""
        with closing(open_runtime(self.home, self.host, readonly=True)) as rt:
            if own and (curator := rt.config.recall.home):
                raise InputError(f"this profile only recalls; use --runtime-home {curator}")
            yield rt

    def curator(self) -> "Client":
        """The home that this one recalls from."""
        named = load_config(self.home).recall.home
        if named and not Home.resolve(named).data.is_dir():
            raise InputError(f"{self.home.config}: `recall.home` is {named}, which has no memory")
        return Client(Home.resolve(named), self.host) if named else self

    def run(self, order: Order) -> Outcome:
        body = {"kind": order.kind, "payload": codec.dump(order)}
        return self._submit("job", body, wait_for_all=isinstance(order, orders.Poll))

    def answer(
        self, report: str, words: str, proposal: str = "", *, in_trial: bool = False
    ) -> Outcome:
        """Reply to a report from the terminal. A trial's throwaway home needs no guard."""
        if not in_trial:
            require_approver(load_config(self.home))
        reply = Reply(words, time.time(), "terminal", report=report, proposal=proposal)
        return self._submit("reply", asdict(reply))

    def offer(
        self, title: str, candidates: Sequence[Candidate], *, by_agent: bool = False
    ) -> tuple[list[Proposal], Outcome]:
        """File proposals, which then wait for an approver."""
        by_agent = by_agent or bool(agents_mark())  # it is not told what the gate found
        outcome = self.run(orders.Offer(title, tuple(candidates), by_agent))
        with self.reading() as rt, rt.db.read() as conn:
            if filed := proposals.of_report(conn, outcome.value):
                return [replace(p, finding=None) if by_agent else p for p in filed], outcome
        raise HegiError("nothing was filed: this was rejected before, or memory is turned off")

    def now(self, ids: Sequence[str]) -> list[Proposal]:
        """These proposals as they stand."""
        with self.reading() as rt, rt.db.read() as conn:
            return [proposals.as_last_shown(conn, proposals.require(conn, name)) for name in ids]

    def has_failed(self, answered: Sequence[Proposal]) -> bool:
        """Whether a commit of one of these is unfinished."""
        with self.reading() as rt, rt.db.read() as conn:
            jobs = [approvals.latest_job(conn, proposal.id) for proposal in answered]
        return any(job and job.state not in ("done", "discarded") for job in jobs)

    def collect(self) -> None:
        """Fill the buffer, and do nothing else. A running worker does that itself."""
        config, lock = load_config(self.home), FileLock(self.home.lock)
        if lock.acquire():
            try:
                with closing(open_runtime(self.home, self.host, config=config)) as rt:
                    while any([duty.run(rt) for duty in duties.SERVICE.duties]):  # noqa: C419 (each must run)
                        pass
            finally:
                lock.release()

    def _submit(self, kind: str, body: dict[str, Any], wait_for_all: bool = False) -> Outcome:
        """Waiting ends early for a job that has failed."""
        with self.reading(own=True):
            pass  # a wrong configuration or schema is told before anything is queued
        key = f"terminal:{secrets.token_hex(8)}"
        with closing(Inbox(self.home.inbox)) as inbox:
            inbox.put(key, kind, body)
        outcome = self._wait(key, wait_for_all)
        if "error" in outcome.result:
            raise HegiError(outcome.result["error"])
        return outcome

    def _wait(self, key: str, for_all: bool) -> Outcome:
        home, lock, since = self.home, FileLock(self.home.lock), time.monotonic()
        while not lock.acquire():
            with self.reading() as rt:
                if outcome := _settled(rt, key, for_all):
                    return outcome
            if heartbeat.read(home)["running"]:
                since = time.monotonic()
            if time.monotonic() - since > _PATIENCE_SECONDS:
                raise HegiError(
                    f"{home.lock} is held, but no worker answers; the request stays queued"
                )
            time.sleep(_POLL_SECONDS)
        try:
            with open_worker(home, self.host) as app:
                while True:
                    heartbeat.beat(home, running=True)
                    app.drain()
                    if outcome := _settled(app.rt, key, for_all):
                        return outcome
                    if time.monotonic() - since > _PATIENCE_SECONDS * 2:
                        raise HegiError("other work must finish first; the request stays queued")
                    time.sleep(_POLL_SECONDS)
        finally:
            home.heartbeat.unlink(missing_ok=True)
            lock.release()


def _settled(rt: Runtime, key: str, for_all: bool) -> Outcome | None:
    with rt.db.read() as conn:
        result, jobs = queue.outcome_of(conn, key), queue.find(conn, request=key)
        others = [job for job in queue.find(conn, queue.UNFINISHED) if for_all and job not in jobs]
        local = select(deliveries.c.text).filter_by(request=key, channel="terminal")
        messages = list(conn.scalars(local.order_by(deliveries.c.id)))
    if result is None or any(map(_is_under_way, (*jobs, *others))):
        return None
    jobs.sort(key=lambda job: job.id != result.get("job"))
    return Outcome(result, [*jobs, *others], messages)


def _is_under_way(job: Job) -> bool:
    """The first retries come within seconds, and are worth waiting for."""
    return job.state == "running" or (job.state == "queued" and job.attempts < 2)
