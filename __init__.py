"""The way in for `hermes plugins install`, which loads this folder under a name of its own."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any


def register(ctx: Any) -> None:
    # Not through sys.path: that would also expose `tests` and `scripts` to all of Hermes.
    if "hegi_memory" not in sys.modules:
        source = Path(__file__).resolve().parent / "hegi_memory" / "__init__.py"
        spec = importlib.util.spec_from_file_location("hegi_memory", source)
        if spec is None or spec.loader is None:
            raise ImportError(f"cannot load {source}")
        package = sys.modules["hegi_memory"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
    importlib.import_module("hegi_memory.plugin").register(ctx)
