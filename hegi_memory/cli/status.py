"""`hegi status`. It reports and exits 0, whatever it finds."""

from contextlib import closing
from datetime import datetime
from typing import Any

from hegi_memory.cli.invocation import Invocation
from hegi_memory.db.inbox import Inbox
from hegi_memory.jobs import heartbeat
from hegi_memory.jobs.worker import describe

_COUNTED = ("meetings", "proposals", "jobs", "notifications")


def gather(inv: Invocation) -> dict[str, Any]:
    worker = heartbeat.read(inv.home)
    status: dict[str, Any] = {"messages": 0, **{name: {} for name in _COUNTED}, "dead_letters": 0}
    status |= {"problems": [], "delayed": [], "skipped": [], "worker": worker}
    found = []
    try:
        from hegi_memory.admin.status import summarise
        from hegi_memory.app import open_runtime
        from hegi_memory.config import Config, load_config
        from hegi_memory.memory.backup import missing_from_ledger

        # The defaults will do: a wrong configuration must not hide the state.
        with (
            closing(open_runtime(inv.home, config=Config(), readonly=True)) as rt,
            rt.db.read() as conn,
        ):
            status |= summarise(conn)
            found.append(missing_from_ledger(rt))
        with closing(Inbox(inv.home.inbox)) as inbox:
            inbox.letters()
        load_config(inv.home)
    except Exception as error:
        found.append(describe(error))
    for problem in filter(None, (worker["detail"], *found)):
        if not any(problem in known for known in status["problems"]):
            status["problems"].append(problem)
    return status


def show(inv: Invocation) -> int:
    status = gather(inv)
    inv.emit(status)
    if inv.json:
        return 0
    worker = status["worker"]
    state = f"running (pid {worker['pid']})" if worker["running"] else "not running"
    inv.say(f"{'Worker':<15}{state}\n{'Messages':<15}{status['messages']:,}")
    for name in _COUNTED:
        counts = ", ".join(f"{count:,} {state}" for state, count in status[name].items())
        inv.say(f"{name.capitalize():<15}{counts or 'none'}")
    hint = " (see `hegi dead-letters`)" if status["dead_letters"] else ""
    inv.say(f"{'Dead letters':<15}{status['dead_letters']}{hint}")
    for problem in status["problems"]:
        inv.say(f"Problem: {problem}")
    for job in status["delayed"]:
        inv.say(f"Delayed: job {job['id']} ({job['job']}), at {job['step']}: {job['error']}")
    for episode in status["skipped"]:
        ended = datetime.fromtimestamp(episode["ended_at"]).strftime("%Y-%m-%d %H:%M")
        inv.say(f"Skipped: the talk that ended {ended}: {episode['reason']}")
    return 0
