"""Builds `state.db` files with rows as a Hermes gateway writes them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

SAMPLES = Path(__file__).parent.parent / "samples"
GROUP = "-1001000000001"
PROFESSOR = ("Seo Yuna", "700000001")
STUDENT = ("Minjun", "700000002")


def schema(version="0.19.0"):
    """The two tables and their indexes, from a database that a real gateway wrote.

    `newer` adds the columns that Hermes has gained since its last release on PyPI.
    """
    if version == "newer":
        added = ("display_kind", "message_uid", "absorbed_message_uids", "_compressed_summary")
        return ";".join([schema(), *(f"ALTER TABLE messages ADD {name}" for name in added)])
    uri = (SAMPLES / f"hermes-{version}" / "analyst.db").as_uri() + "?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as sample:
        rows = sample.execute(
            "SELECT sql FROM sqlite_master WHERE tbl_name IN ('sessions', 'messages') "
            "AND type IN ('table', 'index') AND sql IS NOT NULL ORDER BY type DESC"
        )
        return ";".join(sql for (sql,) in rows)


class HermesDb:
    """Each row is committed at once. Without `at`, it comes five seconds after the last."""

    def __init__(self, path, *, at=1_800_000_000.0, version="0.19.0", wal=True):
        self.path = Path(path)
        self.at = at
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.conn = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        self.conn.execute("PRAGMA synchronous = OFF")
        if wal:
            self.conn.execute("PRAGMA journal_mode = WAL")
        if not self.conn.execute("SELECT 1 FROM sqlite_master").fetchone():
            self.conn.executescript(schema(version))

    def session(self, session_id, source="cli", **columns):
        self._insert("sessions", id=session_id, source=source, **{"started_at": self.at, **columns})
        return session_id

    def group(self, chat=GROUP, *, thread=None, user=None, profile="main", name="Bloom Lab"):
        """The session that a group shares, or with `user` that person's own in the group."""
        return self._telegram("group", chat, thread, user, profile, name)

    def private(self, user=PROFESSOR, *, profile="main"):
        return self._telegram("dm", user[1], None, user, profile, user[0])

    def row(self, session, role, content, at=None, **columns):
        self.at = self.at + 5 if at is None else at
        values = {"session_id": session, "role": role, "content": content, "timestamp": self.at}
        return self._insert("messages", **values, **columns)

    def hear(self, who, text, at=None, *, session=None, message_id=None):
        """A group message that the agent overheard."""
        columns = {"observed": 1, "platform_message_id": message_id}
        return self.row(session or self.group(), "user", _labelled(who, text), at, **columns)

    def ask(self, who, text, at=None, *, session=None, reply_to=None):
        """A group message that started a turn."""
        quote = f'[Replying to: "{reply_to[:500]}"]\n\n' if reply_to else ""
        return self.row(session or self.group(), "user", quote + _labelled(who, text), at)

    def answer(self, text, at=None, *, session=None):
        return self.row(session or self.group(), "assistant", text, at, finish_reason="stop")

    def tool(self, session, name, arguments, result, at=None):
        """A call and its result."""
        call_id = f"call_{self.conn.total_changes}"
        function = {"name": name, "arguments": json.dumps(arguments)}
        calls = json.dumps([{"id": call_id, "type": "function", "function": function}])
        self.row(session, "assistant", "", at, tool_calls=calls, finish_reason="tool_calls")
        content = result if isinstance(result, str) else json.dumps(result)
        return self.row(session, "tool", content, tool_call_id=call_id, tool_name=name)

    def undo(self, row_id):
        """`/undo`, back to and including this row."""
        self.conn.execute(
            "UPDATE messages SET active = 0 WHERE id >= ?1 "
            "AND session_id = (SELECT session_id FROM messages WHERE id = ?1)",
            (row_id,),
        )

    def close(self):
        self.conn.close()

    def _telegram(self, kind, chat, thread, user, profile, name):
        parts = (
            "agent",
            profile,
            "telegram",
            kind,
            chat,
            thread,
            kind != "dm" and user and user[1],
        )
        key = ":".join(str(part) for part in parts if part)
        user_name, user_id = user or (None, None)
        place = {"chat_id": chat, "chat_type": kind, "thread_id": thread, "user_id": user_id}
        origin = json.dumps({**place, "chat_name": name, "user_name": user_name})
        return self.session(
            key, "telegram", session_key=key, display_name=name, origin_json=origin, **place
        )

    def _insert(self, table, **values):
        conflict = "OR IGNORE" if table == "sessions" else ""
        marks = ", ".join("?" * len(values))
        query = f"INSERT {conflict} INTO {table} ({', '.join(values)}) VALUES ({marks})"
        return self.conn.execute(query, tuple(values.values())).lastrowid


def _labelled(who, text):
    return f"[{who[0]}|{who[1]}]\n{text}"
