"""Which rows of a Hermes database have not been read for lessons yet."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.hermes import history
from hegi_memory.hermes.conversations import StateDb
from hegi_memory.hermes.history import Span
from hegi_memory.util import codec

# A busy group's session may never go quiet.
_LONGEST_WAIT = 86400


@dataclass(frozen=True)
class Cursor:
    """Every row up to `row` and from the time `since` has been taken, except those `waiting`."""

    since: float
    row: int = 0
    stamp: str = "0"
    """That row's time, by which another database in the same place is noticed."""
    waiting: tuple[Span, ...] = ()


def load(conn: Connection, address: str) -> Cursor | None:
    saved = marks.get(conn, _name(address))
    return None if saved is None else codec.load(Cursor, saved)


def save(conn: Connection, address: str, cursor: Cursor) -> None:
    marks.put(conn, _name(address), codec.dump(cursor))


def advance(
    db: StateDb, cursor: Cursor | None, since: float, quiet_by: float = math.inf
) -> tuple[list[Span], Cursor]:
    """The unread rows from `since` on, of sessions silent since `quiet_by`, and the next cursor."""
    last, at = history.newest(db)
    if cursor is None or _is_of_another(db, cursor, last):
        cursor = Cursor(since)
    unread = [*cursor.waiting, *history.spans(db, cursor.row, last, cursor.since, math.inf)]
    if since < cursor.since:
        unread += history.spans(db, 0, cursor.row, since, cursor.since)
        unread += history.spans(db, cursor.row, last, since, cursor.since)
    # What a short look passes over must be left for a longer one.
    passes_over = any(span.earliest < since for span in unread)
    ripe, waiting = list[Span](), list[Span]()
    for span in _by_session(span for span in unread if span.latest >= since):
        # Rows stamped by a clock that was ahead will not go quiet by waiting.
        is_recent = quiet_by < span.latest < quiet_by + _LONGEST_WAIT
        is_ripe = not is_recent or span.earliest <= quiet_by - _LONGEST_WAIT
        (ripe if is_ripe else waiting).append(span._replace(earliest=max(span.earliest, since)))
    covered = since if passes_over else min(since, cursor.since)
    return ripe, Cursor(covered, last, str(at), tuple(waiting))


def _is_of_another(db: StateDb, cursor: Cursor, last: int) -> bool:
    row, at = history.newest(db, cursor.row)
    return last < cursor.row or (row == cursor.row and str(at) != cursor.stamp)


def _by_session(spans: Iterable[Span]) -> list[Span]:
    joined: dict[str, Span] = {}
    for span in spans:
        joined[span.session] = span.joined(joined[span.session]) if span.session in joined else span
    return sorted(joined.values(), key=lambda span: span.first)


def _name(address: str) -> str:
    return f"lessons.cursor:{address}"
