"""`hegi backup` and `hegi restore`."""

from dataclasses import asdict

from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.viewer import require_terminal
from hegi_memory.config import load_config
from hegi_memory.errors import HegiError
from hegi_memory.memory.restore import rebuild
from hegi_memory.util import addresses
from hegi_memory.util.locks import FileLock


def backup(inv: Invocation) -> int:
    path = str(addresses.path(inv.home, session.request(inv, "backup", {})))
    inv.say(f"Backed up to {path}")
    inv.emit({"ok": True, "path": path})
    return 0


def restore(inv: Invocation) -> int:
    require_terminal("a restore")
    config, apply, lock = load_config(inv.home), inv.args.apply, FileLock(inv.home.lock)
    if apply and not config.terminal_may_approve:
        raise HegiError(
            "a restore changes memory, and the terminal may not do that here. "
            "Set `memory.terminal_approval: true` for as long as it takes; meanwhile any "
            "program that runs as you can approve"
        )
    if apply and not lock.acquire():
        raise HegiError("a worker is running on this home; stop the gateway first")
    try:
        with inv.progress("Restoring" if apply else "Rehearsing the restore"):
            result = rebuild.restore(inv.home, config, inv.args.backup, apply=apply)
    finally:
        lock.release()
    inv.emit({"ok": True, "applied": apply, **asdict(result)})
    source = result.backup or "the backups of single commits"
    inv.say(f"{'Restored' if apply else 'Would restore'} {source}.")
    inv.say(f"Memories: {result.memories:,}. Later commits included: {result.replayed:,}.")
    for label, lines in (
        ("Passed over, since it is damaged", result.damaged),
        ("Lost", result.lost),
        ("Overwritten", result.overwritten),
        ("Stays removed", result.removals_kept),
        ("In doubt (see `hegi dead-letters`)", result.in_doubt),
        ("Superseded, since it may have been answered", result.superseded),
    ):
        for line in lines:
            inv.say(f"{label}: {line}")
    unchanged = "Nothing was changed; --apply does it."
    inv.say(f"The state before it is in {result.saved}" if apply else unchanged)
    return 0
