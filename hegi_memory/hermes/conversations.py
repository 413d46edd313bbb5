"""Opens a Hermes `state.db` to read it. Standard library only.

The file is never touched except through SQLite: closing any other descriptor of it would drop
the locks of a gateway in this process.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hegi_memory.errors import InputError, cause_of
from hegi_memory.hermes import profiles
from hegi_memory.home import Home
from hegi_memory.model.audience import Place
from hegi_memory.model.sources import Group
from hegi_memory.util.sqlite import read_only

YEAR_9999 = 253e9
_REQUIRED = {
    "sessions": {"id", "source"},
    "messages": {"id", "session_id", "role", "content", "timestamp"},
}
_OPTIONAL = (
    *("chat_id", "chat_type", "display_name", "thread_id", "user_id"),
    *("session_key", "origin_json", "parent_session_id"),
)
_LOCKED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
_FAULTS = {
    **dict.fromkeys(_LOCKED, "the database is locked by another process"),
    sqlite3.SQLITE_NOTADB: "not a SQLite database, or corrupt from its first bytes",
    sqlite3.SQLITE_CORRUPT: "the database is corrupt; restore it, or try `hermes sessions repair`",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its permissions",
}
# A copy keeps its original's time, and a joined row that of its first part.
_HOLDS_ITS_TEXT = (
    "later.timestamp = messages.timestamp AND instr(later.content, messages.content) "
    "OR later.timestamp < messages.timestamp "
    "AND instr(later.content || char(10, 10), char(10, 10) || messages.content || char(10, 10))"
)
_HOLDS_ITS_UID = (
    "later.message_uid = messages.message_uid "
    "OR instr(later.absorbed_message_uids, messages.message_uid)"
)


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    source: str
    """`telegram`, `cli`, `cron` and so on."""
    chat_id: str = ""
    chat_name: str = ""
    thread_id: str = ""
    user_id: str = ""
    user_name: str = ""
    shared: bool = True
    """Whether several people may speak in it, so that each row names its own speaker."""
    profile: str = ""
    """Set when one gateway serves several profiles, except for its own."""
    parent: str = ""
    address: str = ""
    """The chat's id as its platform has it. `chat_id` and `user_id` are as records name them."""

    @property
    def place(self) -> Place:
        place = Place.stored(self.chat_id, self.thread_id, (self.user_id,))
        return place if self.chat_id else Place(self.source)

    @property
    def is_group(self) -> bool:
        return bool(self.chat_id) and self.place.is_group


