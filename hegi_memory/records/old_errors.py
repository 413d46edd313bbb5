"""Release 1's errors quoted models, providers and programs. This cuts the quotes off, once."""

import json
import re
from contextlib import suppress

from sqlalchemy import select, update

from hegi_memory.db import marks
from hegi_memory.db.tables.proposals import deliveries, proposals
from hegi_memory.db.tables.queue import jobs, problems
from hegi_memory.model.phrases import Phrase
from hegi_memory.runtime import Runtime
from hegi_memory.util.codec import mapping
from hegi_memory.util.files import write_atomic

_DONE = "old errors cut"
_ALERT = Phrase(
    "HEGI had a problem. See: hegi status", "HEGI에 문제가 있었습니다. 확인하세요: hegi status"
)


def cut(rt: Runtime) -> None:
    with rt.db.read() as conn:
        if marks.get(conn, _DONE):
            return
    for path in rt.home.data.glob(f"{rt.home.log.name}*"):
        with suppress(OSError):  # as when it is written
            write_atomic(path, "".join(map(_log_line, path.read_bytes().splitlines())))
    with rt.db.write() as conn:
        ours = ~jobs.c.kind.startswith("legacy-") | jobs.c.error.regexp_match(
            r"last_error|\(from HEGI\)"
        )
        for column, *which in (
            (jobs.c.error, ours),
            (problems.c.detail,),
            (proposals.c.stop_reason,),
        ):
            for text in conn.scalars(select(column).where(*which).distinct()).all():
                row = update(column.table).where(column == text)
                conn.execute(row.values({column: _cause(text)}))
        unread = (deliveries.c.state != "sent") | (deliveries.c.channel == "terminal")
        for language in ("en", "ko"):
            alerts = update(deliveries).filter_by(kind="alert", language=language).where(unread)
            conn.execute(alerts.values(text=_ALERT(language)))
        marks.put(conn, _DONE, True)


def _cause(error: str) -> str:
    """Its own words came first. Of HEGI's errors, none were its own."""
    return "HEGI gave this up" if error.endswith("(from HEGI)") else re.split(r": | \(|“", error)[0]


def _log_line(line: bytes) -> str:
    event = mapping(line)
    event.pop("exception", None)
    event |= {name: _cause(str(event[name])) for name in ("error", "detail") if name in event}
    return json.dumps(event) + "\n"
