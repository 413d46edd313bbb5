"""Reading action items as they stand, and recording what changed them."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from hegi_memory.db.schema import actions
from hegi_memory.errors import InputError
from hegi_memory.model.audience import of_chat
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.minutes import ActionItem
from hegi_memory.util import codec

_TERMINAL = "terminal"


def current(conn: Connection, viewer: Viewer) -> list[ActionItem]:
    """Every item that `viewer` may see, the nearest deadline first."""
    chats = conn.scalars(select(actions.c.chat_id).distinct())
    return _latest(conn, actions.c.chat_id.in_([c for c in chats if viewer.may_see(of_chat(c))]))


def open_before(conn: Connection, meeting_id: str, chats: Collection[str]) -> list[ActionItem]:
    """What would be open in these chats if this meeting had not been analysed."""
    others = (actions.c.changed_by != meeting_id, actions.c.meeting_id != meeting_id)
    found = _latest(conn, actions.c.chat_id.in_(chats), *others)
    return [item for item in found if item.status == "open"]


def set_in(conn: Connection, meeting_id: str) -> list[ActionItem]:
    """The items that this meeting set, as they stand."""
    return _latest(conn, actions.c.meeting_id == meeting_id)


def record(
    conn: Connection, items: Iterable[ActionItem], *, meeting_id: str, chat_id: str, at: float
) -> None:
    """What a meeting set or changed, in place of what its last revision did."""
    conn.execute(delete(actions).where(actions.c.changed_by == meeting_id))
    for item in items:
        _add(conn, item, meeting_id, chat_id, at)


def finish(conn: Connection, action_id: str, now: float) -> ActionItem:
    """Mark an item as done, from the terminal."""
    mine = actions.c.action_id == action_id
    query = select(actions.c.chat_id, actions.c.changed_at).where(mine)
    last = conn.execute(query.order_by(actions.c.changed_at.desc())).first()
    if last is None:
        raise InputError(f"no action item has the id {action_id}; see `hegi actions`")
    done = replace(_latest(conn, mine)[0], status="done")
    # Later than the row it follows, even if the clock has gone back.
    _add(conn, done, _TERMINAL, last.chat_id, max(now, last.changed_at + 1))
    return done


def _add(conn: Connection, item: ActionItem, by: str, chat_id: str, at: float) -> None:
    row = {**codec.dump(item), "changed_by": by, "chat_id": chat_id, "changed_at": at}
    conn.execute(insert(actions).prefix_with("OR REPLACE"), row)


def _latest(conn: Connection, *where: ColumnElement[bool]) -> list[ActionItem]:
    rows = conn.execute(select(actions).where(*where).order_by(actions.c.changed_at))
    latest = {row.action_id: row for row in rows}
    items = [codec.load(ActionItem, row._asdict()) for row in latest.values()]
    return sorted(items, key=lambda item: (item.deadline or "9", item.source_message_ids))
