"""Small named values that must survive a restart."""

from typing import Any

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects.sqlite import insert

from hegi_memory.db.schema import marks

# Built once: every poll reads a score of marks.
_GET = select(marks.c.value).where(marks.c.name == bindparam("name"))
_PUT = insert(marks).prefix_with("OR REPLACE")


def get(conn: Connection, name: str, default: Any = None) -> Any:
    value = conn.scalar(_GET, {"name": name})
    return default if value is None else value


def put(conn: Connection, name: str, value: Any) -> None:
    conn.execute(_PUT, {"name": name, "value": value})


def is_due(conn: Connection, name: str, every: float, now: float) -> bool:
    """Whether `every` seconds have passed since the time kept under `name`.

    A time that far in the future was written by a clock that has been put right since.
    """
    last = get(conn, name)
    return last is None or abs(now - last) >= every
