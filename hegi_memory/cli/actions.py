"""`hegi actions`: what is still to do."""

from rich.table import Table

from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.errors import InputError
from hegi_memory.model.minutes import ActionItem
from hegi_memory.records import actions
from hegi_memory.util import codec
from hegi_memory.util.text import printable


def show(inv: Invocation) -> int:
    with session.reading_own(inv) as rt, rt.db.read() as conn:
        items = actions.current(conn, viewer_of(inv, rt))
        today = rt.config.local_day(rt.clock())
    if inv.args.verb:
        return _finish(inv, items, today)
    listed = [item for item in items if inv.args.all or item.status == "open"]
    inv.emit([_described(item, today) for item in listed])
    if not listed:
        inv.say("No action item is open." if items else "No meeting has set an action item yet.")
    elif not inv.json:
        inv.console.print(_table(listed, today))
    return 0


def _finish(inv: Invocation, items: list[ActionItem], today: str) -> int:
    if not inv.args.id:
        raise InputError("say which item is done: hegi actions done ID")
    wanted = "a-" + inv.args.id.strip().lower().removeprefix("a-")
    item = next((item for item in items if item.action_id in (inv.args.id, wanted)), None)
    if item is None:
        raise InputError(f"no action item has the id {inv.args.id}; see `hegi actions`")
    if item.status == "open":
        item = codec.load(ActionItem, session.request(inv, "action-done", {"id": item.action_id}))
        inv.say(f"Done: {item.title}")
    else:
        inv.say(f"Already {item.status}: {item.title}")
    inv.emit(_described(item, today))
    return 0


def _described(item: ActionItem, today: str) -> dict[str, object]:
    return {"id": item.action_id, **codec.dump(item), "overdue": item.is_overdue(today)}


def _table(items: list[ActionItem], today: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in ("ID", "Due", "Status", "Owner", "Task"):
        table.add_column(heading, no_wrap=heading not in ("Owner", "Task"), overflow="fold")
    for item in items:
        status = "overdue" if item.is_overdue(today) else item.status
        cells = (item.action_id, item.deadline or "-", status, item.owner or "-", item.title)
        table.add_row(*map(printable, cells), style="red" if status == "overdue" else None)
    return table
