import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support.agents import Agents
from support.bot_api import BotApi
from support.forests import Forest
from support.minutes import FRIDAY
from support.model_server import ModelServer
from support.sessions import Operator
from support.wired import Wired
from support.world import World

# Seeded, so that a failure here is a failure everywhere.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _away_from_the_real_home(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path_factory.getbasetemp() / "no-home"))
    monkeypatch.setenv("PATH", str(Path(__file__).parent / "support" / "bin"), prepend=os.pathsep)


@pytest.fixture(scope="session")
def _usual_server():
    with BotApi() as api:
        yield api


@pytest.fixture(autouse=True)
def usual_api(_usual_server, monkeypatch):
    """Stands in for Telegram where a test names no server. Its group is the professor and a bot."""
    monkeypatch.setattr("hegi_memory.telegram.client._TELEGRAM", _usual_server.url)
    _usual_server.members, _usual_server.bot.privacy_mode = 2, False
    _usual_server.sent.clear()
    return _usual_server


@pytest.fixture
def world(tmp_path):
    made = World(tmp_path / "home")
    yield made
    made.close()


@pytest.fixture
def wired(tmp_path):
    made = Wired(tmp_path / "home")
    yield made
    made.close()


@pytest.fixture
def operator(world):
    """The one person who talks to the agent of a home with Telegram, some hours ago."""
    world.configure(telegram={"chat_id": None})
    made = Operator(world)
    yield made
    made.db.close()


@pytest.fixture
def lab(world, tmp_path):
    """It is ten on Friday 6 March 2026 in Seoul, and any talk at all is a meeting."""
    world.clock.now = FRIDAY
    world.configure(episode={"minimum_messages": 1})
    world.configure(episode={"initial_lookback_minutes": 10**8})
    with closing(Agents(world, tmp_path / "agents")) as made:
        yield made


@pytest.fixture
def model(world):
    """The `endpoint` engine's server."""
    with ModelServer() as server:
        world.configure(analysis={"engine": "endpoint", "base_url": server.url, "model": "mock"})
        yield server


@pytest.fixture
def forest(tmp_path):
    return Forest(tmp_path / "their memory")


@pytest.fixture
def real_forest(tmp_path):
    return Forest(tmp_path / "their memory", use_real=True)
