"""Follows a basic group that becomes a supergroup, which changes its id.

A send to the old id is told the new one. But once the talk has moved, no meeting is collected
and so nothing is sent, and Hermes passes no service message on. So a gateway also asks.
"""

from hegi_memory.db import marks
from hegi_memory.jobs.service import Duty, Service
from hegi_memory.model.phrases import Phrase
from hegi_memory.records import chats, notices
from hegi_memory.runtime import Runtime

_MOVED = Phrase(
    "The group has become a supergroup, and its id has changed from {old} to {new}. HEGI follows "
    "it. Put the new id in `telegram.chat_id`, and wherever Hermes's own settings name the group.",
    "그룹이 슈퍼그룹으로 바뀌어 id가 {old}에서 {new}(으)로 달라졌습니다. "
    "HEGI는 새 id를 따라갑니다. `telegram.chat_id`와 Hermes 설정에 적힌 그룹 id도 바꿔 주세요.",
)
_EVERY_SECONDS = 300
_SUPERGROUPS_BELOW = -(10**12)
_MARK = "supergroup_asked"


def _follow(rt: Runtime) -> None:
    old = rt.config.telegram.chat_id
    if not (rt.config.uses_telegram and old and _SUPERGROUPS_BELOW < int(old) < 0):
        return
    with rt.db.read() as conn:
        new = chats.latest(conn, old)
        is_due = marks.is_due(conn, _MARK, _EVERY_SECONDS, rt.clock())
    if new == old:
        if not (is_due and rt.host.in_gateway):
            return
        from hegi_memory.telegram.client import current_id

        new = current_id(rt.home, rt.config, old)
    with rt.db.write() as conn:
        if is_due:
            marks.put(conn, _MARK, rt.clock())
        if new != old:
            chats.record_move(conn, old, new)
            notices.alert(rt, conn, f"moved:{new}", _MOVED, old=old, new=new)


SERVICE = Service[Runtime](duties=(Duty("supergroup", _follow),))
