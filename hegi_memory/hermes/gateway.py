"""Tells whether this process is a Hermes gateway."""

import json
import os

from hegi_memory.home import Home


def is_this_process(home: Home) -> bool:
    """False at first even in a gateway: Hermes loads plugins before it writes the file."""
    return recorded_pid(home) == os.getpid()


def recorded_pid(home: Home) -> int | None:
    """A gateway that was killed leaves its own behind."""
    try:
        return int(json.loads((home.root / "gateway.pid").read_bytes())["pid"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
