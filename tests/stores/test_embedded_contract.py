import pytest

from hegi_memory.config import Config
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.stores.embedded import EmbeddedStore
from hegi_memory.testing import StoreContract


class TestEmbedded(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        return lambda: EmbeddedStore(Setup(Home(tmp_path), Config()))
