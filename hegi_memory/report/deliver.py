"""The `deliver` job: sends recorded messages in order, each as a step of its own."""

from functools import partial
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from hegi_memory.db.schema import delivered, deliveries
from hegi_memory.errors import HegiError, UncertainSendError
from hegi_memory.jobs.queue import Job
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Workflow
from hegi_memory.model import orders
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.ports import Outgoing, Sent
from hegi_memory.model.proposals import Destination
from hegi_memory.records import destinations, notices
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.crashpoints import crashpoint

_NO_PRIVATE_CHAT = Phrase(
    "HEGI has something for the approver, but cannot write to them privately. "
    "Open a private chat with this bot and press Start, then see `hegi status`.",
    "HEGI가 승인자에게 전할 내용이 있지만 개인 메시지를 보낼 수 없습니다. "
    "이 봇과 개인 대화를 열어 시작을 누른 뒤 `hegi status`를 확인해 주세요.",
)


def _deliver(rt: Runtime, run: Run[orders.Deliver]) -> None:
    for number, delivery_id in enumerate(run.order.deliveries, 1):
        run.step(
            f"send-{number}", partial(_send, rt, delivery_id), partial(_arrived, rt, delivery_id)
        )


def _send(rt: Runtime, delivery_id: int) -> object:
    with rt.db.read() as conn:
        row = _row(conn, delivery_id)
    with rt.outages.calling(row.channel):
        return _hand_over(rt, row)


def _hand_over(rt: Runtime, row: Row[Any]) -> object:
    delivery_id = row.id
    destination = Destination(row.channel, rt.conversations.at(row.chat_id).id, row.thread_id)
    channel = rt.channel(row.channel)
    is_repeat = row.attempted_at is not None
    text = notices.REPEAT(row.language) + row.text if is_repeat else row.text
    # Uncertain from here until the answer is recorded, however the process ends.
    with rt.db.write() as conn:
        first = func.coalesce(deliveries.c.attempted_at, rt.clock())
        _set(conn, delivery_id, state="uncertain", attempted_at=first)
    crashpoint("deliver.intent.recorded")
    try:
        return codec.dump(channel.send(Outgoing(destination, text, row.reply_to, row.buttons)))
    except HegiError as error:
        if not is_repeat and not isinstance(error, UncertainSendError):
            with rt.db.write() as conn:
                _set(conn, delivery_id, state="pending", attempted_at=None)
        raise


def _arrived(rt: Runtime, delivery_id: int, conn: Connection, result: object) -> None:
    sent, addressed = codec.load(Sent, result), _row(conn, delivery_id).chat_id
    _set(conn, delivery_id, state="sent")
    if sent.message_id:
        copy = {**codec.dump(sent), "delivery_id": delivery_id}
        conn.execute(insert(delivered).prefix_with("OR REPLACE"), copy)
    if addressed and sent.chat_id not in ("", addressed):
        rt.follow(conn, {addressed: sent.chat_id})


def _given_up(rt: Runtime, conn: Connection, job: Job) -> bool:
    """Find another way to tell of it: a private chat for the group, and the other way round."""
    ids = job.order(orders.Deliver).deliveries
    unsent = (deliveries.c.id.in_(ids), deliveries.c.state == "pending")
    conn.execute(update(deliveries).where(*unsent).values(state="failed"))
    row = _row(conn, ids[0])
    if row.chat_id not in rt.conversations.approvers:
        return bool(row.kind == "alert")
    theirs = (one.id for one in rt.conversations.groups if row.chat_id in one.approvers)
    group = destinations.for_chat(rt.config, next(theirs, ""))
    page, key = Page(_NO_PRIVATE_CHAT(row.language)), f"no-private-chat:{rt.clock() // 86400:.0f}"
    notices.notify(rt, conn, page, kind="alert", destination=group, language=row.language, key=key)
    return True


def _row(conn: Connection, delivery_id: int) -> Row[Any]:
    return conn.execute(select(deliveries).where(deliveries.c.id == delivery_id)).one()


def _set(conn: Connection, delivery_id: int, **values: object) -> None:
    conn.execute(update(deliveries).where(deliveries.c.id == delivery_id).values(**values))


WORKFLOW = Workflow(orders.Deliver, _deliver, on_dead=_given_up)
