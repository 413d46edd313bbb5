"""What the group decided belongs to its minutes and its own audience, and is no lesson."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, select

from hegi_memory.db.schema import proposals
from hegi_memory.extract.rules.utterances import grammar
from hegi_memory.model import audience
from hegi_memory.propose.lessons.sightings import Sighting
from hegi_memory.util.text import comparable


def among(conn: Connection, groups: Iterable[str], seen: Sequence[Sighting]) -> set[str]:
    """The ids of those that are worded as a decision, or that minutes have taken for one."""
    places = set(map(audience.group, groups))
    said = [s for s in seen if s.lesson.kind == "correction" and s.lesson.audience in places]
    if not said:
        return set()
    since = min(sighting.lesson.at for sighting in said)
    evidence = select(proposals.c.candidate["evidence"]).where(
        proposals.c.kind == "decision", proposals.c.created_at >= since
    )
    quotes = [comparable(item["quote"]) for items in conn.scalars(evidence) for item in items]
    return {s.id for s in said if _is_decision(s.lesson.evidence[0].quote, quotes)}


def _is_decision(quote: str, minuted: Sequence[str]) -> bool:
    if any(comparable(quote) in other for other in minuted):
        return True
    return grammar(quote).classify(quote, lambda word: "").move in ("decision", "heading")
