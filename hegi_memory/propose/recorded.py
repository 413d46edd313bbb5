"""The `transcript` job: a meeting that was held by voice joins those of its conversation."""

from dataclasses import asdict
from datetime import date, datetime
from pathlib import Path

from sqlalchemy import Connection, delete, insert

from hegi_memory.db import schema
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Workflow
from hegi_memory.language import transcripts
from hegi_memory.language.secrets import redact
from hegi_memory.model import orders
from hegi_memory.records import meetings
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import clean, digest, one_line


def _transcript(rt: Runtime, run: Run[orders.ReadTranscript]) -> object:
    return run.transaction("take", lambda conn: take(rt, conn, run.order, run.job.request))


def take(rt: Runtime, conn: Connection, order: orders.ReadTranscript, request: str | None) -> str:
    """The meeting's id. The same words given again are the same meeting, which a day revises."""
    path = Path(order.path)
    turns = transcripts.read(path)
    seed = digest(repr((order.chat_id, [turn[1:] for turn in turns])))[:10]
    name, start = meetings.RECORDED + seed, _start(rt, order, path)
    first, last, now = start + turns[0].seconds, start + turns[-1].seconds, rt.clock()
    known = meetings.get(conn, name)
    is_moved = known and known.state == "reported" and order.day and known.started_at != first
    if known and known.state != "skipped" and not is_moved:
        return name
    said = {"source": _shown(path.name), "chat_id": order.chat_id, "role": "person"}
    rows = [
        {"at": start + seconds, "speaker": _shown(speaker), "text": redact(clean(text))}
        | {**said, "source_id": f"{seed}-{number}", "meeting_id": name}
        for number, (seconds, speaker, text) in enumerate(turns, 1)
    ]
    revision = known.revision + 1 if known else 1
    meeting = meetings.Meeting(
        name, order.chat_id, "", "analyzing", "", first, last, len(rows), revision, True, None, now
    )
    conn.execute(insert(schema.meetings).prefix_with("OR REPLACE").values(asdict(meeting)))
    conn.execute(delete(schema.messages).filter_by(meeting_id=name))
    conn.execute(insert(schema.messages), rows)
    queue.enqueue(conn, orders.ReadMeeting(name, rt.engine, rt.forest.name), now, request)
    return name


def _start(rt: Runtime, order: orders.ReadTranscript, path: Path) -> float:
    """A transcript has no time of day. At noon, "tomorrow" means the same all through it."""
    local_time = rt.conversations.at(order.chat_id).local_time
    saved = local_time(min(path.stat().st_mtime, rt.clock()))
    day = date.fromisoformat(order.day) if order.day else transcripts.day_in(path) or saved
    return datetime(day.year, day.month, day.day, 12, tzinfo=saved.tzinfo).timestamp()


def _shown(name: str) -> str:
    return one_line(redact(clean(name)), 100) or "someone"


WORKFLOW = Workflow(orders.ReadTranscript, _transcript)
