"""Tells whether this process is a Hermes gateway."""

import json
import os

from hegi_memory.home import Home


def is_this_process(home: Home) -> bool:
    """False at first even in a gateway: Hermes loads plugins before it writes the file."""
    try:
        return bool(json.loads((home.root / "gateway.pid").read_bytes())["pid"] == os.getpid())
    except (OSError, ValueError, KeyError, TypeError):
        return False
