"""`hegi reply` and `hegi review`: answering from the terminal."""

from collections.abc import Sequence
from dataclasses import replace

from hegi_memory.approve.answers import NEAR_MISS
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.proposals import as_json
from hegi_memory.errors import InputError
from hegi_memory.model import commands
from hegi_memory.model.proposals import OPEN_STATES, Destination, Proposal
from hegi_memory.records import approvals, cards, proposals
from hegi_memory.report.pages import card
from hegi_memory.util.text import one_line

_REWORD = "remember: your wording · draft · "


def reply(inv: Invocation) -> int:
    report, words = inv.args.report.strip().lower(), " ".join(inv.args.words)
    with session.reading_own(inv) as rt, rt.db.read() as conn:
        session.require_approver(rt.config)
        if proposals.get_report(conn, report) is None:
            raise InputError(f"there is no report {inv.args.report}; `hegi proposals` lists them")
    command = commands.parse(words)
    if command is None:
        raise InputError(NEAR_MISS("en"))
    outcome = session.answer(inv, report, words)
    acted_on = _now(inv, outcome.result["accepted"])
    wanted = {"draft": "drafted", "reject": "rejected", "undo": "undone"}.get(
        command.action, "committed"
    )
    ok = bool(acted_on) and all(p.state == wanted for p in acted_on)
    ok = ok and not (outcome.failures or outcome.result["declined"])
    inv.emit(
        {
            "ok": ok,
            "proposals": [as_json(inv.home, p) for p in acted_on],
            "messages": outcome.messages,
        }
    )
    return 0 if ok else 1


def review(inv: Invocation) -> int:
    with session.reading_own(inv) as rt, rt.db.read() as conn:
        session.require_approver(rt.config)
        waiting = proposals.find(conn, OPEN_STATES)
    if not waiting:
        inv.say("Nothing waits for an answer.")
    ended = walk(inv, waiting)
    inv.emit([as_json(inv.home, proposal) for proposal in ended])
    return int(has_failed(inv, ended))


def has_failed(inv: Invocation, answered: Sequence[Proposal]) -> bool:
    """Whether a commit of one of these is unfinished."""
    with session.reading(inv) as rt, rt.db.read() as conn:
        jobs = [approvals.latest_job(conn, proposal.id) for proposal in answered]
    return any(job and job.state not in ("done", "discarded") for job in jobs)


def walk(inv: Invocation, waiting: Sequence[Proposal]) -> list[Proposal]:
    """Show each proposal and ask what to do with it. Returns them as they end."""
    for place, proposal in enumerate(waiting, 1):
        _show(inv, proposal, f"{place} of {len(waiting)}")
        if not _ask(inv, proposal):
            break
    return _now(inv, [proposal.id for proposal in waiting])


def _show(inv: Invocation, proposal: Proposal, place: str) -> None:
    with session.reading(inv) as rt, rt.db.read() as conn:
        report = proposals.require_report(conn, proposal.report)
        proposal = proposals.as_last_shown(conn, proposals.require(conn, proposal.id))
        page = card(rt, conn, replace(report, destination=Destination()), proposal)
    inv.say(f"── {place} · {report.title} · {report.id}\n{page.text}")
    for line in cards.file_diffs(inv.home, proposal.candidate.changes):
        inv.say(f"   {line}")
    for item in proposal.candidate.evidence:
        inv.say(f"   “{one_line(item.quote, 200)}” — {item.speaker or item.source}")


def _ask(inv: Invocation, proposal: Proposal) -> bool:
    """Ask until it is settled or skipped. False means that the person wants to stop."""
    verb, does, _ = cards.effect(proposal.candidate.changes)
    more = _REWORD if verb == "remember" and proposal.change.op != "adopt" else ""
    while True:
        words = inv.ask(f"{verb} ({does('en', it='it')}) · {more}reject · Enter to skip · quit\n> ")
        if words is None or words.lower() in ("q", "quit"):
            return False
        if words.lower() in ("", "s", "skip"):
            return True
        command = commands.parse(words)
        if command is None or command.numbers not in ((), (proposal.number,)):
            inv.say("That is not an answer to this proposal, and nothing was changed.")
            continue
        session.answer(inv, proposal.report, words, proposal.id)
        if _now(inv, [proposal.id])[0].state not in ("pending", "stopped"):
            return True


def _now(inv: Invocation, ids: Sequence[str]) -> list[Proposal]:
    with session.reading(inv) as rt, rt.db.read() as conn:
        return [proposals.as_last_shown(conn, proposals.require(conn, name)) for name in ids]
