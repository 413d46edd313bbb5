"""Copies what HEGI's tables say into today's. They are only read, so HEGI can run on them again."""

from collections import Counter

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.db.database import Database
from hegi_memory.jobs.service import Service
from hegi_memory.runtime import Runtime
from hegi_memory.takeover import jobs, reports
from hegi_memory.takeover.decisions import Decisions, orders
from hegi_memory.takeover.tables import OldTables, episodes, report_id, seconds, was_sent
from hegi_memory.takeover.talk import Talk

_MARK = "legacy:carried"


def carry_over(rt: Runtime, conn: Connection) -> tuple[Counter[str], list[str]]:
    """What was new, and what was not recognised. After a rollback it takes what HEGI added."""
    old, carried = OldTables(conn), Counter[str]()
    fingerprint, notes = old.fingerprint(), old.notes
    if fingerprint == marks.get(conn, _MARK, ""):
        return carried, notes
    marks.put(conn, _MARK, fingerprint)

    rt.follow(conn, {})  # no other connection sees the tables yet
    known = episodes(old)
    Talk(rt, conn, carried, notes).carry(old, known)
    analysed = [episode for episode in known if episode.was_analysed]
    filed = {episode.id: reports.file(rt, conn, episode) for episode in analysed}
    events, begun = old.by_meeting("approval_events", "id"), old.by_meeting("approval_jobs", "id")
    for meeting in sorted({*events, *begun}):
        given = orders(events[meeting], begun[meeting])
        Decisions(rt, conn, carried, notes).carry(meeting, filed.get(meeting), given)
    indexes = [seconds(part["part_index"]) for episode in known for part in episode.parts]
    first = int(bool(indexes) and min(indexes) > 0)
    for episode in analysed:
        report = filed[episode.id]
        carried["delivered parts"] += reports.record_sent(conn, episode, report)
        carried["reports to finish sending"] += reports.finish(rt, conn, episode, report, first)
    carried["action items"] += reports.carry_actions(rt, conn, old)
    for row in old.rows("dead_letter"):
        carried["dead letters"] += jobs.dead_letter(rt, conn, row)
    return +carried, notes


def catch_up(rt: Runtime) -> None:
    """For a worker that starts on a current schema: HEGI may have had the home in between."""
    with rt.db.write() as conn:
        carried, notes = carry_over(rt, conn)
    if carried:
        rt.log.info("carried over from HEGI", carried=dict(carried), notes=notes)


def unmigrated(db: Database) -> dict[str, str]:
    """The ids of HEGI's messages, each with the report that the migration will make of it."""
    with db.read() as conn:
        return {
            str(part["platform_message_id"]): report_id(str(part["meeting_id"]))
            for part in OldTables(conn).rows("report_delivery")
            if was_sent(part) and part.get("platform_message_id")
        }


SERVICE = Service[Runtime](jobs.WORKFLOWS)
