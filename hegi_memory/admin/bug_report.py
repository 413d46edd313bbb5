"""The report for a bug tracker.

It is built only from values that cannot hold a secret, an id or anyone's words: versions, counts,
states and switches. Error texts and paths are left out, since no filter could vouch for them.
"""

import platform
import re
import sqlite3
from contextlib import suppress
from typing import Any

from hegi_memory import __version__
from hegi_memory.admin.diagnostic import diagnose
from hegi_memory.admin.doctor import examine
from hegi_memory.config import load_config
from hegi_memory.errors import ConfigError
from hegi_memory.hermes.dependencies import version_of
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat

_LIBRARIES = ("hermes-agent", "sqlalchemy", "alembic", "pydantic", "python-telegram-bot")
_CHOICES = ("auto", "all", "en", "ko", "hermes", "endpoint", "rules")
_STORES = ("embedded", "forest-cli", "mcp")


def report(home: Home, host: Host) -> dict[str, Any]:
    found, beat = diagnose(home), heartbeat.read(home)
    config = None
    with suppress(ConfigError):
        config = _outline(load_config(home).model_dump(by_alias=True, exclude={"extensions"}))
    return {
        "versions": {
            "hegi-memory": __version__,
            "python": platform.python_version(),
            "sqlite": sqlite3.sqlite_version,
            "system": f"{platform.system()} {platform.machine()}",
            **{name: version_of(name) for name in _LIBRARIES},
        },
        "checks": [{"name": check.name, "status": check.status} for check in examine(home, host)],
        "worker": {"running": beat["running"], "gateway": beat["gateway"]},
        "configuration": config,
        "schema": found.schema,
        "problems": len(found.problems),
        "rows": found.counts,
        "queues": found.queues,
        "dead_letters": [re.sub(r"[0-9]{3,}", "#", step) for step in found.dead_steps],
    }


def _outline(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _outline(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_outline(item) for item in value]
    is_plain = isinstance(value, int | float) or not value or value in _CHOICES + _STORES
    return value if is_plain else "(set)"
