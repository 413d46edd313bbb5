from contextlib import closing

import pytest

from support.agents import Agents


@pytest.fixture
def lab(world, tmp_path):
    with closing(Agents(world, tmp_path / "agents")) as made:
        yield made
