"""The collect stage's duties."""

import time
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
    while sweep.advance(rt):
        if time.monotonic() > until:
            _unfinished[rt.db] = sweep
            return True
    return False


SERVICE = Service[Runtime](duties=(Duty("collect", collect), Duty("prune messages", prune)))
