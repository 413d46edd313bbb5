"""The inbox rows that were handled, each with its outcome."""

from typing import Any

from sqlalchemy import Connection, insert, select

from hegi_memory.db.schema import requests


def outcome(conn: Connection, key: str) -> dict[str, Any] | None:
    found: dict[str, Any] | None = conn.scalar(select(requests.c.outcome).filter_by(key=key))
    return found


def record(conn: Connection, key: str, result: dict[str, Any], now: float) -> None:
    conn.execute(insert(requests), {"key": key, "outcome": result, "at": now})
