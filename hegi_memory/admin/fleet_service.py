"""The fleet as this home sees it, and the worker's weekly snapshot of it."""

from pathlib import Path

from hegi_memory.admin import fleet_history
from hegi_memory.admin.fleet import Health, scan
from hegi_memory.config import Config
from hegi_memory.db import marks
from hegi_memory.hermes import policy, profiles
from hegi_memory.home import Home
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.runtime import Runtime

_TAKEN = "fleet.snapshot_at"


def survey(rt: Runtime) -> list[Health]:
    return scan(profiles.root_of(rt.home.root), drained(rt.home, rt.config), rt.clock())


def drained(home: Home, config: Config) -> set[Path]:
    """The profiles whose staged writes this home's worker, or another's, turns into proposals."""
    listed = profiles.under(profiles.root_of(home.root))
    known = {p.home: found.settings for p in listed if (found := policy.current(Home(p.home)))}
    if home.config.exists() or home.state.exists():
        known[home.root] = config.model_dump()
    covered = set()
    for owner, values in known.items():
        parts = (values, values.get("upkeep", {}), values.get("memory", {}))
        if all(part.get("enabled") for part in parts) and not values["recall"].get("home"):
            given = values.get("profiles")
            names = [name.lower() for name in given or ()]
            covered |= {p.home for p in listed if given == "all" or p.name in names}
            covered |= set() if given else {owner}
    return covered


def _snapshot_weekly(rt: Runtime) -> None:
    now = rt.clock()
    with rt.db.read() as conn:
        if not marks.is_due(conn, _TAKEN, fleet_history.WEEK, now):
            return
    taken = fleet_history.snapshot(survey(rt), now)
    with rt.db.write() as conn:
        fleet_history.record(conn, taken)
        marks.put(conn, _TAKEN, now)


SERVICE: Service[Runtime] = Service(duties=[Duty("fleet snapshot", _snapshot_weekly)])
