"""Follows a basic group that becomes a supergroup, which changes its id.

A send to the old id is told the new one. But once the talk has moved, no meeting is collected
and so nothing is sent, and Hermes passes no service message on. So a gateway also asks.
"""

from hegi_memory.jobs.service import Duty, Service
from hegi_memory.model.phrases import Phrase
from hegi_memory.records import notices
from hegi_memory.runtime import Runtime, in_a_gateway_every

_MOVED = Phrase(
    "The group has become a supergroup, and its id has changed from {old} to {new}. HEGI follows "
    "it. Put the new id in HEGI's settings, and wherever Hermes's own settings name the group.",
    "그룹이 슈퍼그룹으로 바뀌어 id가 달라졌습니다({old} → {new}). "
    "HEGI는 새 id를 따라갑니다. HEGI 설정과 Hermes 설정에 적힌 그룹 id도 바꿔 주세요.",
)
_SUPERGROUPS_BELOW = -(10**12)


def _follow(rt: Runtime) -> None:
    configured = rt.config.conversations.by_chat if rt.config.uses_telegram else ()
    for old in (chat for chat in configured if chat[0] == "-" and int(chat) > _SUPERGROUPS_BELOW):
        new = rt.conversations.at(old).id
        if new == old and rt.host.in_gateway:
            from hegi_memory.telegram.client import current_id

            new = current_id(rt.home, rt.config, old)
        if new != old:
            with rt.db.write() as conn:
                rt.follow(conn, {old: new})
                notices.alert(rt, conn, f"moved:{new}", _MOVED, old=old, new=new)


SERVICE = Service[Runtime](duties=(Duty("supergroup", _follow, in_a_gateway_every(300)),))
