"""The collect stage's duties."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from hegi_memory.collect.prune import prune
from hegi_memory.collect.sweep import Sweep
from hegi_memory.db.database import Database
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.runtime import Runtime

# A long first read gives the worker back this often, so that an approval does not wait for it.
_TURN_SECONDS = 0.5
_unfinished: WeakKeyDictionary[Database, Sweep] = WeakKeyDictionary()


def collect(rt: Runtime) -> bool:
    """Read the sources into the buffer. True means that they hold more."""
    # Taken out first: after an error, the next call starts again from the saved cursors.
    sweep = _unfinished.pop(rt.db, None) or Sweep(rt)
    until = time.monotonic() + _TURN_SECONDS
    with _cycles_left_alone():
        while (more := sweep.advance(rt)) and time.monotonic() < until:
            pass
    if more:
        _unfinished[rt.db] = sweep
    return more


@contextmanager
def _cycles_left_alone() -> Iterator[None]:
    """A backlog's rows hold no cycles, and looking for some took a quarter of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


SERVICE = Service[Runtime](duties=(Duty("collect", collect), Duty("prune messages", prune)))
