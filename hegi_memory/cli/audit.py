"""`hegi audit`."""

from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.viewer import is_in_a_chat
from hegi_memory.errors import HegiError
from hegi_memory.memory.audit import examine

_SHOWN = 50


def show(inv: Invocation) -> int:
    with session.reading_own(inv) as rt, inv.progress("Checking"):
        found = examine(rt)
    problems = [*found.faults, *found.outside]
    if is_in_a_chat():  # a file's name can tell what is in it
        problems = ["run `hegi audit` at a terminal to see it" for _ in problems[:1]]
    inv.emit({"ok": not problems, "memories": found.memories, "problems": problems})
    for line in problems[:_SHOWN]:
        inv.say(f"✗ {line}")
    if len(problems) > _SHOWN:
        inv.say(f"…and {len(problems) - _SHOWN:,} more; --json lists them all.")
    verdict = f"Problems: {len(problems):,}." if problems else "All is as it was approved."
    inv.say(f"Memories: {found.memories:,}. Ledger entries: {found.entries:,}. {verdict}")
    if found.outside:
        _offer(inv)
    return 1 if problems else 0


def _offer(inv: Invocation) -> None:
    try:
        session.request(inv, "adopt", {})
    except HegiError as error:
        inv.warn(f"hegi: the outside changes could not be offered for approval: {error}")
    else:
        inv.say("Outside changes are not recalled until accepted: see `hegi proposals --open`.")
