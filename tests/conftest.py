import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, so that a failure here is a failure everywhere.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _away_from_the_real_home(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path_factory.getbasetemp() / "no-home"))
    monkeypatch.setenv("PATH", str(Path(__file__).parent / "support" / "bin"), prepend=os.pathsep)


@pytest.fixture
def world(tmp_path):
    from support.world import World

    made = World(tmp_path / "home")
    yield made
    made.close()
