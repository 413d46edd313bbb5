"""Every table of `state.db`, one module to a subject. Times are epoch seconds.

The names avoid HEGI's eight, so that one file can hold both sets and a rollback still runs on it.
"""

import importlib
import pkgutil

from sqlalchemy import MetaData

from hegi_memory.db.schema import metadata


def declared() -> MetaData:
    """All the tables, as the migrations must produce them."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return metadata
