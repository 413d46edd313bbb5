"""One turn of the worker by hand: for real, or as a rehearsal."""

from dataclasses import replace
from typing import Any

from sqlalchemy import func, select

from hegi_memory.app import open_runtime
from hegi_memory.cli import session, status
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.proposals import as_json
from hegi_memory.cli.viewer import is_in_a_chat, require_terminal
from hegi_memory.collect.duties import SERVICE
from hegi_memory.config import load_config
from hegi_memory.db.schema import deliveries, jobs
from hegi_memory.errors import InputError
from hegi_memory.model.proposals import Candidate, Proposal, Report
from hegi_memory.propose.meetings.analyse import rehearse as analyse
from hegi_memory.records import filing, findings, problems
from hegi_memory.report.pages import pages
from hegi_memory.runtime import Runtime
from hegi_memory.util.locks import FileLock


def send(inv: Invocation) -> int:
    with session.reading(inv) as rt, rt.db.read() as conn:
        if not rt.config.enabled:
            raise InputError(f"{inv.home.config} says `enabled: false`")
        last = conn.scalar(select(func.max(deliveries.c.id))) or 0
        dead = set(conn.scalars(select(jobs.c.id).filter_by(state="dead")))
    outcome = session.submit(inv, "job", {"kind": "poll", "payload": {}}, also=lambda job: True)
    with session.reading(inv) as rt, rt.db.read() as conn:
        new = conn.execute(select(deliveries).where(deliveries.c.id > last)).all()
        died = set(conn.scalars(select(jobs.c.id).filter_by(state="dead"))) - dead
    for row in new:
        if row.channel == "terminal" and row.kind != "alert" and not is_in_a_chat():
            inv.say(row.text + "\n")
    summary = status.gather(inv)
    failures = [*outcome.failures, *(f"job {job} gave up; see `hegi dead-letters`" for job in died)]
    for line in (*summary["problems"], *failures):
        inv.warn(f"hegi: {line}")
    reports = sorted({row.report_id for row in new if row.kind == "part"})
    sent = sum(row.channel != "terminal" and row.state == "sent" for row in new)
    inv.say(f"New reports: {len(reports)}. Messages sent: {sent}.")
    inv.emit({"ok": not failures, "reports": reports, **summary})
    return 1 if failures else 0


def rehearse(inv: Invocation) -> int:
    """Only the buffer may change: nothing is archived, sent, consumed, drafted or committed."""
    require_terminal("a rehearsal")
    with inv.progress("Reading the sources"):
        _collect(inv)
    shown: list[dict[str, Any]] = []
    with session.reading(inv) as rt:
        with inv.progress("Analysing"):
            due = analyse(rt)
        for report, candidates in due:
            found = [_examined(rt, report, n, c) for n, c in enumerate(candidates, 1)]
            with rt.db.read() as conn:
                for page in pages(rt, conn, report, found):
                    inv.say(page.text + "\n")
            shown += [as_json(rt.home, proposal) for proposal in found]
        with rt.db.read() as conn:
            troubles = list(problems.current(conn).values())
    for line in troubles:
        inv.warn(f"hegi: {line}")
    inv.say(
        f"A rehearsal: {len(due)} meeting(s) due, and nothing was sent. --send does it for real."
    )
    inv.emit({"ok": True, "meetings": len(due), "proposals": shown, "problems": troubles})
    return 0


def _collect(inv: Invocation) -> None:
    """A running worker keeps the buffer filled itself."""
    config, lock = load_config(inv.home), FileLock(inv.home.lock)
    if not lock.acquire():
        return
    try:
        rt = open_runtime(inv.home, inv.host, config=config)
        try:
            while any([duty.run(rt) for duty in SERVICE.duties]):  # noqa: C419 (each must run)
                pass
        finally:
            rt.close()
    finally:
        lock.release()


def _examined(rt: Runtime, report: Report, number: int, candidate: Candidate) -> Proposal:
    proposal = filing.rehearsed(rt, number, candidate, report.id)
    return replace(proposal, finding=findings.examine(rt, proposal.change, rt.engine))
