"""The sources that come with the package: one for each configured agent."""

from collections.abc import Iterable
from pathlib import Path
from zoneinfo import ZoneInfo

from hegi_memory.config import Config
from hegi_memory.hermes import profiles
from hegi_memory.hermes.source import HermesSource
from hegi_memory.hookspecs import Setup, hookimpl
from hegi_memory.model.sources import Source, is_export
from hegi_memory.telegram.export import ExportSource


@hookimpl
def hegi_sources(setup: Setup) -> Iterable[Source]:
    config, home = setup.config, setup.home
    if not config.agents:
        name = profiles.at(home.root).name
        name = "Hermes" if name == profiles.DEFAULT else name
        return [HermesSource(name, home.hermes_state, optional=True)]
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
