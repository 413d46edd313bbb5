"""`hegi uninstall --keep-data`."""

from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import activation, settings
from hegi_memory.hermes.dependencies import PLUGIN


def run(inv: Invocation) -> int:
    root = inv.home.root
    if not (root / "config.yaml").exists():
        raise InputError(f"{root} has no config.yaml, so no plugin is enabled there")
    backup = activation.switch(root, off=[PLUGIN]).apply()
    if activation.is_enabled(root, PLUGIN) and settings.read(root).is_managed("plugins.disabled"):
        raise HegiError("a managed configuration keeps the plugin on; ask its administrator")
    inv.say(f"{PLUGIN} is disabled in {root}. It stops with `hermes gateway restart`.")
    inv.say(f"Configuration, state, memories and archive stay in {inv.home.data}.")
    inv.say(f"To come back: {activation.ENABLE}")
    inv.emit({"disabled": True, "kept": inv.home.data, "backup": backup})
    return 0
