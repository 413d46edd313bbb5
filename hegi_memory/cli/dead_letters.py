"""`hegi dead-letters`."""

from typing import Any

from sqlalchemy import Connection

from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import InputError
from hegi_memory.jobs import queue
from hegi_memory.jobs.queue import Job
from hegi_memory.records import approvals, problems


def run(inv: Invocation) -> int:
    action, failures = inv.args.action, []
    letters = _letters(inv)
    if action:
        if inv.args.id not in [letter["id"] for letter in letters]:
            raise InputError(
                f"{action} needs the ID of a dead letter; `hegi dead-letters` lists them"
            )
        job = {"kind": "dead-letter", "payload": {"action": action, "id": inv.args.id}}
        outcome = session.submit(inv, "job", job)
        failures, letters = outcome.failures, _letters(inv)
        done = "Discarded." if action == "discard" else "It ran to its end."
        for line in (*outcome.messages, *(failures or [done])):
            inv.say(line)
    elif not inv.json:
        for letter in letters:
            doubt = " (in doubt)" if letter["in_doubt"] else ""
            inv.say(f"{letter['id']}  {letter['job']}, at {letter['step']}{doubt}")
            for line in filter(None, (letter["about"], letter["error"], letter["advice"])):
                inv.say(f"   {line}")
        if not letters:
            inv.say("No dead letters.")
    inv.emit(letters)
    return 1 if failures else 0


def _letters(inv: Invocation) -> list[dict[str, Any]]:
    with session.reading_own(inv) as rt, rt.db.read() as conn:
        return [
            {
                "id": job.id,
                "job": job.kind,
                "step": job.step,
                "error": job.error,
                "in_doubt": job.in_doubt,
                "about": _about(conn, job),
                "advice": problems.advice(job),
            }
            for job in queue.find(conn, ["dead"])
        ]


def _about(conn: Connection, job: Job) -> str:
    if job.kind != "commit":
        return str(job.payload.get("report") or job.payload.get("meeting") or "")
    approval, _ = approvals.get(conn, job.payload["approval"])
    change = approval.changes[-1]
    return f"{approval.proposal}: {change.op} in {change.store.name}"
