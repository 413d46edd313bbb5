"""Chooses and builds the engine that reads conversations."""

from hegi_memory.config import Config
from hegi_memory.errors import UnavailableError
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.model.ports import Model


def choose(config: Config, host: Host) -> str:
    if config.analysis.engine != "auto":
        return config.analysis.engine
    if config.analysis.base_url:
        return "endpoint"
    return "rules" if host.llm is None else "hermes"


def build(engine: str, config: Config, home: Home, host: Host) -> Model | None:
    if engine == "rules":
        return None
    raise UnavailableError(f"the `{engine}` engine is not available")
