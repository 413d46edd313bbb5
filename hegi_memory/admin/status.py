"""What is waiting, and what is wrong."""

from typing import Any

from sqlalchemy import Connection, Table, func, select

from hegi_memory.db.schema import deliveries, jobs, meetings, messages, proposals
from hegi_memory.jobs import queue
from hegi_memory.records import problems

_SKIPPED_SHOWN = 10


def summarise(conn: Connection) -> dict[str, Any]:
    by_state = {
        "meetings": _by_state(conn, meetings),
        "proposals": _by_state(conn, proposals),
        "jobs": _by_state(conn, jobs),
        "notifications": _by_state(conn, deliveries),
    }
    skipped = select(meetings.c.id, meetings.c.ended_at, meetings.c.reason).filter_by(
        state="skipped"
    )
    latest = skipped.order_by(meetings.c.ended_at.desc()).limit(_SKIPPED_SHOWN)
    return {
        "messages": conn.scalar(select(func.count()).select_from(messages)),
        **by_state,
        "dead_letters": by_state["jobs"].get("dead", 0),
        "problems": list(problems.current(conn).values()),
        "delayed": [
            {
                "id": job.id,
                "job": job.kind,
                "state": job.state,
                "step": job.step,
                "error": job.error,
            }
            for job in queue.find(conn, ["queued", "waiting"])
            if job.error
        ],
        "skipped": [row._asdict() for row in conn.execute(latest)],
    }


def _by_state(conn: Connection, table: Table) -> dict[str, int]:
    rows = conn.execute(select(table.c.state, func.count()).group_by(table.c.state))
    return {row[0]: row[1] for row in rows}
