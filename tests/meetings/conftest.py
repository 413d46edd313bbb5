from contextlib import closing

import pytest

from support.agents import Agents
from support.minutes import FRIDAY
from support.model_server import ModelServer


@pytest.fixture
def lab(world, tmp_path):
    """It is ten on Friday 6 March 2026 in Seoul, and any talk at all is a meeting."""
    world.clock.now = FRIDAY
    world.configure(episode={"minimum_agents": 0, "minimum_messages": 1})
    world.configure(episode={"initial_lookback_minutes": 10**8})
    with closing(Agents(world, tmp_path / "agents")) as made:
        yield made


@pytest.fixture
def model(world):
    """The `endpoint` engine's server."""
    with ModelServer() as server:
        world.configure(analysis={"engine": "endpoint", "base_url": server.url, "model": "mock"})
        yield server
