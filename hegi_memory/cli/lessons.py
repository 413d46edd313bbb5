"""`hegi lessons`."""

from collections.abc import Sequence
from typing import Any

from hegi_memory.cli import review, session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.proposals import as_json
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.errors import HegiError, InputError
from hegi_memory.model.proposals import OPEN_STATES, Proposal
from hegi_memory.propose.lessons import digest, jobs, reading
from hegi_memory.records import audiences, cards, filing, proposals


def run(inv: Invocation) -> int:
    days, is_dry = 30 if inv.args.full else 1, inv.args.dry_run or not inv.args.execute
    with session.reading(inv) as rt:
        if not rt.config.memory.enabled:
            raise InputError(f"{inv.home.config} says `memory.enabled: false`")
        if not reading.sources(rt):
            raise HegiError(f"{inv.home.hermes_state} does not exist: there is no session to read")
        since, engine = rt.clock() - days * 86400, rt.engine
        may_approve = session.may_approve(rt.config)
    found, told = _rehearsed(inv, since) if is_dry else _filed(inv, since, engine)
    with session.reading(inv) as rt, rt.db.read() as conn:
        waiting, viewer = digest.filed(conn, OPEN_STATES), viewer_of(inv, rt)
        found = [p for p in found if audiences.may_read(viewer, conn, p)]
    period = "the last day" if days == 1 else f"the last {days} days"
    outcome = f"{len(found)} to propose" if found else "nothing new to propose"
    inv.say(f"Read {told['rows']:,} new rows from {period}, by the `{engine}` engine: {outcome}.")
    for line in told["remarks"]:
        inv.say(filing.safe(line))
    for line in told["troubles"]:
        inv.warn(f"hegi: {line}")
    if not is_dry and may_approve and inv.interactive:
        ended = {proposal.id: proposal for proposal in review.walk(inv, waiting)}
        found = [ended.get(proposal.id, proposal) for proposal in found]
    else:
        _describe(inv, () if inv.json else found)
        _advise(inv, found if is_dry else (), waiting, may_approve)
    inv.emit([{**as_json(inv.home, p), "topic": p.change.fields.get("topic", "")} for p in found])
    return int(bool(told["troubles"]) or (not is_dry and review.has_failed(inv, found)))


def _rehearsed(inv: Invocation, since: float) -> tuple[list[Proposal], dict[str, Any]]:
    with session.reading(inv) as rt, inv.progress("Reading sessions"):
        made, rows = jobs.rehearse(rt, since)
        found = [
            filing.rehearsed(rt, number, offer.candidate)
            for number, offer in enumerate(made.offers, 1)
        ]
    return found, {"rows": rows, "remarks": made.remarks, "troubles": made.troubles}


def _filed(inv: Invocation, since: float, engine: str) -> tuple[list[Proposal], dict[str, Any]]:
    told = session.request(inv, "lessons", {"since": since, "engine": engine})
    with session.reading(inv) as rt, rt.db.read() as conn:
        return [p for report in told["reports"] for p in proposals.of_report(conn, report)], told


def _describe(inv: Invocation, found: Sequence[Proposal]) -> None:
    report = ""
    for proposal in found:
        if proposal.report != report:
            report = proposal.report
            inv.say(f"\nReport {report}")
        candidate = proposal.candidate
        inv.say(
            "\n"
            + cards.proposal(inv.home, proposal.number, candidate.changes, "en", candidate.notes)
        )


def _advise(
    inv: Invocation, unfiled: Sequence[Proposal], waiting: Sequence[Proposal], may_approve: bool
) -> None:
    if unfiled:
        inv.say("\nNothing was filed. --execute files these for approval.")
    if waiting:
        how = "with `hegi review`" if may_approve else "from the approver"
        inv.say(f"\nWaiting for an answer, {how}: {len(waiting)}. Nothing changes until then.")