class StateDb:
    """One consistent view of the database."""

    def __init__(self, conn: sqlite3.Connection, path: Path) -> None:
        self.conn = conn
        self.path = path
        self.columns = {
            table: {row[1] for row in conn.execute(f"PRAGMA table_info({table})")}
            for table in _REQUIRED
        }
        for table, needed in _REQUIRED.items():
            if not self.columns[table]:
                raise InputError(f"{path}: not a Hermes state.db (it has no `{table}` table)")
            if missing := sorted(needed - self.columns[table]):
                lack = f"column `{table}.{missing[0]}`"
                raise InputError(f"{path}: not a Hermes state.db (it has no {lack})")

    def column(self, table: str, name: str, default: str = "NULL") -> str:
        """SQL for a column that not every Hermes version has."""
        return f"{table}.{name}" if name in self.columns[table] else default

    @property
    def not_undone(self) -> str:
        """SQL that holds for a row of `messages` unless `/undo` took it back.

        After 0.19.0, compaction gives the same flags to the rows that it carries on as copies.
        """
        if not {"active", "compacted"} <= self.columns["messages"]:
            return f"({self.column('messages', 'active', '1')} IS NOT 0)"
        is_copy = _HOLDS_ITS_TEXT + (f" OR {_HOLDS_ITS_UID}" if self._has_uids else "")
        return (
            "(messages.active IS NOT 0 OR messages.compacted IS 1 OR EXISTS ("
            "SELECT 1 FROM messages AS later WHERE later.session_id = messages.session_id "
            "AND later.id > messages.id AND later.role = messages.role "
            f"AND (later.active OR later.compacted) AND ({is_copy})))"
        )

    @property
    def content(self) -> str:
        """SQL for a row's content. It is empty if nobody said it, or if it joins earlier rows."""
        unsaid = [self.column("messages", "_compressed_summary", "0")]
        if "display_kind" in self.columns["messages"]:
            # A steer is typed during a turn. A skill's own opening says that nobody typed it.
            unsaid.append(
                "display_kind NOT IN ('', 'steer') AND role != 'tool' AND NOT "
                "(display_kind = 'skill_invocation' AND content LIKE '[IMPORTANT: %')"
            )
        if self._has_uids:
            unsaid.append(
                "absorbed_message_uids != '' AND EXISTS (SELECT 1 FROM messages AS part "
                "WHERE part.session_id = messages.session_id AND part.id < messages.id "
                "AND instr(messages.absorbed_message_uids, part.message_uid))"
            )
        return "content" if unsaid == ["0"] else f"iif({' OR '.join(unsaid)}, '', content)"

    @property
    def _has_uids(self) -> bool:
        return {"message_uid", "absorbed_message_uids"} <= self.columns["messages"]

    def rows(self, query: str, values: Sequence[object]) -> list[Any]:
        """Many rows. SQLite decodes them itself, which is faster, unless one is badly encoded."""
        tolerant = self.conn.text_factory
        try:
            self.conn.text_factory = str
            return self.conn.execute(query, values).fetchall()
        except sqlite3.OperationalError as error:
            if "decode" not in str(error):
                raise
        finally:
            self.conn.text_factory = tolerant
        return self.conn.execute(query, values).fetchall()

    def sessions(self, where: str = "1", *values: object) -> dict[str, Session]:
        """The sessions for which the SQL `where` holds, by id."""
        optional = ", ".join(self.column("sessions", name) for name in _OPTIONAL)
        query = f"SELECT id, source, {optional} FROM sessions WHERE {where}"
        rows = self.conn.execute(query, values).fetchall()
        texts = (["" if value is None else str(value) for value in row] for row in rows)
        found = [_session(row, lambda thread: thread in self._public_threads) for row in texts]
        return {session.id: self._placed(session) for session in found}

    @cached_property
    def _public_threads(self) -> set[str]:
        """Whichever profile's hook saw them."""
        found = set()
        for profile in profiles.under(profiles.root_of(self.path.parent)):
            with suppress(OSError, ValueError):
                found |= set(Home(profile.home).threads.read_text().split())
        return found

    def groups(self) -> list[Group]:
        """Its groups, the busiest first. Copies are counted too."""
        counts = self.conn.execute(
            "SELECT session_id, count(*) FROM messages "
            f"WHERE role IN ('user', 'assistant') AND {self.not_undone} GROUP BY session_id"
        )
        sessions = self.sessions()
        groups: dict[str, Group] = {}
        for session_id, count in counts.fetchall():
            session = sessions.get(session_id)
            if session and session.is_group:
                known = groups.get(session.chat_id, Group(session.chat_id, "", 0))
                name = session.chat_name or known.name
                groups[session.chat_id] = Group(session.chat_id, name, known.messages + count)
        return sorted(groups.values(), key=lambda group: -group.messages)

    def _placed(self, session: Session) -> Session:
        """A session that compression split off may name no chat; it is in its parent's."""
        chat_id = self.column("sessions", "chat_id")
        parent_id = self.column("sessions", "parent_session_id")
        if session.source == "subagent" or session.chat_id or not session.parent:
            return session
        lineage = (
            "id IN (WITH RECURSIVE line(id) AS (SELECT ? UNION "
            f"SELECT {parent_id} FROM sessions JOIN line USING (id) WHERE {chat_id} IS NULL) "
            f"SELECT id FROM line) AND {chat_id} != '' AND source = ?"
        )
        for ancestor in self.sessions(lineage, session.parent, session.source).values():
            return replace(ancestor, id=session.id, parent=session.parent)
        return session


@contextmanager
def open_state(path: Path, *, traceless: bool = False, dry: bool = False) -> Iterator[StateDb]:
    """Whatever is wrong with the file, now or inside the block, is a one-line `InputError`."""
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
        with closing(read_only(path.resolve(), traceless=traceless, dry=dry)) as conn:
            # One badly encoded row must not hide all those after it.
            conn.text_factory = lambda data: data.decode("utf-8", "replace")
            conn.execute("BEGIN")
            yield StateDb(conn, path)
    except sqlite3.Error as error:
        known = _FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        raise InputError(f"{path}: {known or f'cannot be read ({cause_of(error)})'}") from None
    except PermissionError:
        raise InputError(f"{path}: permission denied") from None


def _session(row: Sequence[str], is_public: Callable[[str], bool]) -> Session:
    session_id, source, chat_id, chat_type, name, thread_id, user_id, key, origin_json, parent = row
    try:
        origin = dict(json.loads(origin_json or "{}"))
    except (ValueError, TypeError, RecursionError):
        origin = {}
    profile = key.split(":")[1] if key.startswith("agent:") else "main"
    private = chat_type == "dm" or (source != "telegram" and not chat_type)
    address = chat_id or str(origin.get("chat_id") or "")
    person = (user_id or address) if private or chat_type == "private" else ""
    # A thread that has an id of its own belongs to its channel only if known to be public.
    channel = origin.get("parent_chat_id")
    is_open = channel and (origin.get("auto_thread_created") or is_public(address))
    place = Place.of(source, str(channel) if is_open else address, person=person)
    return Session(
        id=session_id,
        source=source,
        chat_id=place.id if place.chat or place.person else "",
        chat_name=str(origin.get("chat_name") or name),
        thread_id=thread_id,
        user_id=(user_id or place.person) and place.named(user_id or place.person),
        user_name=str(origin.get("user_name") or ""),
        shared=not (private or (user_id and key.endswith(f":{user_id}"))),
        profile="" if profile == "main" else profile,
        parent=parent,
        address=address,
    )
