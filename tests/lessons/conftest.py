import pytest

from support.sessions import Operator


@pytest.fixture
def operator(world):
    """Somebody who talks to the agent of a home with Telegram, some hours before the present."""
    made = Operator(world)
    yield made
    made.db.close()
