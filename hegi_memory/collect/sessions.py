"""Finds the unread parts of Hermes's sessions, and hands them to the lessons pass."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from hegi_memory.db import marks
from hegi_memory.errors import InputError
from hegi_memory.hermes import history, host, profiles
from hegi_memory.hermes.conversations import StateDb, open_state
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.model import orders
from hegi_memory.model.lessons import Source, Span
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec

# A busy group's session may never go quiet.
_LONGEST_WAIT = 86400
# A first look at years of sessions must not cost hundreds of model calls.
TRIAL_SESSIONS = 20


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


def save(conn: Connection, address: str, dumped: object) -> None:
    marks.put(conn, _name(address), dumped)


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


def sources(rt: Runtime) -> list[Source]:
    """This home's own database is among them, since its gateway may serve other profiles."""
    gateways = (rt.home, host.shared_gateway(rt.home))
    chosen = profiles.selected(rt.home.root, rt.config.profiles)
    homes = {profile.name: rt.address(profile.home) for profile in chosen}
    return [
        Source(owner.name, rt.address(path), homes | (own if owner in chosen else {}))
        for owner in dict.fromkeys((*chosen, *(profiles.at(one.root) for one in gateways if one)))
        if (path := owner.home / "state.db").exists()
        for own in [{"": rt.address(owner.home)}]
    ]


def unread(
    rt: Runtime, source: Source, since: float, quiet_by: float = math.inf
) -> tuple[orders.ReadSessions, Cursor]:
    """The order to read what is new, and the cursor for after it has been given."""
    with rt.db.read() as conn:
        before = load(conn, source.path)
    with open_state(rt.path(source.path), dry=rt.db.readonly) as db:
        spans, after = advance(db, before, since, quiet_by)
    return orders.ReadSessions(source, tuple(spans), rt.engine), after


def foreign(rt: Runtime, copies: Mapping[Path, Path], path: Path) -> orders.ReadSessions:
    """For a trial: any database's sessions, for the copy of their profile or else this home."""
    name = profiles.at(path.parent).name if path.name == "state.db" else path.stem
    homes = {profiles.at(real).name: rt.address(copy) for real, copy in copies.items()}
    homes[""] = rt.address(copies.get(path.parent, rt.home.root))
    source = Source(name, str(path.absolute()), homes, is_foreign=True)
    with open_state(path, traceless=True) as db:
        spans, _ = advance(db, None, 0)
    if rt.engine != "rules":
        spans = sorted(spans, key=lambda span: span.latest)[-TRIAL_SESSIONS:]
    return orders.ReadSessions(source, tuple(spans), rt.engine)


def sweep(rt: Runtime) -> None:
    """A job takes over the rows in the transaction that moves the cursor past them."""
    now, settings, troubles = rt.clock(), rt.config.lessons, []
    if not (settings.enabled and rt.config.memory.enabled):
        return
    since, quiet_by = now - settings.lookback_days * 86400, now - settings.quiet_minutes * 60
    with rt.db.read() as conn:
        busy = {order.source.path for order in queue.unfinished(conn, orders.ReadSessions)}
    for source in (source for source in sources(rt) if source.path not in busy):
        try:
            order, after = unread(rt, source, since, quiet_by)
        except InputError as error:
            troubles.append(str(error))
            continue
        with rt.db.read() as conn:
            if load(conn, source.path) == after:
                continue
        with rt.db.write() as conn:
            save(conn, source.path, codec.dump(after))
            if order.spans:
                queue.enqueue(conn, order, now)
    if troubles:
        raise InputError(f"no lessons can be read from {'; '.join(troubles)}")


def by_hand(rt: Runtime, run: Run[orders.FindLessons]) -> Any:
    """Returns the id of the job that reads what is taken here, and goes on with the request."""
    since, engine = run.order.since, run.order.engine
    rt.model(engine)  # no cursor moves for an engine that is out of reach

    def take(source: Source) -> dict[str, Any]:
        order, after = unread(rt, source, since)
        return {"spans": order.spans, "cursor": codec.dump(after)}

    def move(source: Source, conn: Connection, taken: dict[str, Any]) -> None:
        save(conn, source.path, taken["cursor"])

    reads, troubles = [], []
    for source in sources(rt):
        try:
            taken = run.step(f"take {source.name}", partial(take, source), partial(move, source))
            reads.append(
                orders.ReadSessions(source, tuple(map(Span._make, taken["spans"])), engine)
            )
        except InputError as error:
            troubles.append(str(error))
    order = orders.FileLessons(tuple(reads), since, engine, tuple(troubles))
    return run.transaction(
        "hand over", partial(queue.enqueue, order=order, now=rt.clock(), request=run.job.request)
    )
