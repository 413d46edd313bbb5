"""HEGI's reports, their delivery checkpoints and their action items."""

from collections import Counter
from dataclasses import replace

from sqlalchemy import Connection, insert, select

from hegi_memory.db.schema import actions as action_rows
from hegi_memory.db.schema import delivered, deliveries, reports
from hegi_memory.jobs import queue
from hegi_memory.language.detect import detect
from hegi_memory.model import audience, orders
from hegi_memory.model.approvals import Shown
from hegi_memory.model.memory import Change
from hegi_memory.model.minutes import Minutes
from hegi_memory.model.proposals import Candidate, Destination, Report
from hegi_memory.model.sources import Evidence
from hegi_memory.records import actions, destinations, filing, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.takeover import jobs, tables
from hegi_memory.takeover.tables import Episode, OldTables, report_id, seconds, was_sent, words
from hegi_memory.util import codec
from hegi_memory.util.codec import mapping
from hegi_memory.util.text import digest, one_line

_PARTS = 4


def file(rt: Runtime, conn: Connection, episode: Episode) -> Report:
    """HEGI offered one memory for a meeting. That becomes proposal 1."""
    if known := proposals.get_report(conn, report_id(episode.id)):
        return known
    minutes, chat = tables.minutes_of(episode, rt.config), rt.conversations.first.id
    offer = minutes.memory_evaluation
    report = Report(
        id=report_id(episode.id),
        kind="meeting",
        title=minutes.title,
        language=detect([minutes.title, offer.candidate_memory_summary], rt.config.language),
        destination=Destination("telegram", chat)
        if episode.sent
        else destinations.for_chat(rt.config, chat),
        created_at=episode.at,
        subject=episode.id,
        date=minutes.ended_at[:10],
        minutes=codec.dump(minutes),
    )
    columns = {name: getattr(report, name) for name in ("id", "kind", "subject", "revision")}
    conn.execute(insert(reports).values(**columns, body=codec.dump(report), created_at=episode.at))
    if minutes.meeting_type != "operational_incident" and offer.recommendation != "no_memory":
        propose(rt, conn, report)
    return report


def propose(rt: Runtime, conn: Connection, report: Report) -> None:
    offer = codec.load(Minutes, report.minutes).memory_evaluation
    if text := offer.candidate_memory_summary or offer.candidate_memory_title:
        change = Change(
            rt.forest,
            "add",
            text,
            title=offer.candidate_memory_title or one_line(text, 60),
            date=report.date,
            project=rt.conversations.first.project,
            audience=audience.of_chat(rt.conversations.first.id),
        )
        candidate = Candidate("decision", change, (Evidence("HEGI", report.subject, text),))
        filing.list_in_report(conn, report.id, 1, filing.add_proposal(conn, report, 1, candidate))


def record_sent(conn: Connection, episode: Episode, report: Report) -> int:
    """Their text is not on record, so a reply is known by the id of the message alone."""
    shows = {p.id: codec.dump(Shown(p.hash)) for p in proposals.of_report(conn, report.id)}
    chat, count = report.destination.chat_id, 0
    for part in episode.sent:
        message = str(part.get("platform_message_id") or "")
        key = f"legacy:{episode.id}:{part['part_index']}:{message}"
        if conn.scalar(select(deliveries.c.id).filter_by(key=key)):
            continue
        at = seconds(part.get("updated_at")) or episode.at
        row = {"key": key, "kind": "legacy", "report_id": report.id, "language": report.language}
        row |= {"channel": "telegram", "chat_id": chat, "state": "sent", "text": f"({key})"}
        times = {"created_at": at, "attempted_at": at}
        made = conn.execute(insert(deliveries).values(**row, **times, buttons=[], shows=shows))
        if message:
            place = {"bot_id": "", "chat_id": chat, "message_id": message}
            arrival = insert(delivered).values(**place, delivery_id=made.lastrowid)
            conn.execute(arrival.prefix_with("OR IGNORE"))
        count += 1
    return count


def finish(rt: Runtime, conn: Connection, episode: Episode, report: Report, first: int) -> bool:
    """Queue what HEGI had still to send. `first` is the number that it gave a first part."""
    unsent = {int(seconds(p["part_index"])) for p in episode.parts if not was_sent(p)}
    if not episode.is_finished:
        unsent |= set(range(first, first + _PARTS))
    unsent -= {int(seconds(part["part_index"])) for part in episode.sent}
    key = f"legacy:report:{episode.id}"
    is_on = report.destination == destinations.for_chat(rt.config, report.destination.chat_id)
    if not (unsent and episode.minutes and is_on):
        if job := queue.by_key(conn, key):  # HEGI sent the rest itself, after a rollback
            queue.move(conn, job.id, "queued", "discarded", rt.clock())
        return False
    parts = sorted({min(index - first + 1, _PARTS) for index in unsent})
    if episode.sent or episode.is_finished:
        return bool(jobs.enqueue_once(rt, conn, jobs.SendTheRest(report.id, tuple(parts)), key))
    return bool(jobs.enqueue_once(rt, conn, orders.SendReport(report.id, rt.engine), key))


def carry_actions(rt: Runtime, conn: Connection, old: OldTables) -> int:
    by_meeting = old.by_meeting("action_items", "updated_at")
    uses = Counter(str(row["action_id"]) for rows in by_meeting.values() for row in rows)
    known, count = set(conn.scalars(select(action_rows.c.action_id))), 0
    for meeting, rows in by_meeting.items():
        items = []
        for row in rows:
            given = {key: row[key] for key in ("action_id", "status") if row.get(key)}
            if not (fields := mapping(row["item_json"])):
                old.notes.append(f"action item {row['action_id']} was not recognised; kept as text")
                fields = {"title": words(row["item_json"]) or row["action_id"]}
            item = tables.action_item(fields | given, meeting)
            if uses[str(row["action_id"])] > 1:
                item = replace(item, action_id=f"{item.action_id}-{digest(meeting)[:4]}")
            items.append(item)
        at, chat = seconds(rows[-1].get("updated_at")), rt.conversations.first.id
        actions.record(conn, items, meeting_id=meeting, chat_id=chat, at=at)
        count += sum(item.action_id not in known for item in items)
    return count
