"""The `report` job: search for each proposal, archive, and hand the parts over to be sent."""

from functools import partial

from sqlalchemy import Connection, select

from hegi_memory.db.schema import proposals as table
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Workflow
from hegi_memory.model import orders
from hegi_memory.model.proposals import OPEN_STATES, Finding, Proposal, Report
from hegi_memory.records import cues, findings, notices, proposals
from hegi_memory.report import archive, nas
from hegi_memory.report.pages import pages
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec


def _report(rt: Runtime, run: Run[orders.SendReport]) -> dict[str, object]:
    with rt.db.read() as conn:
        report = proposals.require_report(conn, run.order.report)
        listed = proposals.of_report(conn, report.id)
    run.step("cues", lambda: cues.for_report(rt, run.order.engine, listed))
    # Someone who asks for what is kept is told so every time.
    is_asked = report.kind == "command" and run.job.request is not None
    for proposal in listed:
        if proposal.candidate.gated:
            search = partial(_search, rt, proposal, run.order.engine)
            run.step(
                f"search-{proposal.number}", search, partial(_keep_finding, proposal, is_asked)
            )
    paths = run.step("archive", lambda: _archive(rt, report))
    run.transaction("post", lambda conn: _post(rt, conn, report, run.job.request))
    return {"report": report.id, "archive": paths}


def _search(rt: Runtime, proposal: Proposal, engine: str) -> object:
    return codec.dump(findings.examine(rt, proposal.change, engine, proposal.report))


def _keep_finding(proposal: Proposal, is_asked: bool, conn: Connection, result: object) -> None:
    finding = codec.load(Finding, result)
    is_repeat = finding.verdict == "duplicate" and proposal.change.op != "adopt" and not is_asked
    if is_repeat and proposal.state == "pending" and _was_told(conn, proposal, finding):
        proposals.move(conn, proposal.id, "withdraw", "repeat")
    proposals.set_finding(conn, proposal.id, finding)


def _was_told(conn: Connection, proposal: Proposal, finding: Finding) -> bool:
    """Whether an earlier report already showed a repeat of the same memory."""
    earlier = select(table.c.id).where(
        table.c.report_id != proposal.report,
        table.c.state != "superseded",
        table.c.finding["verdict"].as_string() == "duplicate",
        table.c.finding[("neighbours", 0, "id")].as_string() == finding.neighbours[0].id,
    )
    return conn.scalar(earlier.where(table.c.id != proposal.id).limit(1)) is not None


def _archive(rt: Runtime, report: Report) -> list[str]:
    with rt.db.read() as conn:
        listed = proposals.of_report(conn, report.id)
    return archive.write(rt, report, listed)


def _post(rt: Runtime, conn: Connection, report: Report, request: str | None) -> None:
    listed = proposals.of_report(conn, report.id)
    shown = [proposal for proposal in listed if proposal.state in OPEN_STATES]
    if shown or report.minutes or (report.intro and not listed):
        parts = pages(rt, conn, report, shown, asked=request is not None)
        about = {"report_id": report.id}
        notices.post(rt, conn, parts, "part", report.destination, report.language, request, about)
        for proposal in () if parts else shown:
            proposals.hand_back(conn, proposal)
    if report.minutes:
        nas.request(rt, conn, request)


WORKFLOW = Workflow(orders.SendReport, _report)
