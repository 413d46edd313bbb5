"""The best matches for a query."""

import sqlite3

from hegi_memory.model.memory import Hit, Memory
from hegi_memory.search import rows
from hegi_memory.search.terms import terms


def rank(db: sqlite3.Connection, query: str, limit: int) -> list[Hit]:
    asked = list(dict.fromkeys(terms(query)))[:200]
    if not asked:
        return []
    found = db.execute(
        f"SELECT -rank, {rows.MEMORY} FROM (SELECT rowid AS hit, rank FROM words WHERE words MATCH ?"
        " ORDER BY rank LIMIT ?) JOIN entries ON number = hit",
        (" OR ".join(f'"{term}"' for term in asked), limit),
    )
    return [Hit(Memory(*row[1:]), row[0]) for row in found]
