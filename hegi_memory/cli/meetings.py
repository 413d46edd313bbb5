"""`hegi meetings`: the meetings so far, or the minutes of one."""

from rich.table import Table
from sqlalchemy import Connection

from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.errors import InputError
from hegi_memory.model.audience import Viewer, of_chat
from hegi_memory.model.proposals import Report
from hegi_memory.records import audiences, meetings, proposals
from hegi_memory.records.meetings import Meeting
from hegi_memory.report import archive
from hegi_memory.report.minutes import sections
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import printable


def show(inv: Invocation) -> int:
    with session.reading_own(inv) as rt, rt.db.read() as conn:
        viewer = viewer_of(inv, rt)
        if inv.args.id:
            _one(inv, rt, conn, inv.args.id.strip(), viewer)
        else:
            held = (m for m in meetings.find(conn) if viewer.may_see(of_chat(m.chat_id)))
            _all(inv, [_summary(rt, conn, meeting) for meeting in held])
    return 0


def _summary(rt: Runtime, conn: Connection, meeting: Meeting) -> dict[str, object]:
    report = proposals.get_report(conn, meeting.report_id or "")
    return {
        "id": meeting.id,
        "state": meeting.state,
        "reason": meeting.reason,
        "title": report.title if report else "",
        "meeting_type": (report.minutes or {}).get("meeting_type") if report else None,
        "started_at": rt.config.local_time(meeting.started_at).isoformat(timespec="seconds"),
        "ended_at": rt.config.local_time(meeting.ended_at).isoformat(timespec="seconds"),
        "messages": meeting.messages,
        "chat_id": meeting.chat_id,
        "thread_id": meeting.thread_id,
        "report": meeting.report_id,
        "revision": report.revision if report else 0,
    }


def _all(inv: Invocation, rows: list[dict[str, object]]) -> None:
    inv.emit(rows)
    if not rows:
        inv.say("No meeting yet. One is reported after `episode.quiet_minutes` of silence.")
    elif not inv.json:
        table = Table(box=None, pad_edge=False)
        for heading in ("ID", "Started", "Messages", "State", "Title, or why not"):
            table.add_column(heading, no_wrap=" " not in heading, overflow="fold")
        for row in rows:
            started = str(row["started_at"])[:16].replace("T", " ")
            cells = (
                row["id"],
                started,
                row["messages"],
                row["state"],
                row["reason"] or row["title"],
            )
            table.add_row(*(printable(str(cell)) for cell in cells))
        inv.console.print(table)


def _one(inv: Invocation, rt: Runtime, conn: Connection, wanted: str, viewer: Viewer) -> None:
    """A meeting's id gives its last revision, and a report's id that report."""
    report = proposals.get_report(conn, wanted) or proposals.latest_report(conn, wanted)
    meeting = meetings.get(conn, report.subject if report else wanted)
    if not viewer.may_see(of_chat(meeting.chat_id if meeting else "")):
        report = meeting = None
    summary = _summary(rt, conn, meeting) if meeting else {}
    if report and report.minutes:
        _minutes(inv, rt, conn, report, summary)
    elif meeting:
        inv.emit(summary)
        inv.say(f"{meeting.id} has no minutes: it is {meeting.state}. {meeting.reason}".strip())
    else:
        raise InputError(f"no meeting has the id {wanted}; see `hegi meetings`")


def _minutes(
    inv: Invocation, rt: Runtime, conn: Connection, report: Report, summary: dict[str, object]
) -> None:
    viewer = viewer_of(inv, rt)
    listed = [
        p for p in proposals.of_report(conn, report.id) if audiences.may_read(viewer, conn, p)
    ]
    files = [str(path) for path in archive.files(rt, report)]
    document = archive.document(report, listed)
    for entry, proposal in zip(document["proposals"], listed, strict=True):
        entry["state"] = proposal.state
    inv.emit({**summary, **document, "report": report.id, "archive": files})
    if inv.json:
        return
    cited = [
        "m{id}  {time}  {speaker} ({source} {message_id})  {link}".format(**c, time=c["at"][11:16])
        for c in document["cited_messages"]
    ]
    closing = {
        f"Proposals of {report.id}": [f"{p.number}. [{p.state}] {p.text}" for p in listed],
        "Cited messages": [line.rstrip() for line in cited],
        "Archived as": files,
    }
    blocks = ["\n".join([heading, *lines]) for heading, lines in closing.items() if lines]
    inv.say("\n\n".join([*sections(report, whole=True), *blocks]))
