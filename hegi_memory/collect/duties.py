"""The collect stage's duties."""

import time
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

from hegi_memory.collect import sessions
from hegi_memory.collect.prune import prune
from hegi_memory.collect.sweep import Sweep
from hegi_memory.config import Config
from hegi_memory.db.database import Database
from hegi_memory.hermes import host, profiles
from hegi_memory.hermes.transcript import HermesSource
from hegi_memory.hookspecs import Setup, hookimpl
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.model.orders import FindLessons
from hegi_memory.model.sources import Source, is_export
from hegi_memory.runtime import Runtime
from hegi_memory.telegram.export import ExportSource

# A long first read gives the worker back this often, so that an approval does not wait for it.
_TURN_SECONDS = 0.5
_unfinished: WeakKeyDictionary[Database, Sweep] = WeakKeyDictionary()


def collect(rt: Runtime) -> bool:
    """Read the sources into the buffer. True means that they hold more."""
    # Taken out first: after an error, the next call starts again from the saved cursors.
    sweep = _unfinished.pop(rt.db, None) or Sweep(rt)
    until = time.monotonic() + _TURN_SECONDS
    while (more := sweep.advance(rt)) and time.monotonic() < until:
        pass
    if more:
        _unfinished[rt.db] = sweep
    return more


SERVICE = Service[Runtime](
    (Workflow(FindLessons, sessions.by_hand),),
    (Duty("collect", collect), Duty("prune messages", prune), Duty("lessons", sessions.sweep)),
)


@hookimpl
def hegi_sources(setup: Setup) -> Iterable[Source]:
    config, home = setup.config, setup.home
    if not config.agents:
        name = profiles.at(home.root).name
        name = "Hermes" if name == profiles.DEFAULT else name
        own = [HermesSource(name, home.hermes_state, optional=True)]
        if shared := host.shared_gateway(home):
            # 0.19 stores every profile's sessions there.
            own.append(HermesSource("Hermes", shared.hermes_state, optional=True))
        return own
    # Profiles that one gateway serves share its database, which names them itself.
    names: dict[Path, str] = {}
    for agent in config.agents:
        taken = agent.name in names.values()
        name = f"{agent.name} {len(names) + 1}" if taken else agent.name
        names.setdefault(agent.db_path.resolve(), name)
    return [source_at(path, name, config) for path, name in names.items()]


def source_at(path: Path, name: str, config: Config) -> HermesSource | ExportSource:
    """The name decides: a live database must not be opened to look at its first bytes."""
    if not is_export(path):
        return HermesSource(name, path)
    zone = ZoneInfo(config.timezone) if config.timezone else None
    bots = (agent.name.casefold() for agent in config.agents if not is_export(agent.db_path))
    return ExportSource(name, path, zone, frozenset(bots))
