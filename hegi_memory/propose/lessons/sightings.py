"""The `lessons` table: each sighting once, however often its rows are copied or read."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from hegi_memory.db.schema import lessons
from hegi_memory.db.schema import proposals as table
from hegi_memory.model.audience import group, of_chat
from hegi_memory.model.lessons import Lesson
from hegi_memory.model.proposals import Proposal
from hegi_memory.records import audiences, proposals
from hegi_memory.util import codec
from hegi_memory.util.text import comparable, digest


class Sighting(NamedTuple):
    id: str
    lesson: Lesson
    offer: str | None = None
    """None until a digest has weighed it; then its candidate's identity, or empty."""


def of(lesson: Lesson) -> Sighting:
    parts = (lesson.profile, lesson.kind, lesson.key, lesson.occasion)
    return Sighting(digest("\0".join(parts))[:32], lesson)


def add(conn: Connection, found: Iterable[Lesson]) -> None:
    rows = [{"id": of(one).id, "at": one.at, "lesson": codec.dump(one)} for one in found]
    if rows:
        conn.execute(insert(lessons).on_conflict_do_nothing(), rows)


def load(conn: Connection) -> list[Sighting]:
    rows = conn.execute(select(lessons).order_by(lessons.c.at))
    return [Sighting(row.id, codec.load(Lesson, row.lesson), row.offer) for row in rows]


def has_unweighed(conn: Connection, since: float = 0) -> bool:
    query = select(lessons.c.id).where(lessons.c.offer.is_(None), lessons.c.at >= since)
    return conn.scalar(query.limit(1)) is not None


def settle(conn: Connection, offers: Mapping[str, str]) -> None:
    """Record what became of each of these sightings, by its id."""
    if offers:
        changed = update(lessons).where(lessons.c.id == bindparam("sighting"))
        conn.execute(changed, [{"sighting": key, "offer": made} for key, made in offers.items()])


def forget_before(conn: Connection, at: float) -> None:
    conn.execute(delete(lessons).where(lessons.c.offer.is_not(None), lessons.c.at < at))


def reopen(conn: Connection, offer: str) -> None:
    conn.execute(update(lessons).where(lessons.c.offer == offer).values(offer=None))


def origin_of(conn: Connection, proposal: Proposal) -> str:
    """Where a lesson was said. Release 1 did not record it, and its sightings may be pruned."""
    audience = select(lessons.c.lesson["audience"].as_string()).order_by(lessons.c.at.desc())
    seen = conn.scalar(audience.where(lessons.c.offer == proposal.candidate.identity).limit(1))
    reader = of_chat(audiences.chat_of(conn, proposals.require_report(conn, proposal.report)))
    return proposal.change.fields.get("origin") or seen or reader


def minuted(conn: Connection, groups: Iterable[str], seen: Iterable[Sighting]) -> set[str]:
    """The ids of those that a group's minutes have already taken for a decision."""
    places = set(map(group, groups))
    said = [s for s in seen if s.lesson.kind == "correction" and s.lesson.audience in places]
    if not said:
        return set()
    since = min(sighting.lesson.at for sighting in said)
    evidence = select(table.c.candidate["evidence"]).where(
        table.c.kind == "decision", table.c.created_at >= since
    )
    quotes = [comparable(item["quote"]) for items in conn.scalars(evidence) for item in items]
    return {s.id for s in said if any(comparable(s.lesson.evidence[0].quote) in q for q in quotes)}
