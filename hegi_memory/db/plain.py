"""Reading `state.db` with `sqlite3` alone, for a turn, which cannot wait for SQLAlchemy to load."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from hegi_memory.home import Home

# The change that wrote `m`. A purge takes the record of every neighbour that quoted its text,
# and the approval, which is only blanked in places, then stands in.
CHANGE = """coalesce(
    (SELECT json_extract(body, '$.draft.change') FROM ledger_texts WHERE seq = m.seq),
    (SELECT c.value FROM ledger l JOIN approvals a USING (proposal_id),
        json_each(a.body, '$.changes') c
     WHERE l.seq = m.seq AND json_extract(c.value, '$.op') = l.op
     AND json_extract(c.value, '$.store.name') = l.store ORDER BY a.id DESC))"""


@contextmanager
def reading(home: Home) -> Iterator[sqlite3.Connection | None]:
    """Nothing stays open between turns, since `restore` and `migrate` replace the file."""
    if not home.state.exists():
        yield None
        return
    # On a closed database, a `mode=ro` connection would leave `-wal` and `-shm` behind.
    mode = "ro" if home.state.with_name(f"{home.state.name}-wal").exists() else "rw"
    with closing(sqlite3.connect(f"{home.state.as_uri()}?mode={mode}", timeout=1, uri=True)) as db:
        db.execute("PRAGMA query_only = ON")
        yield db
