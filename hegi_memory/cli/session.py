"""How a command reads the state, and how it gets the worker to change it."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import select

from hegi_memory.app import open_runtime, open_worker
from hegi_memory.approve.answers import AGENTS_SHELL, TERMINAL_OFF
from hegi_memory.cli.invocation import Invocation
from hegi_memory.config import Config
from hegi_memory.db import requests
from hegi_memory.db.inbox import Inbox
from hegi_memory.db.schema import deliveries
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes.host import agents_mark
from hegi_memory.jobs import heartbeat, queue
from hegi_memory.jobs.queue import Job
from hegi_memory.model.approvals import Reply
from hegi_memory.model.proposals import Candidate, Proposal
from hegi_memory.records import proposals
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
    messages: list[str]
    """What it had to say to the terminal."""

    @property
    def failures(self) -> list[str]:
        return [failure(job) for job in self.jobs if job.state != "done"]


def failure(job: Job) -> str:
    ends = {"dead": f"see `hegi dead-letters` (job {job.id})", "waiting": "it waits for that"}
    return f"{job.kind}, at {job.step}: {job.error}; {ends.get(job.state, 'it will be retried')}"


@contextmanager
def reading(inv: Invocation) -> Iterator[Runtime]:
    """Takes no lock and changes nothing."""
    rt = open_runtime(inv.home, inv.host, readonly=True)
    try:
        yield rt
    finally:
        rt.close()


@contextmanager
def reading_own(inv: Invocation) -> Iterator[Runtime]:
    """For a home's own records. A joined profile has none, and must not seem merely empty."""
    with reading(inv) as rt:
        if curator := rt.config.recall.home:
            raise InputError(f"this profile only recalls; use --runtime-home {curator}")
        yield rt


def may_approve(config: Config) -> bool:
    return config.terminal_may_approve and not agents_mark()


def require_approver(config: Config) -> None:
    if mark := agents_mark():
        raise HegiError(AGENTS_SHELL("en", mark=mark))
    if not config.terminal_may_approve:
        raise HegiError(TERMINAL_OFF("en"))


def request(inv: Invocation, kind: str, payload: dict[str, Any]) -> Any:
    """Run a job that commands may ask for, wait for all that it starts, and return its result."""
    outcome = submit(inv, "job", {"kind": kind, "payload": payload})
    if outcome.jobs[0].state != "done":
        raise HegiError(outcome.failures[0])
    for line in outcome.failures:
        inv.warn(f"hegi: {line}")
    return outcome.jobs[0].result


def answer(inv: Invocation, report: str, words: str, proposal: str = "") -> Outcome:
    """Reply to a report from the terminal, and print what comes back."""
    with reading(inv) as rt:
        require_approver(rt.config)
    reply = Reply(words, time.time(), "terminal", report=report, proposal=proposal)
    outcome = submit(inv, "reply", asdict(reply))
    for message in outcome.messages:
        inv.say(message + "\n")
    for line in outcome.failures:
        inv.warn(f"hegi: {line}")
    return outcome


def offer(inv: Invocation, title: str, candidates: Sequence[Candidate]) -> list[Proposal]:
    """File what the person asked for, and approve it if the terminal may. Returns it as it ends."""
    body = {"title": title, "candidates": codec.dump(list(candidates))}
    report = request(inv, "offer", {**body, "by_agent": bool(agents_mark())})
    with reading(inv) as rt, rt.db.read() as conn:
        is_approver = may_approve(rt.config)
        filed = proposals.of_report(conn, report)
    if not filed:
        raise HegiError("nothing was filed: this was rejected before, or memory is turned off")
    if not is_approver:
        inv.say(f"Filed as report {report}. Nothing changes until the approver replies to it.")
        return filed
    answer(inv, report, "apply")
    with reading(inv) as rt, rt.db.read() as conn:
        return proposals.of_report(conn, report)


def submit(
    inv: Invocation, kind: str, body: dict[str, Any], also: Callable[[Job], bool] = lambda _: False
) -> Outcome:
    """Put a row in the inbox and wait for it, as the worker if no other runs.

    `also` names other jobs to wait for. Waiting ends early for a job that has failed.
    """
    with reading_own(inv):
        pass  # a wrong configuration or schema is told before anything is queued
    key = f"terminal:{secrets.token_hex(8)}"
    inbox = Inbox(inv.home.inbox)
    inbox.put(key, kind, body)
    inbox.close()
    with inv.progress("Working"):
        outcome = _wait(inv, key, also)
    if "error" in outcome.result:
        raise HegiError(outcome.result["error"])
    return outcome


def _wait(inv: Invocation, key: str, also: Callable[[Job], bool]) -> Outcome:
    lock, since = FileLock(inv.home.lock), time.monotonic()
    while not lock.acquire():
        with reading(inv) as rt:
            if outcome := _settled(rt, key, also):
                return outcome
        if heartbeat.read(inv.home)["running"]:
            since = time.monotonic()
        if time.monotonic() - since > _PATIENCE_SECONDS:
            raise HegiError(
                f"{inv.home.lock} is held, but no worker answers; the request stays queued"
            )
        time.sleep(_POLL_SECONDS)
    try:
        with open_worker(inv.home, inv.host) as app:
            while True:
                heartbeat.beat(inv.home, running=True)
                app.drain()
                if outcome := _settled(app.rt, key, also):
                    return outcome
                if time.monotonic() - since > _PATIENCE_SECONDS * 2:
                    raise HegiError("other work must finish first; the request stays queued")
                time.sleep(_POLL_SECONDS)
    finally:
        inv.home.heartbeat.unlink(missing_ok=True)
        lock.release()


def _settled(rt: Runtime, key: str, also: Callable[[Job], bool]) -> Outcome | None:
    with rt.db.read() as conn:
        result = requests.outcome(conn, key)
        jobs = queue.find(conn, request=key)
        others = [
            job for job in queue.find(conn, queue.UNFINISHED) if also(job) and job not in jobs
        ]
        local = select(deliveries.c.text).filter_by(request=key, channel="terminal")
        messages = list(conn.scalars(local.order_by(deliveries.c.id)))
    if result is None or any(map(_is_under_way, (*jobs, *others))):
        return None
    jobs.sort(key=lambda job: job.id != result.get("job"))
    return Outcome(result, [*jobs, *others], messages)


def _is_under_way(job: Job) -> bool:
    """The first retries come within seconds, and are worth waiting for."""
    return job.state == "running" or (job.state == "queued" and job.attempts < 2)
