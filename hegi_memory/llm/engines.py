"""Chooses and builds the engine that reads conversations."""

from hegi_memory.config import Config
from hegi_memory.errors import UnavailableError
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.llm.clients import EndpointModel, HermesModel
from hegi_memory.model.ports import Model


def choose(config: Config, host: Host) -> str:
    if config.analysis.engine != "auto":
        return config.analysis.engine
    if config.analysis.base_url:
        return "endpoint"
    return "rules" if host.llm is None else "hermes"


def build(engine: str, config: Config, home: Home, host: Host) -> Model | None:
    """None for `rules`, which never stands in for a model that is out of reach."""
    if engine == "rules":
        return None
    if engine == "hermes":
        if host.llm is None:
            raise UnavailableError(
                "the `hermes` engine needs Hermes: start the gateway, or use `hermes hegi`"
            )
        return HermesModel(config.analysis, home, host.llm)
    if engine == "endpoint":
        if not config.analysis.base_url:
            raise UnavailableError("the `endpoint` engine needs `analysis.base_url`")
        return EndpointModel(config.analysis, home)
    raise UnavailableError(f"no engine is named `{engine}`")
