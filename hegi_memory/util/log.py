"""The JSON run log. It leaves the host's logging alone."""

import json
from pathlib import Path
from typing import Any

import structlog

from hegi_memory.errors import trace_of
from hegi_memory.language.secrets import redact
from hegi_memory.util.files import private_file

_ROTATE_AT = 5 * 1024 * 1024


class _File:
    def __init__(self, path: Path | None) -> None:
        self._path = path

    def info(self, line: str) -> None:
        if self._path is None:
            return
        try:
            with private_file(self._path).open("a", encoding="utf-8") as file:
                file.write(line + "\n")
                is_full = file.tell() > _ROTATE_AT
            if is_full:
                self._path.replace(self._path.with_name(self._path.name + ".1"))
        except OSError:
            pass  # A full disk must not turn logging into a second failure.

    debug = warning = error = exception = info


def _without_secrets(_logger: Any, _level: str, event: Any) -> dict[str, Any]:
    return {
        name: value if isinstance(value, int | float | None) else redact(str(value))
        for name, value in event.items()
    }


def open_log(path: Path | None) -> Any:
    """With no path, a log that keeps nothing."""
    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.ExceptionRenderer(lambda raised: trace_of(raised[1])),
        _without_secrets,
        structlog.processors.JSONRenderer(json.dumps),
    ]
    return structlog.wrap_logger(
        _File(path),
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(0),
        context_class=dict,
    ).bind()
