import pytest

from support.wired import Wired


@pytest.fixture
def wired(tmp_path):
    made = Wired(tmp_path / "home")
    yield made
    made.close()
