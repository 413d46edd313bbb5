"""Keeps the index that turns read up to date, since a turn never writes to it."""

from contextlib import closing, suppress
from functools import partial
from itertools import islice

from hegi_memory.db import marks
from hegi_memory.errors import HegiError, UnavailableError, describe
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.memory import catalogue, ledger
from hegi_memory.model import orders
from hegi_memory.model.memory import Memory
from hegi_memory.records import cues
from hegi_memory.runtime import Runtime
from hegi_memory.search import models
from hegi_memory.search.index import Index
from hegi_memory.search.opening import index_file, kept_cues

# A commit indexes itself. This is for what others write, and it costs a walk of the store.
_EVERY_SECONDS = 300
_MARK, _COPIED = "search_index", "search_index_copied"
_CUED, _CUES_FAILED = "cues_through", "cues_failed"
# A small model may manage a few where it fails at many.
_FEW, _AFTER_FAILURE_SECONDS = 8, 3600


def _tend(rt: Runtime) -> bool:
    if not rt.config.memory.enabled:
        return False
    with rt.db.read() as conn:
        is_due = marks.is_due(conn, _MARK, _EVERY_SECONDS, rt.clock())
        head, copied = ledger.head(conn)[1], marks.get(conn, _COPIED, "")
    if rt.forest.name == "embedded" and not head and not rt.config.search.semantic:
        return False  # nothing to index, and no model to fetch ahead of the first approval
    with closing(_index(rt)) as index, suppress(UnavailableError):
        about = index.about()
        if is_due or "store" not in about or ("copy" in about and copied != head):
            _refresh(rt, index)
            with rt.db.write() as conn:
                marks.put(conn, _MARK, rt.clock())
                marks.put(conn, _COPIED, head)
        return index.embed_more()
    return False


def _refresh(rt: Runtime, index: Index) -> int:
    """A store of files updates the index as it lists them. Of any other, it holds a copy."""
    store = rt.store(rt.forest)
    held = {memory.id: memory for memory in store.entries()}
    about = index.about()
    if "copy" in about or "store" not in about:
        about = {"store": rt.forest.name, "copy": "", "shared": "yes" if store.shared else ""}
        with closing(_index(rt, about)) as copy:
            stamps = {name: memory.hash for name, memory in held.items()}
            is_gone = {memory.id for memory in copy.entries()} - held.keys()
            # A purge must leave no words behind in the copy either.
            (copy.rebuild if is_gone else copy.sync)(stamps, lambda name: [held[name]])
    return len(held)


def _index(rt: Runtime, about: dict[str, str] | None = None) -> Index:
    model = models.chosen(rt.config.search.model_dump(), rt.home)
    kept = partial(kept_cues, rt.home)
    return Index(index_file(rt.home, rt.forest), about=about, model=model, cues=kept)


def _reindex(rt: Runtime, run: Run[orders.Reindex]) -> int:
    run.step("rebuild", lambda: rt.store(rt.forest).index(None))
    with closing(_index(rt)) as index:
        count: int = run.step("refresh", lambda: _refresh(rt, index))
        # A step for each batch, so that an approval waits for one at most.
        batch = 0
        while run.step(f"embed-{batch}", index.embed_more):
            batch += 1
    return count


def _plan_cues(rt: Runtime) -> None:
    """One call for each poll, so that a large forest keeps no report waiting."""
    if not rt.config.memory.enabled or rt.engine == "rules":
        return
    with rt.db.read() as conn:
        head = ledger.head(conn)[1]
        may_try = marks.is_due(conn, _CUES_FAILED, _AFTER_FAILURE_SECONDS, rt.clock())
        if marks.get(conn, _CUED, "") == head or not may_try:
            return
    is_done = not _uncued(rt)
    with rt.db.write() as conn:
        if is_done:
            marks.put(conn, _CUED, head)
        elif not queue.unfinished(conn, orders.WriteCues):
            queue.enqueue(conn, orders.WriteCues(rt.engine), rt.clock())


def _uncued(rt: Runtime) -> list[Memory]:
    """Only what was approved: the rest of someone's own forest is not sent to a model."""
    with closing(_index(rt)) as index:
        bare = index.uncued()
    with rt.db.read() as conn:
        is_approved = partial(catalogue.of(conn).is_approved, rt.forest)
        return list(islice(filter(is_approved, bare), cues.BATCH))


def _write_cues(rt: Runtime, run: Run[orders.WriteCues]) -> int:
    """Nobody is told of a failure: a memory with no cues is still found by its words."""
    due = _uncued(rt)
    for batch in (due, due[:_FEW]) if due[_FEW:] else (due,):
        try:
            written = cues.provide(rt, run.order.engine, {m.text: m.id for m in batch})
        except HegiError as error:
            rt.log.warning("no cues were written", error=describe(error))
            continue
        with closing(_index(rt)) as index:
            index.cue(written)
        return len(written)
    with rt.db.write() as conn:
        marks.put(conn, _CUES_FAILED, rt.clock())
    return 0


SERVICE = Service[Runtime](
    workflows=(
        Workflow(orders.Reindex, _reindex, attempts=2),
        Workflow(orders.WriteCues, _write_cues),
    ),
    duties=(Duty("search", _tend), Duty("cues", _plan_cues)),
)
