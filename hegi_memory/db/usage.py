"""The model's calls and tokens, by the hour, for a week."""

from sqlalchemy import Connection

from hegi_memory.db import marks

_MARK = "model_usage"
_HOURS = {"day": 24, "week": 168}
_COUNTS = ("calls", "input_tokens", "output_tokens")


def add(conn: Connection, now: float, tokens_in: int, tokens_out: int) -> None:
    hours = _last(conn, now, _HOURS["week"])
    hour = str(int(now // 3600))
    calls, read, written = hours.get(hour, (0, 0, 0))
    marks.put(conn, _MARK, hours | {hour: (calls + 1, read + tokens_in, written + tokens_out)})


def totals(conn: Connection, now: float) -> dict[str, dict[str, int]]:
    spans = {span: _last(conn, now, hours).values() for span, hours in _HOURS.items()}
    return {
        span: {name: sum(row[n] for row in rows) for n, name in enumerate(_COUNTS)}
        for span, rows in spans.items()
    }


def _last(conn: Connection, now: float, hours: int) -> dict[str, tuple[int, int, int]]:
    kept = marks.get(conn, _MARK, {})
    return {hour: row for hour, row in kept.items() if int(hour) >= now // 3600 - hours}
