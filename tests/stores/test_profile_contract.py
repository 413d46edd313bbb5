from dataclasses import replace

import pytest

from hegi_memory.config import Config
from hegi_memory.home import Home
from hegi_memory.hookspecs import Setup
from hegi_memory.stores.builtin import hegi_stores
from hegi_memory.testing import StoreContract
from hegi_memory.util.text import digest


class ProfileContract(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        return lambda: hegi_stores()[self.name](Setup(Home(tmp_path), Config(), str(tmp_path)))


class TestMemoryFile(ProfileContract):
    name = "memory"


class TestUserFile(ProfileContract):
    name = "user"


class TestErrorBank(ProfileContract):
    name = "error-bank"

    def change(self, text):
        return replace(super().change(text), fields={"id": f"python/e{digest(text)[:8]}"})
