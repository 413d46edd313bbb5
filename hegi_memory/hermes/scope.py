"""Lends the worker its profile's credentials in a gateway that serves several profiles.

Such a gateway keeps them in context variables that are set only inside an agent's turn, and
refuses a model call from any other thread.
"""

import contextvars
from pathlib import Path
from typing import Any

from hegi_memory.home import Home

_SECRETS = "_SECRET_SCOPE"
_HOME = "_HERMES_HOME_OVERRIDE"
_kept: dict[Path, list[tuple[contextvars.ContextVar[Any], Any]]] = {}


def keep(home: Home) -> None:
    """Call it inside a turn. A turn of another profile is ignored: its keys are not ours."""
    found = {var.name: (var, value) for var, value in contextvars.copy_context().items()}
    if _SECRETS in found and _HOME in found and Path(str(found[_HOME][1])).resolve() == home.root:
        _kept[home.root] = [found[_SECRETS], found[_HOME]]


def context(home: Home) -> contextvars.Context:
    """The caller's context, with the credentials of this home's last turn."""
    lent = contextvars.copy_context()
    for var, value in _kept.get(home.root, ()):
        lent.run(var.set, value)
    return lent
