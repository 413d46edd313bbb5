"""`hegi proposals`."""

from typing import Any

from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.session import reading_own
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.home import Home
from hegi_memory.model.proposals import OPEN_STATES, Proposal
from hegi_memory.records import audiences, cards, proposals
from hegi_memory.util import addresses, codec


def as_json(home: Home, proposal: Proposal) -> dict[str, Any]:
    change, finding = proposal.change, proposal.finding
    return {
        "id": proposal.id,
        "report": proposal.report,
        "number": proposal.number,
        "kind": proposal.candidate.kind,
        "store": change.store.name,
        "profile": change.store.profile and str(addresses.path(home, change.store.profile)),
        "operation": change.op,
        "state": proposal.state,
        "verdict": finding and finding.verdict,
        "matches": [memory.id for memory in finding.neighbours] if finding else [],
        "reason": proposal.stop_reason,
        "text": proposal.text,
        "date": change.date,
        "notes": list(proposal.candidate.notes),
        "evidence": codec.dump(proposal.candidate.evidence),
    }


def show(inv: Invocation) -> int:
    with reading_own(inv) as rt, rt.db.read() as conn:
        found = proposals.find(conn, OPEN_STATES if inv.args.open else None)
        viewer, shown = viewer_of(inv, rt), (proposals.as_last_shown(conn, p) for p in found)
        listed = [proposal for proposal in shown if audiences.may_read(viewer, conn, proposal)]
        reports = {p.report: proposals.require_report(conn, p.report) for p in listed}
    inv.emit([as_json(inv.home, proposal) for proposal in listed])
    if inv.json:
        return 0
    for report in reports.values():
        inv.say(f"{report.id}  {report.date}  {report.title}")
        for proposal in sorted(
            (p for p in listed if p.report == report.id), key=lambda p: p.number
        ):
            verdict = proposal.finding.verdict if proposal.finding else ""
            state = " · ".join(
                filter(None, (proposal.state, proposal.stop_reason or verdict, proposal.id))
            )
            inv.say(
                cards.proposal(inv.home, proposal.number, proposal.candidate.changes, "en", [state])
            )
        inv.say()
    if not listed:
        inv.say("No proposals.")
    return 0
