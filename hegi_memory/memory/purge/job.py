"""The `purge` job. The commit workflow queues it once an approved removal is done.

The text is never put in the job. It is read from `state.db`, which is therefore erased last.
"""

import sqlite3
from contextlib import closing
from functools import cache
from typing import Any

from sqlalchemy import Connection, select

from hegi_memory.db.database import driver_of
from hegi_memory.db.schema import deliveries
from hegi_memory.errors import HegiError
from hegi_memory.hermes import profiles, staged
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Service, Workflow
from hegi_memory.memory import backup, listing
from hegi_memory.memory.purge import database, trace
from hegi_memory.memory.purge.eraser import Eraser
from hegi_memory.memory.purge.files import Sweep
from hegi_memory.memory.purge.trace import Trace
from hegi_memory.model import orders
from hegi_memory.model.memory import NO_STORE, Change, Memory, StoreRef
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Report
from hegi_memory.records import notices, proposals
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util.sqlite import BUSY_SECONDS

_DONE = Phrase(
    "Purged {memory}: it is gone from {rows} rows and {files} files, backups included.\n"
    "Copies that HEGI cannot reach:",
    "완전히 지웠습니다({memory}). 백업을 포함해 {rows}개 행과 {files}개 파일에서 지웠습니다.\n"
    "HEGI가 지울 수 없는 사본:",
)
_ALSO_IN = Phrase(
    "{name} has these words too: hegi forget {name} --purge",
    "{name}에도 같은 내용이 있습니다: hegi forget {name} --purge",
)
_CHAT = Phrase(
    "{channel} chat {chat}: reports and receipts", "{channel} 대화방 {chat}: 보고서와 알림"
)
_STAGED = Phrase("{path}: a write that Hermes has staged", "{path}: Hermes가 보류한 쓰기")
_HERMES = Phrase(
    "Hermes's own conversations and logs, and the chats, where it was said or recalled",
    "이 내용을 말하거나 회상한 대화방, 그리고 Hermes의 대화 기록과 로그",
)
_STORE = Phrase("the history and backups of the {store} store", "{store} 저장소의 이력과 백업")
_ELSEWHERE = Phrase(
    "what a model's provider was sent, pages from `hegi view --output`, your own backups",
    "모델 제공자에게 보낸 내용, `hegi view --output`으로 만든 페이지, 직접 만드신 백업",
)


def _purge(rt: Runtime, run: Run[orders.Purge]) -> dict[str, Any]:
    what = run.order
    with rt.db.read() as conn:
        proposal = proposals.require(conn, what.proposal) if what.proposal else None
        report = proposals.require_report(conn, proposal.report) if proposal else None
    store, target = StoreRef(what.store, what.profile), Memory(what.memory, "", "")
    removal = proposal.change if proposal else Change(store, "remove", targets=(target,))
    language = report.language if report else "en"
    traced = cache(lambda: trace.of(rt, removal))
    left = run.step("list", lambda: _out_of_reach(rt, traced(), language))
    if not run.is_done("rows"):
        run.forget("files")  # a backup made since the last attempt has the rows
    swept = run.step("files", lambda: Sweep(rt, traced()).run())
    run.step("index", lambda: _reindex(rt, traced().store))
    if not run.is_done("rows"):
        traced()  # it reads the stores, which must not happen inside a transaction
    rows = run.transaction("rows", lambda conn: database.erase_rows(driver_of(conn), traced()))
    run.step("pages", lambda: _compact(rt))
    run.step("backup", lambda: _back_up(rt))
    result = {"rows": rows, "files": swept["erased"], "unreachable": [*swept["missed"], *left]}
    if report:
        run.transaction("receipt", lambda conn: _tell(rt, conn, run, report, result))
    return result


def _reindex(rt: Runtime, store: StoreRef) -> None:
    if store.name != NO_STORE:
        rt.store(store).index(None)


def _compact(rt: Runtime) -> None:
    with closing(sqlite3.connect(rt.home.state, timeout=BUSY_SECONDS, isolation_level=None)) as db:
        database.compact(db)


def _back_up(rt: Runtime) -> None:
    """Entries with no text cannot be replayed, so a restore must not start before them."""
    with rt.db.read() as conn:
        # One backup for each chosen record would push the older backups out.
        if len(queue.find(conn, ["queued", "running"], kind=orders.Purge.kind)) > 1:
            return
    try:
        backup.take(rt)
    except HegiError as error:  # the daily backup reports it; the text is gone either way
        rt.log.warning("no backup after the purge", error=str(error))


def _out_of_reach(rt: Runtime, traced: Trace, language: Language) -> list[str]:
    left, own = [], Eraser(traced.texts)
    for other in traced.others:
        words = "\n".join([other.texts[0], *(item.quote for item in other.evidence)])
        if (found := other.found) and found.live and own.holds(words):
            name = listing.name_of(rt, found.store, other.id)
            left.append(_ALSO_IN(language, name=name))
    with rt.db.read() as conn:
        sent = conn.execute(select(deliveries).where(deliveries.c.report_id.in_(traced.reports)))
        chats = {(row.channel, row.chat_id) for row in sent if row.chat_id}
    left += [_CHAT(language, channel=channel.capitalize(), chat=chat) for channel, chat in chats]
    known = profiles.under(profiles.root_of(rt.home.root))
    for write in (write for profile in known for write in staged.waiting(profile.home)):
        if traced.eraser.holds(f"{write.summary} {write.payload}".replace("\\n", " ")):
            left.append(_STAGED(language, path=write.path))
    sources = [*(p.home / "state.db" for p in known), *(a.db_path for a in rt.config.agents)]
    places = ", ".join(str(path) for path in dict.fromkeys(sources) if path.exists())
    left.append(_HERMES(language) + (f": {places}" if places else ""))
    if not traced.store.profile and traced.store.name not in ("embedded", NO_STORE):
        left.append(_STORE(language, store=traced.store.name))
    return [*left, _ELSEWHERE(language)]


def _tell(
    rt: Runtime, conn: Connection, run: Run[orders.Purge], report: Report, result: dict[str, Any]
) -> None:
    heading = _DONE(report.language, memory=run.order.memory, **result)
    notices.notify(
        rt,
        conn,
        Page("\n• ".join([heading, *result["unreachable"]])),
        kind="answer",
        destination=report.destination,
        language=report.language,
        request=run.job.request,
    )


SERVICE: Service[Runtime] = Service(workflows=[Workflow(orders.Purge, _purge)])
