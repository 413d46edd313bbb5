import pytest

from support.sessions import Operator


@pytest.fixture
def operator(world):
    """The one person who talks to the agent of a home with Telegram, some hours ago."""
    world.configure(telegram={"chat_id": None})
    made = Operator(world)
    yield made
    made.db.close()
