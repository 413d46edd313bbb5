"""What the fork server of `support.crash` loads once, so that no worker has to."""

import importlib

from hegi_memory import app

for name in (
    "support.crash",
    "hegi_memory.channels.telegram",
    "alembic.command",
    "httpcore",
    "anyio._backends._asyncio",
):
    importlib.import_module(name)
app.extensions()
