"""A private copy of a home's databases, made without connecting to them."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hegi_memory.hermes import programs
from hegi_memory.home import Home
from hegi_memory.memory import bytecopy
from hegi_memory.util.files import private_dir


@contextmanager
def snapshot(home: Home) -> Iterator[Home]:
    """A throwaway home that holds `state.db` and `inbox.db`, where the real one has them."""
    with tempfile.TemporaryDirectory(prefix="hegi-copy-") as folder:
        copy = Home(Path(folder))
        paths = (private_dir(copy.data), home.state, home.inbox)
        command = (sys.executable, "-I", "-S", bytecopy.__file__, *paths)
        programs.require("copying the databases", command)
        yield copy
