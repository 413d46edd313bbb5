"""`hegi meetings` and `hegi actions`."""

from rich.table import Table

from hegi_memory.api.queries import Held
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import InputError
from hegi_memory.model import orders
from hegi_memory.model.minutes import ActionItem
from hegi_memory.model.proposals import Report
from hegi_memory.report import archive
from hegi_memory.report.minutes import sections
from hegi_memory.util import codec
from hegi_memory.util.text import printable


def meetings(inv: Invocation) -> int:
    with session.queries(inv, own=True) as ask:
        if not inv.args.id:
            _all(inv, ask.meetings())
        elif (held := ask.minutes(inv.args.id.strip())).report:
            _minutes(inv, held.report, held)
        else:
            inv.emit(held.summary)
            inv.say("{id} has no minutes: it is {state}. {reason}".format(**held.summary).strip())
    return 0


def _all(inv: Invocation, rows: list[dict[str, object]]) -> None:
    inv.emit(rows)
    if not rows:
        inv.say("No meeting yet. One is reported after `episode.quiet_minutes` of silence.")
    elif not inv.json:
        table = Table(box=None, pad_edge=False)
        for heading in ("ID", "Started", "Messages", "State", "Title, or why not"):
            table.add_column(heading, no_wrap=" " not in heading, overflow="fold")
        for row in rows:
            started = str(row["started_at"])[:16].replace("T", " ")
            cells = (
                row["id"],
                started,
                row["messages"],
                row["state"],
                row["reason"] or row["title"],
            )
            table.add_row(*(printable(str(cell)) for cell in cells))
        inv.console.print(table)


def _minutes(inv: Invocation, report: Report, held: Held) -> None:
    summary, listed, files = held.summary, held.proposals, held.files
    document = archive.document(report, listed)
    for entry, proposal in zip(document["proposals"], listed, strict=True):
        entry["state"] = proposal.state
    inv.emit({**summary, **document, "report": report.id, "archive": files})
    if inv.json:
        return
    cited = [
        "m{id}  {time}  {speaker} ({source} {message_id})  {link}".format(**c, time=c["at"][11:16])
        for c in document["cited_messages"]
    ]
    closing = {
        f"Proposals of {report.id}": [f"{p.number}. [{p.state}] {p.text}" for p in listed],
        "Cited messages": [line.rstrip() for line in cited],
        "Archived as": files,
    }
    blocks = ["\n".join([heading, *lines]) for heading, lines in closing.items() if lines]
    inv.say("\n\n".join([*sections(report, whole=True), *blocks]))


def actions(inv: Invocation) -> int:
    with session.queries(inv, own=True) as ask:
        items, today = ask.actions(), ask.rt.config.local_day(ask.rt.clock())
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
        item = codec.load(ActionItem, session.request(inv, orders.FinishAction(item.action_id)))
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
