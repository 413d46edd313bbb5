"""How a command learns of the worker without touching its lock."""

import json
import os
import time
from contextlib import suppress
from typing import Any

import psutil

from hegi_memory.home import Home
from hegi_memory.util.files import write_atomic

EVERY_SECONDS = 30
# One step can take minutes, and the worker beats only between steps.
_STALE_SECONDS = 3600


def beat(home: Home, *, running: bool, detail: str = "", in_gateway: bool = False) -> None:
    """`detail` is what is wrong: why it does not run, or what it runs in spite of."""
    record = {"pid": os.getpid(), "at": time.time(), "running": running}
    with suppress(OSError):
        write_atomic(home.heartbeat, json.dumps(record | {"detail": detail, "gateway": in_gateway}))


def read(home: Home) -> dict[str, Any]:
    """`{running, pid, gateway, detail}`."""
    try:
        record = json.loads(home.heartbeat.read_bytes())
        if abs(time.time() - record["at"]) < _STALE_SECONDS and psutil.pid_exists(record["pid"]):
            return {name: record[name] for name in ("running", "pid", "gateway", "detail")}
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return {"running": False, "pid": None, "gateway": False, "detail": ""}


def is_absent(home: Home) -> bool:
    """Whether no worker lives, not even one that waits."""
    return read(home)["pid"] is None
