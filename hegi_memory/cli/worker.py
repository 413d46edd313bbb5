"""Commands that run the worker by hand, and look after its state."""

import sys
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import func, select

from hegi_memory.api.queries import as_json
from hegi_memory.api.requests import may_approve
from hegi_memory.cli import session, status
from hegi_memory.cli.invocation import Invocation
from hegi_memory.config import load_config
from hegi_memory.db.schema import deliveries, jobs
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes.host import agents_mark
from hegi_memory.memory.audit import examine
from hegi_memory.memory.restore import rebuild
from hegi_memory.model import orders
from hegi_memory.model.proposals import Candidate, Proposal, Report
from hegi_memory.propose.minutes import rehearse as analyse
from hegi_memory.records import filing, findings, problems
from hegi_memory.report.pages import pages
from hegi_memory.runtime import Runtime
from hegi_memory.util import addresses
from hegi_memory.util.locks import FileLock


def send(inv: Invocation) -> int:
    with session.client(inv).reading() as rt, rt.db.read() as conn:
        if not rt.config.enabled:
            raise InputError(f"{inv.home.config} says `enabled: false`")
        last = conn.scalar(select(func.max(deliveries.c.id))) or 0
        dead = set(conn.scalars(select(jobs.c.id).filter_by(state="dead")))
    outcome = session.run(inv, orders.Poll())
    with session.client(inv).reading() as rt, rt.db.read() as conn:
        new = conn.execute(select(deliveries).where(deliveries.c.id > last)).all()
        died = set(conn.scalars(select(jobs.c.id).filter_by(state="dead"))) - dead
    for row in new:
        if row.channel == "terminal" and row.kind != "alert" and not session.is_in_a_chat():
            session.show(inv, row.text)
    summary = status.gather(inv)
    failures = [*outcome.failures, *(f"job {job} gave up; see `hegi dead-letters`" for job in died)]
    inv.complain([*summary["problems"], *failures])
    reports = sorted({row.report_id for row in new if row.kind == "part"})
    sent = sum(row.channel != "terminal" and row.state == "sent" for row in new)
    inv.say(f"New reports: {len(reports)}. Messages sent: {sent}.")
    inv.emit({"ok": not failures, "reports": reports, **summary})
    return 1 if failures else 0


def rehearse(inv: Invocation) -> int:
    """Only the buffer may change: nothing is archived, sent, consumed, drafted or committed."""
    session.require_terminal("a rehearsal")
    with inv.progress("Reading the sources"):
        session.client(inv).collect()
    shown: list[dict[str, Any]] = []
    with session.client(inv).reading() as rt:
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
    inv.complain(troubles)
    inv.say(
        f"A rehearsal: {len(due)} meeting(s) due, and nothing was sent. --send does it for real."
    )
    inv.emit({"ok": True, "meetings": len(due), "proposals": shown, "problems": troubles})
    return 0


def _examined(rt: Runtime, report: Report, number: int, candidate: Candidate) -> Proposal:
    proposal = filing.rehearsed(rt, number, candidate, report.id)
    return replace(proposal, finding=findings.examine(rt, proposal.change, rt.engine))


def dead_letters(inv: Invocation) -> int:
    action, letters = inv.args.action, _letters(inv)
    if not action:
        inv.emit(letters, map(_letter, letters) if letters else ["No dead letters."])
        return 0
    chosen = [letter["id"] for letter in letters if letter["id"] == inv.args.id]
    if inv.args.all and action == "retry":
        chosen = [letter["id"] for letter in letters if not letter["in_doubt"]]
    elif not chosen:
        raise InputError(f"{action} needs the ID of a dead letter; `hegi dead-letters` lists them")
    outcomes = [session.run(inv, orders.SettleDeadLetter(action, number)) for number in chosen]
    failures = [line for one in outcomes for line in one.failures]
    done = "Discarded." if action == "discard" else "It ran to its end."
    done = f"Retried, and finished: {len(chosen)}." if inv.args.all and action == "retry" else done
    for line in (*(said for one in outcomes for said in one.messages), *(failures or [done])):
        inv.say(line)
    inv.emit(_letters(inv))
    return 1 if failures else 0


