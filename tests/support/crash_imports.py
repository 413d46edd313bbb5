"""What the fork server of `support.crash` loads once, so that no worker has to."""

import importlib

from hegi_memory import app
from hegi_memory.model.approvals import Approval, Reply, Shown
from hegi_memory.model.memory import Commit
from hegi_memory.model.proposals import Candidate, Finding, Report
from hegi_memory.stores.journaled import Staged
from hegi_memory.util import codec

for name in (
    "support.crash",
    "hegi_memory.telegram.channel",
    "httpcore",
    "anyio._backends._asyncio",
):
    importlib.import_module(name)
for kind in (Approval, Reply, Shown, Commit, Candidate, Finding, Report, Staged):
    codec._adapter(kind)
app.extensions()
