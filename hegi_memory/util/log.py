"""The JSON run log. It leaves the host's logging alone."""

import json
import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

import structlog

from hegi_memory.errors import trace_of
from hegi_memory.language.secrets import redact
from hegi_memory.util.files import private_file

_ROTATE_AT = 5 * 1024 * 1024


class _File(RotatingFileHandler):
    def _open(self) -> Any:
        return private_file(Path(self.baseFilename)).open("a", encoding="utf-8")

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        with suppress(OSError):
            self.close()  # a purge replaces the file, and commands write to it too

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk must not turn logging into a second failure."""


def _without_secrets(_logger: Any, _level: str, event: Any) -> dict[str, Any]:
    return {
        name: value if isinstance(value, int | float | None) else redact(str(value))
        for name, value in event.items()
    }


def open_log(path: Path | None) -> Any:
    """With no path, a log that keeps nothing."""
    logger = logging.Logger("hegi")  # outside the tree of loggers, which is the host's
    logger.addHandler(
        _File(path, maxBytes=_ROTATE_AT, backupCount=1, delay=True)
        if path
        else logging.NullHandler()
    )
    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.ExceptionRenderer(lambda raised: trace_of(raised[1])),
        _without_secrets,
        structlog.processors.JSONRenderer(json.dumps),
    ]
    return structlog.wrap_logger(
        logger,
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(0),
        context_class=dict,
    ).bind()
