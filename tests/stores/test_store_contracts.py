import pytest

from hegi_memory.config import Config
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.stores.embedded import EmbeddedStore
from hegi_memory.testing import StoreContract
from support.forests import Forest, assert_real_forest, needs_real


class TestEmbedded(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        return lambda: EmbeddedStore(Setup(Home(tmp_path), Config()))


class TestForestCli(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        return lambda: Forest(tmp_path).open("forest-cli")


@needs_real
class TestForestCliWithTheRealCommand(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        forest = Forest(tmp_path, use_real=True)
        yield lambda: forest.open("forest-cli")
        assert_real_forest(forest.root)


class TestMcp(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        return lambda: Forest(tmp_path).open("mcp")
