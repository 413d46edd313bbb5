"""Reading action items as they stand, and recording what changed them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, delete, exists, func, insert, select

from hegi_memory.db.schema import actions, messages
from hegi_memory.errors import InputError
from hegi_memory.language import names
from hegi_memory.model.conversations import Conversation, Viewer
from hegi_memory.model.minutes import ActionItem
from hegi_memory.util import codec

_TERMINAL = "terminal"
_SOON_DAYS, _DEAD_DAYS, _UNDATED_DEAD_DAYS = 7, 30, 60
# A meeting is compared with no more than this, so that its cost does not grow with the years.
_MOST_COMPARED = 300


class Task(NamedTuple):
    """An item as it stands on one day, in the zone of its conversation."""

    item: ActionItem
    chat_id: str
    changed_at: float
    today: date
    idle_days: int

    @property
    def days_left(self) -> int | None:
        try:
            return (date.fromisoformat(self.item.deadline or "") - self.today).days
        except ValueError:  # none, or HEGI's free text
            return None

    @property
    def is_dead(self) -> bool:
        if self.days_left is None:
            return self.idle_days >= _UNDATED_DEAD_DAYS
        return min(self.idle_days, -self.days_left) >= _DEAD_DAYS

    @property
    def is_overdue(self) -> bool:
        return self.item.status == "open" and (self.days_left or 0) < 0

    def as_json(self) -> dict[str, Any]:
        return {"id": self.item.action_id, **codec.dump(self.item), "overdue": self.is_overdue}


def listed(conn: Connection, viewer: Viewer, now: float, *, only_open: bool = False) -> list[Task]:
    """Those that `viewer` may see: the soon due, then the recent, and the long dead last."""
    known = viewer.conversations
    chats = conn.scalars(select(actions.c.chat_id).distinct())
    seen = [chat for chat in chats if viewer.may_see(known.place(chat).audience)]
    query = _standing().where(actions.c.chat_id.in_(seen))
    rows = conn.execute(query.filter_by(status="open") if only_open else query)
    return sorted((_task(row, known.at(row.chat_id), now) for row in rows), key=_place)


def open_before(
    conn: Connection, meeting_id: str, talk: Conversation, now: float
) -> tuple[list[ActionItem], int]:
    """The live ones of what would be open had this meeting not been analysed, and the count."""
    query = _standing(meeting_id).where(actions.c.chat_id.in_(talk.chats)).filter_by(status="open")
    changed = func.date(actions.c.changed_at, "unixepoch")
    lately = func.max(changed, func.ifnull(actions.c.deadline, ""))
    rows = conn.execute(query.order_by(lately.desc()).limit(_MOST_COMPARED))
    tasks = sorted((_task(row, talk, now) for row in rows), key=_place)
    count = conn.execute(select(func.count()).select_from(query.subquery())).scalar_one()
    return [task.item for task in tasks], count


def set_in(conn: Connection, meeting_id: str) -> list[ActionItem]:
    """The items that this meeting set, as they stand."""
    rows = conn.execute(_standing().filter_by(meeting_id=meeting_id))
    return sorted(map(_item, rows), key=lambda item: item.source_message_ids)


def record(
    conn: Connection, items: Iterable[ActionItem], *, meeting_id: str, chat_id: str, at: float
) -> None:
    """What a meeting set or changed, in place of what its last revision did."""
    before = conn.execute(select(actions).filter_by(changed_by=meeting_id))
    # What a revision only repeats must not overrule what a person has changed since.
    since = {(row.action_id, row.status, row.owner, row.deadline): row.changed_at for row in before}
    conn.execute(delete(actions).where(actions.c.changed_by == meeting_id))
    for item in items:
        said = since.get((item.action_id, item.status, item.owner, item.deadline), at)
        add(conn, item, chat_id, said, meeting_id)


def add(conn: Connection, item: ActionItem, chat_id: str, at: float, by: str = _TERMINAL) -> None:
    row = {**codec.dump(item), "changed_by": by, "chat_id": chat_id, "changed_at": at}
    conn.execute(insert(actions).prefix_with("OR REPLACE"), row)


def change(
    conn: Connection, action_id: str, now: float, by: str = _TERMINAL, **values: Any
) -> ActionItem:
    """By a person, outside any meeting. A value that is None stays as it is."""
    last = conn.execute(_standing().filter_by(action_id=action_id)).first()
    if last is None:
        raise InputError(f"no action item has the id {action_id}; see `hegi actions`")
    item = replace(_item(last), **{name: v for name, v in values.items() if v is not None})
    # Later than the row it follows, even if the clock has gone back.
    add(conn, item, last.chat_id, max(now, last.changed_at + 1), by)
    return item


def id_of(typed: str) -> str:
    return "a-" + typed.strip().lower().removeprefix("a-")


def is_owner(conn: Connection, task: Task, person: str, called: str) -> bool:
    """A name is its first bearer's in that chat, since anyone can take it later."""
    spoke = select(messages.c.speaker, messages.c.speaker_id).filter_by(chat_id=task.chat_id)
    spoke = spoke.where(messages.c.speaker_id != "").group_by("speaker", "speaker_id")
    known = conn.execute(spoke.order_by(func.min(messages.c.at))).all()
    bearers = {called or person: person} | {row.speaker: row.speaker_id for row in reversed(known)}
    among = [row.speaker for row in known]
    return any(
        bearers.get(names.find(owner, among) or names.find(owner, [*among, called])) == person
        for owner in task.item.owners
    )


def _standing(without: str = "") -> Select[Any]:
    """The last row of each item. `without` is a meeting, which is taken not to have happened."""

    def counts(table: Any) -> list[ColumnElement[bool]]:
        return [table.c.changed_by != without, table.c.meeting_id != without] if without else []

    this, other = actions.c, actions.alias()
    is_tie = (other.c.changed_at == this.changed_at) & (other.c.changed_by > this.changed_by)
    later = (other.c.action_id == this.action_id, (other.c.changed_at > this.changed_at) | is_tie)
    return select(actions).where(*counts(actions), ~exists().where(*later, *counts(other)))


def _item(row: Row[Any]) -> ActionItem:
    return codec.load(ActionItem, row._asdict())


def _task(row: Row[Any], talk: Conversation, now: float) -> Task:
    today = talk.local_time(now).date()
    idle = (today - talk.local_time(row.changed_at).date()).days
    return Task(_item(row), row.chat_id, row.changed_at, today, idle)


def _place(task: Task) -> tuple[object, ...]:
    item, left = task.item, task.days_left
    is_soon = left is not None and abs(left) <= _SOON_DAYS
    when = (0, left) if is_soon else (1 + task.is_dead, task.idle_days)
    return (item.status != "open", *when, item.deadline or "9", item.source_message_ids, item.title)
