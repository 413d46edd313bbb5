"""Erases what a trace leads to from the rows of a `state.db`, and from its free pages."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from hegi_memory.errors import TransientError
from hegi_memory.memory.purge.eraser import Eraser
from hegi_memory.memory.purge.trace import Trace
from hegi_memory.model.memory import StoreRef
from hegi_memory.search.rows import wording

# Hashed into the chain, mere ids and hashes, or seen to by themselves.
_APART = ("ledger", "ledger_texts", "memories", "messages", "actions", "lessons", "meetings")
_LISTED = "(SELECT value FROM json_each(:listed))"
# What was waiting to be approved or written must not go on with a hole in it.
_WITHDRAW = (
    f"""UPDATE proposals SET state = 'superseded', stop_reason = 'purged' WHERE id IN {_LISTED}
    AND state IN ('pending', 'drafted', 'stopped', 'approved') AND instr(candidate, '[purged]')
    AND json_extract(candidate, '$.change.store.name') != 'history'""",
    f"""UPDATE approvals SET outcome = 'stopped' WHERE outcome IS NULL AND proposal_id IN {_LISTED}
    AND proposal_id IN (SELECT id FROM proposals WHERE stop_reason = 'purged')""",
    f"DELETE FROM lessons WHERE id IN {_LISTED}",
    f"DELETE FROM actions WHERE action_id IN {_LISTED}",
)


def erase_file(path: Path, trace: Trace) -> int:
    """For a copy that nothing else has open."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = ON")
        db.execute("BEGIN IMMEDIATE")
        count = erase_rows(db, trace)
        db.execute("COMMIT")
        compact(db)
    return count


def erase_rows(db: sqlite3.Connection, trace: Trace) -> int:
    """Every table is searched for the ids, so that one added later is too. Counts the changes."""
    before = db.total_changes
    plain = "type = 'table' AND sql NOT LIKE '%WITHOUT ROWID%' AND name NOT LIKE 'sqlite%'"
    tables = [name for (name,) in db.execute(f"SELECT name FROM sqlite_master WHERE {plain}")]
    if "cues" in tables:
        owners = [*trace.own, *(name for _, name in trace.places)]
        for column, listed in (("owner", owners), ("wording", [*map(wording, trace.texts)])):
            query = f"DELETE FROM cues WHERE {column} IN {_LISTED}"
            db.execute(query, {"listed": json.dumps(listed)})
    for table in (name for name in tables if name not in _APART):
        _table(db, table, trace)
    if "ledger_texts" in tables:
        _ledger(db, trace)
        _messages(db, trace)
        for statement in _WITHDRAW:
            db.execute(statement, {"listed": json.dumps(list(trace.keys))})
        # A finished job's steps are scratch, such as a model's answer from before any id was given.
        done = "job_id IN (SELECT id FROM jobs WHERE state IN ('done', 'discarded'))"
        steps = db.execute(f"SELECT rowid, result FROM job_steps WHERE {done} AND result != ''")
        scratch = [(row,) for row, result in steps if trace.erase(str(result)) != str(result)]
        db.executemany("UPDATE job_steps SET result = NULL WHERE rowid = ?", scratch)
    return db.total_changes - before


def compact(db: sqlite3.Connection) -> None:
    db.execute("VACUUM")
    (is_busy, *_) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise TransientError(
            "another process is reading state.db, so its old pages are still there"
        )


def _ledger(db: sqlite3.Connection, trace: Trace) -> None:
    query = "SELECT seq, store, profile, memory_id, body FROM ledger JOIN ledger_texts USING (seq)"
    for seq, store, profile, memory_id, body in db.execute(query).fetchall():
        if trace.is_in({"store": store, "profile": profile, "memory_id": memory_id}, body):
            db.execute("DELETE FROM ledger_texts WHERE seq = ?", (seq,))
    known = db.execute("SELECT store, profile, id FROM memories").fetchall()
    db.executemany(
        "UPDATE memories SET live = 0, hash = '' WHERE store = ? AND profile = ? AND id = ?",
        [row for row in known if trace.covers(StoreRef(*row[:2]), row[2])],
    )


def _messages(db: sqlite3.Connection, trace: Trace) -> None:
    """Its evidence, in the messages that it cites and in the replies that quote those."""
    eraser, said = Eraser(trace.texts, trace.shared), trace.said
    query = (
        f"SELECT id, source, source_id, chat_id, text FROM messages WHERE source_id IN {_LISTED}"
    )
    cited = db.execute(query, {"listed": json.dumps([name for _, name in said])}).fetchall()
    for row, source, source_id, chat, text in cited:
        if (source, source_id) in said and (erased := eraser.erase(text)) != text:
            db.execute("UPDATE messages SET text = ? WHERE id = ?", (erased, row))
            db.execute(
                "UPDATE messages SET quoted = '' WHERE quoted != '' AND "
                "(id = ? OR chat_id = ? AND instr(?, quoted) = 1)",
                (row if f"m{row}" in trace.own else 0, chat, text),
            )


def _table(db: sqlite3.Connection, table: str, trace: Trace) -> None:
    columns = [row[1] for row in db.execute(f"PRAGMA table_info({_name(table)})")]
    # A report's id leads to its pages, not to the other proposals in it.
    is_proposal = table in ("proposals", "approvals")
    keys = trace.keys | (set() if is_proposal else trace.reports)
    keys |= set() if is_proposal or table in ("reports", "deliveries") else trace.meetings
    whole = " || ' ' || ".join(f"coalesce(t.{_name(column)}, '')" for column in columns)
    where = f"EXISTS (SELECT 1 FROM {_LISTED} AS k WHERE instr({whole}, k.value))"
    # An answer to `/hegi` only repeats records, and a long one has their ids on another page.
    where += " OR kind = 'asked'" if table == "deliveries" else ""
    if table == "message_buffer" and {"message_id", "timestamp"} <= set(columns):
        # HEGI's own buffer. What HEGI proposed rests on a whole meeting, and cites no message.
        keys = {name for _, name in trace.said}
        where = f"CAST(message_id AS TEXT) IN {_LISTED}"
        where += "".join(f" OR timestamp BETWEEN {start} AND {end}" for start, end in trace.spans)
    query = f"SELECT rowid, * FROM {_name(table)} AS t WHERE {where}"
    for row, *values in db.execute(query, {"listed": json.dumps(list(keys))}).fetchall():
        is_own = is_proposal and not trace.own.isdisjoint(values[:2])
        for column, value in zip(columns, values, strict=True):
            if isinstance(value, str) and (erased := trace.erase(value, column, is_own)) != value:
                update = f"UPDATE {_name(table)} SET {_name(column)} = ? WHERE rowid = ?"
                db.execute(update, (erased, row))


def _name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
