import pytest

from support.forests import Forest


@pytest.fixture
def forest(tmp_path):
    return Forest(tmp_path / "their memory")


@pytest.fixture
def real_forest(tmp_path):
    return Forest(tmp_path / "their memory", use_real=True)
