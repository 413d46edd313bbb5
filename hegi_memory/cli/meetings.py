"""`hegi minutes`, `meetings` and `actions`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.table import Table

from hegi_memory.api.queries import Held, Queries, as_json
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import InputError
from hegi_memory.language import dates, transcripts
from hegi_memory.model import orders
from hegi_memory.model.proposals import Report
from hegi_memory.records import filing
from hegi_memory.records.actions import Task, id_of
from hegi_memory.report import archive
from hegi_memory.report.minutes import sections
from hegi_memory.util.text import one_line, printable

_MEETINGS = ("ID", "Started", "Messages", "State", "Title, or why not")
_TASKS = ("ID", "Due", "Status", "Owner", "Task")


def minutes(inv: Invocation) -> int:
    session.require_terminal("a transcript's minutes")
    path, day = Path(inv.args.file).expanduser().absolute(), inv.args.date
    transcripts.read(path)
    with session.client(inv).reading(own=True) as rt:
        known = rt.conversations
    chat_id = inv.args.chat_id or known.first.id
    # The conversation decides who may see it, so that is never guessed.
    if chat_id not in known.by_chat if inv.args.chat_id else len(known.groups) > 1:
        held = ", ".join(group.id for group in known.groups) or "none is configured"
        raise InputError(f"--chat-id must name the group whose meeting this was: {held}")
    order = orders.ReadTranscript(str(path), known.at(chat_id).id, str(day or ""))
    name = session.request(inv, order)
    with session.queries(inv, own=True) as ask:
        meeting = ask.minutes(name)
    listed = [as_json(inv.home, proposal) for proposal in meeting.proposals]
    report = meeting.report
    inv.emit({**meeting.summary, "report": report and report.id, "proposals": listed})
    if report is None:
        inv.warn(f"hegi: {name} has no minutes yet; see `hegi status`")
        return 1
    inv.say("\n\n".join(sections(report, whole=True)) + "\n")
    for proposal in meeting.proposals:
        inv.say(f"{proposal.number}. [{proposal.state}] {proposal.text}")
    if not day:
        inv.say(f"The meeting is dated {report.date}. If that is wrong, give --date.")
    inv.say(f"Filed as report {report.id}. Nothing is kept until an approver replies to it.")
    return 0


def meetings(inv: Invocation) -> None:
    with session.queries(inv, own=True) as ask:
        if not inv.args.id:
            inv.emit(rows := ask.meetings())
            if not rows:
                quiet = f"{ask.rt.config.episode.quiet_minutes:g}"
                when = f"One is reported after {quiet} minutes of silence."
                how = "No group is set up; `hegi setup` finds yours."
                inv.say(f"No meeting yet. {when if ask.rt.conversations.groups else how}")
            _table(inv, _MEETINGS, list(map(_cells, rows)))
        elif (held := ask.minutes(inv.args.id.strip())).report:
            _minutes(inv, held.report, held)
        else:
            inv.emit(held.summary)
            inv.say("{id} has no minutes: it is {state}. {reason}".format(**held.summary).strip())


def _cells(row: dict[str, Any]) -> tuple[object, ...]:
    started = row["started_at"][:16].replace("T", " ")
    return row["id"], started, row["messages"], row["state"], row["reason"] or row["title"]


def _minutes(inv: Invocation, report: Report, held: Held) -> None:
    summary, listed, files = held.summary, held.proposals, held.files
    document = archive.document(report, listed)
    for entry, proposal in zip(document["proposals"], listed, strict=True):
        entry["state"] = proposal.state
    for entry in document["cited_messages"]:
        entry["text"] = filing.safe(held.said.get(entry["id"], ""))
    cited = [
        "m{id}  {0}  {speaker} ({source} {message_id})  {link}".format(c["at"][11:16], **c).rstrip()
        + f"\n    {one_line(c['text'], 600) or '(its text is no longer kept)'}"
        for c in document["cited_messages"]
    ]
    closing = {
        f"Proposals of {report.id}": [f"{p.number}. [{p.state}] {p.text}" for p in listed],
        "Cited messages": cited,
        "Archived as": files,
    }
    blocks = ["\n".join([heading, *lines]) for heading, lines in closing.items() if lines]
    text = "\n\n".join([*sections(report, whole=True, with_ids=True), *blocks])
    inv.emit({**summary, **document, "report": report.id, "archive": files}, [text])


def actions(inv: Invocation) -> None:
    with session.queries(inv, own=True) as ask:
        tasks = ask.tasks()
        order = _order(inv, ask, tasks) if inv.args.verb else None
    if order:
        _change(inv, order, tasks)
        return
    listed = [task for task in tasks if inv.args.all or task.item.status == "open"]
    inv.emit([task.as_json() for task in listed])
    if not listed:
        inv.say("No action item is open." if tasks else "No meeting has set an action item yet.")
    _tasks(inv, listed)


def _order(inv: Invocation, ask: Queries, tasks: list[Task]) -> orders.SetTask:
    args, known = inv.args, ask.rt.conversations

    def day(words: str, chat_id: str) -> str:
        found = dates.meant(words, known.at(chat_id).local_time(ask.rt.clock()).date())
        if len(found) != 1:
            raise InputError(f"“{words}” is not one day; write it as 2026-03-20, or as Friday")
        return found[0].day.isoformat()

    if args.verb == "add":
        chat, owner = session.origin(inv).partition(":")[2], _line(args.owner or "")
        if not (title := _line(" ".join(args.words))):
            raise InputError("say what the task is: hegi actions add TITLE")
        due = day(args.due, chat) if args.due else None
        return orders.SetTask("", "open", owner, due, title, chat)
    name, rest = "".join(args.words[:1]), _line(" ".join(args.words[1:]))
    if not name or bool(rest) == (args.verb == "done") or args.owner or args.due or args.chats:
        value = {"due": " DATE", "assign": " NAME"}.get(args.verb, "")
        raise InputError(f"say which item, and only this: hegi actions {args.verb} ID{value}")
    task = next((task for task in tasks if task.item.action_id in (name, id_of(name))), None)
    if task is None:
        raise InputError(f"no action item has the id {name}; see `hegi actions`")
    if args.verb == "due":
        return orders.SetTask(task.item.action_id, "open", deadline=day(rest, task.chat_id))
    return orders.SetTask(task.item.action_id, None if rest else "done", owner=rest or None)


def _line(words: str) -> str:
    return one_line(filing.safe(words), 300)


def _change(inv: Invocation, order: orders.SetTask, before: list[Task]) -> None:
    was = next((task.item.status for task in before if task.item.action_id == order.id), "open")
    is_closed = order.status == "done" and was != "open"
    name = order.id if is_closed else session.request(inv, order)
    with session.queries(inv, own=True) as ask:
        (task,) = [task for task in ask.tasks() if task.item.action_id == name]
    inv.emit(task.as_json())
    if order.status == "done":
        inv.say(f"{f'Already {was}' if is_closed else 'Done'}: {task.item.title}")
    else:
        _tasks(inv, [task])


def _tasks(inv: Invocation, tasks: list[Task]) -> None:
    rows = []
    for task in tasks:
        item, status = task.item, "overdue" if task.is_overdue else task.item.status
        rows.append((item.action_id, item.deadline or "-", status, item.owner or "-", item.title))
    _table(inv, _TASKS, rows)


def _table(inv: Invocation, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, no_wrap=heading not in ("Owner", headings[-1]), overflow="fold")
    for row in rows:
        is_late = ("Status", "overdue") in zip(headings, row, strict=True)
        table.add_row(*(printable(str(cell)) for cell in row), style="red" if is_late else None)
    if rows and not inv.json:
        inv.console.print(table)
