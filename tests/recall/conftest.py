import pytest


@pytest.fixture
def world(world):
    """A busy machine must not make a turn miss its deadline."""
    world.configure(recall={"timeout_seconds": 60})
    return world
