"""Commands that show and answer proposals: `proposals`, `reply` and `review`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hegi_memory.api.queries import as_json
from hegi_memory.api.requests import require_approver
from hegi_memory.approve.answers import NEAR_MISS
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import InputError
from hegi_memory.model import commands
from hegi_memory.model.proposals import OPEN_STATES, Destination, Proposal, Report
from hegi_memory.records import cards, proposals
from hegi_memory.report.pages import card
from hegi_memory.util.text import one_line


def list_proposals(inv: Invocation) -> None:
    with session.queries(inv, own=True) as ask:
        listed = ask.proposals(OPEN_STATES if inv.args.open else None)
        reports = list(filter(None, map(ask.report, dict.fromkeys(p.report for p in listed))))
    lines = _by_report(inv, reports, listed) if listed else ["No proposals."]
    inv.emit([as_json(inv.home, proposal) for proposal in listed], lines)


def _by_report(inv: Invocation, reports: list[Report], listed: list[Proposal]) -> Iterator[str]:
    for report in reports:
        yield f"{report.id}  {report.date}  {report.title}"
        for one in sorted((p for p in listed if p.report == report.id), key=lambda p: p.number):
            verdict = one.finding.verdict if one.finding else ""
            state = " · ".join(filter(None, (one.state, one.stop_reason or verdict, one.id)))
            yield cards.proposal(inv.home, one.number, one.candidate.changes, "en", [state])
        yield ""


_REWORD = "remember: your wording · "


def reply(inv: Invocation) -> int:
    report, words = inv.args.report.strip().lower(), " ".join(inv.args.words)
    with session.queries(inv, own=True) as ask:
        require_approver(ask.rt.config)
        if ask.report(report) is None:
            raise InputError(f"there is no report {inv.args.report}; `hegi proposals` lists them")
    command = commands.parse(words)
    if command is None:
        raise InputError(NEAR_MISS("en"))
    outcome = session.answer(inv, report, words)
    acted_on = session.client(inv).now(outcome.result["accepted"])
    ends = {"draft": "drafted", "reject": "rejected", "undo": "undone"}
    wanted = {ends.get(one.action, "committed") for one in command.each}
    ok = bool(acted_on) and all(p.state in wanted for p in acted_on)
    ok = ok and not (outcome.failures or outcome.result["declined"])
    ended = [as_json(inv.home, proposal) for proposal in acted_on]
    inv.emit({"ok": ok, "proposals": ended, "messages": outcome.messages})
    return 0 if ok else 1


def review(inv: Invocation) -> int:
    with session.queries(inv, own=True) as ask:
        require_approver(ask.rt.config)
        waiting = ask.proposals(OPEN_STATES)
    if not waiting:
        inv.say("Nothing waits for an answer.")
    ended = walk(inv, waiting)
    inv.emit([as_json(inv.home, proposal) for proposal in ended])
    return int(session.client(inv).has_failed(ended))


def walk(inv: Invocation, waiting: Sequence[Proposal]) -> list[Proposal]:
    """Show each proposal and ask what to do with it. Returns them as they end."""
    for place, proposal in enumerate(waiting, 1):
        _show(inv, proposal, f"{place} of {len(waiting)}")
        if not _ask(inv, proposal):
            break
    return session.client(inv).now([proposal.id for proposal in waiting])


def _show(inv: Invocation, proposal: Proposal, place: str) -> None:
    with session.client(inv).reading() as rt, rt.db.read() as conn:
        report = proposals.require_report(conn, proposal.report)
        proposal = proposals.as_last_shown(conn, proposals.require(conn, proposal.id))
        page = card(rt, conn, replace(report, destination=Destination()), proposal)
    inv.say(f"── {place} · {report.title} · {report.id}\n{page.text}")
    for line in cards.file_diffs(inv.home, proposal.candidate.changes):
        inv.say(f"   {line}")
    for item in proposal.candidate.evidence:
        if (quote := f"“{one_line(item.quote, 200)}”") not in page.text:
            inv.say(f"   {quote} — {item.speaker or item.source}")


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
        if command is None or command.then or command.numbers not in ((), (proposal.number,)):
            inv.say("That is not an answer to this proposal, and nothing was changed.")
            continue
        session.answer(inv, proposal.report, words, proposal.id)
        if session.client(inv).now([proposal.id])[0].state not in ("pending", "stopped"):
            return True
