"""The ids that a group has had. Becoming a supergroup gives it a new one."""

from sqlalchemy import Connection

from hegi_memory.db import marks

_MARK = "chat_aliases"


def aliases(conn: Connection) -> dict[str, str]:
    """Each old id, with its new one."""
    return dict(marks.get(conn, _MARK, {}))


def record_move(conn: Connection, old: str, new: str) -> None:
    marks.put(conn, _MARK, aliases(conn) | {old: new})


def latest(conn: Connection, chat_id: str) -> str:
    return aliases(conn).get(chat_id, chat_id)


def all_ids(conn: Connection, chat_id: str) -> list[str]:
    """Whichever of the two the configuration names."""
    pair = next((pair for pair in aliases(conn).items() if chat_id in pair), (chat_id,))
    return [known for known in pair if known]
