"""Messages to people: written as rows here, and sent by a `deliver` job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, column, desc, insert, select

from hegi_memory.db.schema import deliveries, reports
from hegi_memory.errors import HegiError
from hegi_memory.jobs import queue
from hegi_memory.model import orders
from hegi_memory.model.approvals import Shown
from hegi_memory.model.commands import LAST_HINT, TAP, footer
from hegi_memory.model.orders import Priority
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Destination
from hegi_memory.records import destinations
from hegi_memory.records.filing import safe
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import split

REPEAT = Phrase(
    "(Sent again: the first copy may not have arrived.)\n",
    "(다시 보냅니다. 앞의 메시지가 도착하지 않았을 수 있습니다.)\n",
)
# Room for the repeat mark, the footer and the bot's name.
_MARGIN = 190


@dataclass(frozen=True)
class Page:
    """The text of one message, and what a reply to it may cover."""

    text: str
    shows: Mapping[str, Shown] = field(default_factory=dict)
    buttons: Sequence[Sequence[tuple[str, str]]] = ()
    place: str = ""
    """Its number among a report's parts."""


def notify(
    rt: Runtime,
    conn: Connection,
    page: Page,
    kind: str,
    destination: Destination,
    language: Language,
    *,
    key: str | None = None,
    report: str | None = None,
    proposal: str | None = None,
    request: str | None = None,
    reply_to: str = "",
) -> None:
    """Send one message, or several if it is long. A `key` that was used before sends nothing."""
    if key and conn.scalar(select(deliveries.c.id).where(deliveries.c.key == key)):
        return
    *earlier, last = split(safe(page.text), room(rt, destination))
    pages = [*map(Page, earlier), Page(last, page.shows, page.buttons)]
    about = {"report_id": report, "proposal_id": proposal, "key": key, "reply_to": reply_to}
    post(rt, conn, pages, kind, destination, language, request, about)


def alert(rt: Runtime, conn: Connection, key: str, text: str | Phrase, **values: object) -> None:
    """Tell the approver of a failure, privately and once for each `key`."""
    language = usual_language(rt, conn)
    page = Page(text if isinstance(text, str) else text(language, **values))
    notify(rt, conn, page, "alert", destinations.for_alerts(rt.config), language, key=key)


def post(
    rt: Runtime,
    conn: Connection,
    pages: Sequence[Page],
    kind: str,
    destination: Destination,
    language: Language,
    request: str | None,
    about: Mapping[str, str | None],
) -> None:
    """Record messages that already fit, and the job that sends them in order."""
    now, report = rt.clock(), about.get("report_id")
    # The terminal has nothing to send to: a command prints these rows.
    is_local = destination.channel == "terminal"
    ids: list[int] = []
    for page in pages:
        row = {
            **about,
            "key": None if ids else about.get("key"),
            "kind": kind,
            "request": request,
            "channel": destination.channel,
            "chat_id": destination.chat_id,
            "thread_id": destination.thread_id,
            "language": language,
            "text": f"{page.text}\n\n{footer(report, page.place)}" if report else page.text,
            "buttons": page.buttons,
            "shows": {proposal: codec.dump(shown) for proposal, shown in page.shows.items()},
            "state": "sent" if is_local else "pending",
            "created_at": now,
            "attempted_at": now if is_local else None,
        }
        ids.append(conn.execute(insert(deliveries), row).lastrowid)
    if ids and not is_local:
        priority = Priority.REPORT if kind == "part" and not request else None
        queue.enqueue(conn, orders.Deliver(tuple(ids), report), now, request, priority=priority)


def room(rt: Runtime, destination: Destination) -> int:
    """How much text one message to there can hold."""
    if destination.channel == "terminal":
        return 10**9
    try:
        return rt.channel(destination.channel).limit - _MARGIN
    except HegiError:
        # The `deliver` job will meet the same error, and report it.
        return 4096 - _MARGIN


def without_repeat_mark(text: str) -> str:
    return text.removeprefix(REPEAT.en).removeprefix(REPEAT.ko)


def as_recorded(text: str) -> str:
    """Also without the name that the sending bot added to its commands."""
    return TAP.sub(r"/\1_\2", LAST_HINT.sub("/hegi", without_repeat_mark(text)))


def usual_language(rt: Runtime, conn: Connection) -> Language:
    """For a message that belongs to no report."""
    if (asked := rt.config.language) != "auto":
        return "ko" if asked == "ko" else "en"
    latest = select(reports.c.body["language"].as_string()).order_by(desc(column("rowid")))
    return "ko" if conn.scalar(latest.limit(1)) == "ko" else "en"
