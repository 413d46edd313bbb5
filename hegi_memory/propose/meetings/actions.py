"""The `action-done` job, by which `hegi actions done` closes an item."""

from hegi_memory.jobs.queue import Priority
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Service, Workflow
from hegi_memory.records import actions
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec


def _finish(rt: Runtime, run: Run) -> object:
    return run.transaction(
        "finish", lambda conn: codec.dump(actions.finish(conn, run.payload["id"], rt.clock()))
    )


SERVICE = Service[Runtime](workflows=[Workflow("action-done", _finish, Priority.NOTICE)])
