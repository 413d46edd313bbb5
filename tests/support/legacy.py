"""A home as HEGI leaves it. Its tables follow HEGI's manual; HEGI itself is never run."""

import itertools
import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

from support.hermes_db import GROUP, PROFESSOR, STUDENT, HermesDb
from support.world import Posted

TABLES = {
    "collector_cursor": "source_db PRIMARY KEY, timestamp, message_id, updated_at",
    "message_buffer": "source_db, message_id, chat_id, timestamp, payload_json, consumed",
    "processed_episodes": "meeting_id PRIMARY KEY, episode_hash, status, episode_json, "
    "minutes_json, last_error, created_at, updated_at",
    "report_delivery": "meeting_id, part_index, content_hash, platform_message_id, status, "
    "retry_count, last_error, updated_at",
    "approval_events": "id INTEGER PRIMARY KEY, meeting_id, command, user_id, "
    "platform_message_id, raw_text, approved_at",
    "approval_jobs": "id INTEGER PRIMARY KEY, meeting_id, platform_message_id, project, status, "
    "result_json, last_error, created_at, updated_at",
    "action_items": "action_id, meeting_id, fingerprint, item_json, status, updated_at",
    "dead_letter": "id INTEGER PRIMARY KEY, kind, meeting_id, payload_json, error, created_at",
}
LATER_COLUMNS = ("workflow_state", "draft_id", "memory_id", "memory_path", "idempotency_key")
PROOF = json.dumps({"commit": {"forest_result": {"ok": True, "path": "04 stm/a.md"}}})


class OldHegi:
    """Each call writes what HEGI would have, a day ago and later. `later` is HEGI 2.1's schema."""

    def __init__(self, home, *, later=True):
        self.home, self.source = home, home.hermes_state
        self.at = time.time() - 86400
        self._ids = itertools.count(9000)
        self._run(*(f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items()))
        if later:
            self._run(*(f"ALTER TABLE approval_jobs ADD {name}" for name in LATER_COLUMNS))
        HermesDb(self.source).close()

    def talk(self, decision, *, collected=True, consumed=False):
        """Four messages, an hour after the last. Returns them as HEGI buffered them."""
        with closing(HermesDb(self.source, at=self.at + 3600)) as db:
            first = db.ask(PROFESSOR, "What is left to settle for the paper?")
            db.answer("One point about the study is still open.")
            db.hear(STUDENT, "We compared the options last week.")
            db.hear(PROFESSOR, f"Decision: {decision}")
            self.at, db.conn.row_factory = db.at, sqlite3.Row
            names = "id AS message_id, session_id, role, content, timestamp, active, compacted"
            rows = db.conn.execute(f"SELECT {names} FROM messages WHERE id >= ?", (first,))
            place = {"source_agent": "analyst", "source_db": str(self.source), "chat_id": GROUP}
            said = [{**row, **place} for row in rows]
        for message in said if collected else ():
            key = {name: message[name] for name in ("source_db", "message_id", "timestamp")}
            payload = json.dumps(message)
            self.put(
                "message_buffer", **key, chat_id=GROUP, payload_json=payload, consumed=consumed
            )
            self.put("collector_cursor", **key)
        return said

    def meeting(self, name, decision, *, sent=4, status="reported", **changes):
        """Returns the parts that were sent. If they are fewer than four, the next one failed."""
        said = self.talk(decision, consumed=True)
        minutes = {
            "meeting_id": name,
            "title": f"Minutes of {name}",
            "meeting_type": "research_meeting",
            "agreements": [decision],
            "agent_positions": [{"agent": "analyst", "position": "One point is open."}],
            "memory_evaluation": {
                "recommendation": "create_stm_draft",
                "candidate_memory_title": name,
                "candidate_memory_summary": decision,
            },
        }
        about = {"meeting_id": name, "updated_at": self._now()}
        texts = {"episode_json": {"messages": said}, "minutes_json": minutes | changes}
        texts = {column: json.dumps(value) for column, value in texts.items()}
        self.put("processed_episodes", **about, status=status, **texts)
        parts = [Posted(next(self._ids), GROUP, "", f"Part {n} of {name}") for n in range(sent)]
        for index, part in enumerate(parts):
            sending = {"part_index": index, "platform_message_id": str(part.id), "status": "sent"}
            self.put("report_delivery", **about, **sending)
        if 0 < sent < 4:
            self.put("report_delivery", **about, part_index=sent, status="failed")
        return parts

    def approval(self, meeting, status, *, text="기억해", user=PROFESSOR[1], **job):
        """With no `status`, a command that HEGI made no job of."""
        about = {"meeting_id": meeting, "platform_message_id": str(next(self._ids))}
        who = {"user_id": user, "approved_at": self._now()}
        self.put("approval_events", **about, **who, command=text, raw_text=text)
        if status:
            self.put("approval_jobs", **about, project="lab", status=status, **job)

    def put(self, table, **row):
        marks = ", ".join("?" * len(row))
        query = f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({marks})"
        with closing(sqlite3.connect(self.home.state)) as conn, conn:
            conn.execute("PRAGMA synchronous = OFF")
            conn.execute(query, tuple(row.values()))

    def change(self, statement):
        self._run(statement)

    def tables(self):
        """Their definitions and their rows."""
        definition = "SELECT sql FROM sqlite_master WHERE tbl_name = '{}'"
        return {
            n: (self._run(definition.format(n)), self._run(f"SELECT * FROM {n}")) for n in TABLES
        }

    def _now(self):
        return datetime.fromtimestamp(self.at + 600, UTC).isoformat()

    def _run(self, *statements):
        with closing(sqlite3.connect(self.home.state)) as conn, conn:
            conn.execute("PRAGMA synchronous = OFF")
            return [row for statement in statements for row in conn.execute(statement)]
