"""Lessons that Hermes would not load: a cron job's, and the error bank's."""

import json
from pathlib import Path

from hegi_memory.analysis.lessons import bank, failures
from hegi_memory.hermes import memory_files
from hegi_memory.model.memory import Hit, Memory, StoreRef
from hegi_memory.recall import relevance
from hegi_memory.recall.library import Visit
from hegi_memory.recall.viewer import Recalled
from hegi_memory.search.opening import search_among
from hegi_memory.util.text import clean, digest


def for_cron(visit: Visit) -> list[Recalled]:
    """The job's own lessons, newest first, then what else in the profile's files bears on it."""
    job, profile = visit.turn.cron_job, str(visit.turn.profile)
    if not job:
        return []
    in_files = {item.memory.id: item for item in _in_files(visit)}
    own = []
    for store, memory_id in visit.ledger.learnt_by(job, profile):
        if memory_id in in_files:
            own.append(in_files.pop(memory_id))
        elif (
            store == visit.store.name
            and (index := visit.index())
            and (kept := index.get(memory_id))
        ):
            own += visit.admit(index, [Hit(kept, 1)])
    hits = search_among(
        (item.memory for item in in_files.values()), visit.turn.text, relevance.DEPTH
    )
    return [*own, *(in_files[hit.memory.id] for hit in hits if relevance.for_turn(hit))]


def fix_for(visit: Visit, output: str, command: str = "") -> list[Recalled]:
    """What mended this error the last time, if that was approved and has not been edited since."""
    failure = failures.identify(output, command)
    store = StoreRef("error-bank", str(visit.turn.profile))
    row = failure and visit.ledger.standing(store, failure.id)
    saved = row and memory_files.read_saved(Path(row.path))
    if not (failure and row and saved):
        return []
    text = clean(saved[0])
    advice = f"This error was fixed before. {bank.advice(text, failure.line)}"
    memory = Memory(row.id, advice, digest(saved[0]), row.path, date=bank.last_seen(text)[:10])
    return list(visit.viewer.admit([Hit(memory, 1)], store, visit.ledger, shared=False))


def failed_output(result: object) -> str:
    """What a `terminal` call printed, if it failed. Hermes may put hints after the JSON."""
    try:
        value, _ = json.JSONDecoder().raw_decode(str(result))
        return (
            f"{value.get('output') or ''}\n{value.get('error') or ''}" if value["exit_code"] else ""
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""


def _in_files(visit: Visit) -> list[Recalled]:
    """The approved entries of `MEMORY.md` and `USER.md`. A cron job loads neither file."""
    found: list[Recalled] = []
    for name in memory_files.FILE_NAMES:
        store = StoreRef(name, str(visit.turn.profile))
        if rows := visit.ledger.live_in(store):
            entries = memory_files.read(memory_files.path_of(visit.turn.profile, name)).entries
            held = {digest(entry): clean(entry) for entry in entries}
            hits = (
                Hit(Memory(row.id, held[row.hash], row.hash, row.path), 1)
                for row in rows
                if row.hash in held
            )
            found += visit.viewer.admit(hits, store, visit.ledger, shared=False)
    return found
