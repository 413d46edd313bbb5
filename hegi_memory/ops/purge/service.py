"""The `purge` job. The commit workflow queues it once an approved removal is done.

The text is never put in the job. It is read from `state.db`, which is therefore erased last.
"""

import sqlite3
from contextlib import closing
from functools import cache
from typing import Any

from sqlalchemy import Connection, select

from hegi_memory.db.database import BUSY_SECONDS, driver_of
from hegi_memory.db.tables.proposals import deliveries
from hegi_memory.errors import HegiError
from hegi_memory.hermes import profiles, staged
from hegi_memory.jobs import queue
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Service, Workflow
from hegi_memory.model.phrases import Phrase
from hegi_memory.ops import backup
from hegi_memory.ops.journey import timeline
from hegi_memory.ops.purge import database, trace
from hegi_memory.ops.purge.eraser import Eraser
from hegi_memory.ops.purge.files import Sweep
from hegi_memory.ops.purge.trace import Trace
from hegi_memory.records import notices, proposals
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.stores import history

_DONE = Phrase(
    "Purged {memory}: it is gone from {rows} rows and {files} files, backups included.\n"
    "Copies that HEGI cannot reach:",
    "{memory}을(를) 완전히 지웠습니다. 백업을 포함해 {rows}개 행과 {files}개 파일에서 지웠습니다.\n"
    "HEGI가 지울 수 없는 사본:",
)


def _purge(rt: Runtime, run: Run) -> dict[str, Any]:
    with rt.db.read() as conn:
        removal = proposals.require(conn, run.payload["proposal"]).change
    traced = cache(lambda: trace.of(rt, removal))
    left = run.step("list", lambda: _out_of_reach(rt, traced()))
    swept = run.step("files", lambda: _files(rt, traced()))
    run.step("index", lambda: rt.store(traced().store).index(None))
    if not run.is_done("rows"):
        traced()  # it reads the stores, which must not happen inside a transaction
    rows = run.transaction("rows", lambda conn: database.erase_rows(driver_of(conn), traced()))
    run.step("pages", lambda: _compact(rt))
    run.step("backup", lambda: _back_up(rt))
    result = {"rows": rows, "files": swept["erased"], "unreachable": [*swept["missed"], *left]}
    run.transaction("receipt", lambda conn: _tell(rt, conn, run, result))
    return result


def _files(rt: Runtime, traced: Trace) -> dict[str, Any]:
    sweep = Sweep(rt, traced)
    sweep.run()
    return {"erased": sweep.erased, "missed": sweep.missed}


def _compact(rt: Runtime) -> None:
    with closing(sqlite3.connect(rt.home.state, timeout=BUSY_SECONDS, isolation_level=None)) as db:
        database.compact(db)


def _back_up(rt: Runtime) -> None:
    """Entries with no text cannot be replayed, so a restore must not start before them."""
    with rt.db.read() as conn:
        # One backup for each chosen record would push the older backups out.
        if len(queue.find(conn, ["queued", "running"], kind="purge")) > 1:
            return
    try:
        backup.take(rt)
    except HegiError as error:  # the daily backup reports it; the text is gone either way
        rt.log.warning("no backup after the purge", error=str(error))


def _out_of_reach(rt: Runtime, traced: Trace) -> list[str]:
    left, own = [], Eraser(traced.texts)
    for other in traced.others:
        words = "\n".join([other.texts[0], *(item.quote for item in other.evidence)])
        if (found := other.found) and found.live and own.holds(words):
            name = timeline.qualified(
                rt, found.store, other.id, profiles.at(rt.path(found.store.profile)).name
            )
            left.append(f"{name} has these words too: hegi forget {name} --purge")
    with rt.db.read() as conn:
        sent = conn.execute(select(deliveries).where(deliveries.c.report_id.in_(traced.reports)))
        chats = {(row.channel, row.chat_id) for row in sent if row.chat_id}
    left += [f"{channel.capitalize()} chat {chat}: reports and receipts" for channel, chat in chats]
    known = profiles.under(profiles.root_of(rt.home.root))
    for write in (write for profile in known for write in staged.waiting(profile.home)):
        if traced.eraser.holds(f"{write.summary} {write.payload}".replace("\\n", " ")):
            left.append(f"{write.path}: a write that Hermes has staged")
    sources = [*(p.home / "state.db" for p in known), *(a.db_path for a in rt.config.agents)]
    places = ", ".join(str(path) for path in dict.fromkeys(sources) if path.exists())
    left.append(
        "Hermes's own conversations and logs, and the chats, where it was said or recalled"
        + (f": {places}" if places else "")
    )
    if not traced.store.profile and traced.store.name not in ("embedded", history.NAME):
        left.append(f"the history and backups of the {traced.store.name} store")
    left.append(
        "what a model's provider was sent, pages from `hegi view --output`, your own backups"
    )
    return left


def _tell(rt: Runtime, conn: Connection, run: Run, result: dict[str, Any]) -> None:
    report = proposals.require_report(conn, proposals.require(conn, run.payload["proposal"]).report)
    heading = _DONE(report.language, memory=run.payload["memory"], **result)
    notices.notify(
        rt,
        conn,
        Page("\n• ".join([heading, *result["unreachable"]])),
        kind="answer",
        destination=report.destination,
        language=report.language,
        request=run.job.request,
    )


SERVICE: Service[Runtime] = Service(workflows=[Workflow("purge", _purge)])
