"""Lessons that Hermes would not load: the pinned, a cron job's, and the error bank's."""

import json
from dataclasses import replace

from hegi_memory.hermes import memory_files
from hegi_memory.language import failures
from hegi_memory.memory.catalogue import Recalled
from hegi_memory.model.audience import TERMINAL
from hegi_memory.model.memory import Hit, Memory, StoreRef
from hegi_memory.recall import relevance
from hegi_memory.recall.library import Visit
from hegi_memory.search.opening import search_among
from hegi_memory.stores.profile import bank
from hegi_memory.util import addresses
from hegi_memory.util.text import clean, digest


def pinned(visit: Visit) -> list[Recalled]:
    """What every session of this audience is given. A lesson is pinned only in its own profile."""
    rows = [
        row
        for row in visit.catalogue.pinned_in(visit.store)
        if visit.viewer.may_see(row.audience) and row.owner in ("", visit.viewer.profile)
    ]
    return [item for row in rows for item in visit.get(row.id)]


def for_cron(visit: Visit) -> list[Recalled]:
    """The job's own lessons, newest first, then what else in the profile's files bears on it."""
    if not (job := visit.turn.cron_job):
        return []
    in_files = {item.memory.id: item for item in _in_files(visit)}
    own = []
    # What a job learnt in its own runs is its own, wherever it delivers.
    in_its_runs = replace(visit, viewer=replace(visit.viewer, places=(TERMINAL,)))
    for row in visit.catalogue.learnt_by(job, addresses.of(visit.home, visit.turn.profile)):
        if row.id in in_files:
            own.append(in_files.pop(row.id))
        elif row.store == visit.store:
            own += in_its_runs.get(row.id)
    hits = search_among(
        (item.memory for item in in_files.values()), visit.turn.text, relevance.DEPTH
    )
    return [*own, *(in_files[hit.memory.id] for hit in hits if relevance.for_turn(hit))]


def fix_for(visit: Visit, output: str, command: str = "") -> list[Recalled]:
    """What mended this error the last time, if that was approved and has not been edited since."""
    if not (failure := failures.identify(output, command)):
        return []
    store, hits = StoreRef("error-bank", addresses.of(visit.home, visit.turn.profile)), []
    for row in visit.catalogue.live_in(store):
        # Another audience's cases of the same error have a file of their own.
        if failure.id not in (row.id, row.id.rpartition("--")[0]):
            continue
        path = addresses.path(visit.home, row.path, visit.turn.profile)
        if saved := memory_files.read_saved(path):
            text = clean(saved[0])
            advice = f"This error was fixed before. {bank.advice(text, failure.line)}"
            day = bank.last_seen(text)[:10]
            hits.append(Hit(Memory(row.id, advice, digest(saved[0]), row.path, date=day), 1))
    return list(visit.catalogue.admit(visit.viewer, hits, store))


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
        store = StoreRef(name, addresses.of(visit.home, visit.turn.profile))
        if rows := visit.catalogue.live_in(store):
            entries = memory_files.read(memory_files.path_of(visit.turn.profile, name)).entries
            held = {digest(entry): clean(entry) for entry in entries}
            hits = (
                Hit(Memory(row.id, held[row.hash], row.hash, row.path), 1)
                for row in rows
                if row.hash in held
            )
            found += visit.catalogue.admit(visit.viewer, hits, store)
    return found
