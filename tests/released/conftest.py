import json
import tarfile
from pathlib import Path

import pytest
import yaml

from support.world import Posted, World


@pytest.fixture(scope="session")
def kept(tmp_path_factory):
    """The folder of the homes that release 1 wrote. See `make_homes.py`."""
    folder = tmp_path_factory.mktemp("release-1")
    with tarfile.open(Path(__file__).with_name("homes.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def open_home():
    """A world on a home that exists, with the time and the chat of its `facts.json`."""
    opened = []

    def open_home(root):
        config = root / "hegi" / "config.yaml"
        written = config.read_bytes()
        opened.append(world := World(root))
        config.write_bytes(written)
        world.settings = yaml.safe_load(written)
        facts = json.loads((root / "facts.json").read_text())
        world.clock.now = facts["now"]
        world.chat.posted += [Posted(**message) for message in facts["posted"]]
        world.chat.ids = iter(range(1000, 2000))
        world.sent_before = facts["sent"]
        return world

    yield open_home
    for world in reversed(opened):
        world.close()
