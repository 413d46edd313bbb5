"""Keeps the index that turns read up to date, since a turn never writes to it."""

from contextlib import closing, suppress

from hegi_memory.db import marks
from hegi_memory.errors import UnavailableError
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.memory import ledger
from hegi_memory.model import orders
from hegi_memory.runtime import Runtime
from hegi_memory.search import models
from hegi_memory.search.index import Index
from hegi_memory.search.opening import index_file

# A commit indexes itself. This is for what others write, and it costs a walk of the store.
_EVERY_SECONDS = 300
_MARK, _COPIED = "search_index", "search_index_copied"


def _tend(rt: Runtime) -> bool:
    if not rt.config.memory.enabled:
        return False
    with rt.db.read() as conn:
        is_due = marks.is_due(conn, _MARK, _EVERY_SECONDS, rt.clock())
        head, copied = ledger.head(conn)[1], marks.get(conn, _COPIED, "")
    if _is_empty(rt, head):
        return False
    with closing(_index(rt)) as index, suppress(UnavailableError):
        about = index.about()
        if is_due or "store" not in about or ("copy" in about and copied != head):
            _refresh(rt, index)
            with rt.db.write() as conn:
                marks.put(conn, _MARK, rt.clock())
                marks.put(conn, _COPIED, head)
        return index.embed_more()
    return False


def _is_empty(rt: Runtime, head: str) -> bool:
    """Nothing to index, and no model to fetch ahead of the first approval."""
    return rt.forest.name == "embedded" and not head and not rt.config.search.semantic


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
    return Index(index_file(rt.home, rt.forest), about=about, model=model)


def _reindex(rt: Runtime, run: Run[orders.Reindex]) -> int:
    run.step("rebuild", lambda: rt.store(rt.forest).index(None))
    with closing(_index(rt)) as index:
        count: int = run.step("refresh", lambda: _refresh(rt, index))
        # A step for each batch, so that an approval waits for one at most.
        batch = 0
        while run.step(f"embed-{batch}", index.embed_more):
            batch += 1
    return count


SERVICE = Service[Runtime](
    workflows=(Workflow(orders.Reindex, _reindex, attempts=2),),
    duties=(Duty("search", _tend),),
)