def _letter(letter: dict[str, Any]) -> str:
    head = "{id}  {job}, at {step}".format_map(letter) + " (in doubt)" * letter["in_doubt"]
    return "\n   ".join(filter(None, (head, letter["about"], letter["error"], letter["advice"])))


def _letters(inv: Invocation) -> list[dict[str, Any]]:
    with session.queries(inv, own=True) as ask:
        return ask.dead_letters()


_SHOWN = 50


def audit(inv: Invocation) -> int:
    with session.client(inv).reading(own=True) as rt, inv.progress("Checking"):
        found = examine(rt)
    problems = [*found.faults, *found.outside]
    if session.is_in_a_chat():  # a file's name can tell what is in it
        problems = ["run `hegi audit` at a terminal to see it" for _ in problems[:1]]
    inv.emit({"ok": not problems, "memories": found.memories, "problems": problems})
    for line in problems[:_SHOWN]:
        inv.say(f"✗ {line}")
    if len(problems) > _SHOWN:
        inv.say(f"…and {len(problems) - _SHOWN:,} more; --json lists them all.")
    verdict = f"Problems: {len(problems):,}." if problems else "All is as it was approved."
    inv.say(f"Memories: {found.memories:,}. Ledger entries: {found.entries:,}. {verdict}")
    if found.outside:
        try:
            session.request(inv, orders.Adopt())
            inv.say("Outside changes are not recalled until accepted: see `hegi proposals --open`.")
        except HegiError as error:
            inv.warn(f"hegi: the outside changes could not be offered for approval: {error}")
    return 1 if problems else 0


def backup(inv: Invocation) -> None:
    path = str(addresses.path(inv.home, session.request(inv, orders.BackUp())))
    inv.say(f"Backed up to {path}")
    inv.emit({"ok": True, "path": path})


def restore(inv: Invocation) -> None:
    session.require_terminal("a restore")
    config, apply, lock = load_config(inv.home), inv.args.apply, FileLock(inv.home.lock)
    if apply and not may_approve(config):
        _confirm(inv)
    if apply and not lock.acquire():
        raise HegiError("a worker is running on this home; stop the gateway first")
    try:
        with inv.progress("Restoring" if apply else "Rehearsing the restore"):
            result = rebuild.restore(inv.home, config, inv.args.backup, apply=apply)
    finally:
        lock.release()
    inv.emit({"ok": True, "applied": apply, **asdict(result)})
    source = result.backup or "the backups of single commits"
    inv.say(f"{'Restored' if apply else 'Would restore'} {source}.")
    inv.say(f"Memories: {result.memories:,}. Later commits included: {result.replayed:,}.")
    for label, lines in (
        ("Passed over, since it is damaged", result.damaged),
        ("Lost", result.lost),
        ("Overwritten", result.overwritten),
        ("Stays removed", result.removals_kept),
        ("In doubt (see `hegi dead-letters`)", result.in_doubt),
        ("Superseded, since it may have been answered", result.superseded),
    ):
        for line in lines:
            inv.say(f"{label}: {line}")
    unchanged = "Nothing was changed; --apply does it."
    inv.say(f"The state before it is in {result.saved}" if apply else unchanged)


def _confirm(inv: Invocation) -> None:
    if agents_mark() or not (inv.interactive and sys.stdout.isatty()):
        raise HegiError(
            "a restore changes memory, so it must be confirmed by a person, at a terminal"
        )
    typed = inv.ask("This puts memory back as the backups have it. Type `restore` to go on: ")
    if typed != "restore":
        raise HegiError("not confirmed, so nothing was changed")
