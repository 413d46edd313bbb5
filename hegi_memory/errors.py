"""The errors that the parts raise. The class decides what a job does next.

An error travels further than the conversation that it arose in. So its message is made of our own
words, numbers, ids, settings and paths, and never of what a person, a model or a program said.
"""

import os
import re
import sqlite3
import traceback
from collections.abc import Iterator

from hegi_memory.language.secrets import redact
from hegi_memory.util.text import clean, one_line


class HegiError(Exception):
    """A failure whose message names the cause and is fit to show to a person."""


class InputError(HegiError):
    """Wrong usage, or a file that cannot be read as it is. Commands exit with status 2."""


class ConfigError(InputError):
    """`config.yaml` is missing or wrong."""


class SchemaError(HegiError):
    """`state.db` belongs to another release."""


class TransientError(HegiError):
    """Nothing happened, and the same call may work later."""


class PermanentError(HegiError):
    """Trying again unchanged is useless. The job becomes a dead letter at once."""


class UnavailableError(HegiError):
    """This process lacks the means (an engine, a store). The job waits, visibly, at no cost."""


class RetryLaterError(HegiError):
    """The other side named a time to wait. It does not count as a failed attempt."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class InDoubtError(HegiError):
    """Nobody can say whether an effect happened. The message says what a person should check."""


class OutageError(TransientError):
    """The model or the chat is down, so no job is to blame, and all that need it wait."""

    seconds: float = 0
    """The least time before the next try, where the other side named one."""


class UncertainSendError(OutageError):
    """A message may or may not have arrived."""


class RefusedError(HegiError):
    """A store wrote nothing and will not: the target changed, or the entry does not fit."""


class ChangedError(RefusedError):
    def __init__(self, memory_id: str) -> None:
        super().__init__(f"{memory_id} has changed or gone since it was shown")


def cause_of(error: BaseException) -> str:
    """What went wrong. Any library's message may repeat its input, so only its kind is told."""
    if isinstance(error, HegiError):
        return str(error)
    error = getattr(error, "orig", None) or error  # SQLAlchemy's wrapper
    kind = type(error).__name__
    if isinstance(error, ImportError):
        return f"{kind}: {error}"
    if isinstance(error, sqlite3.Error):
        # Whatever SQLite quotes comes after a colon or a quotation mark.
        return f"{kind}: " + re.split("(?<!table):|['\"]", str(error))[0].strip()
    if isinstance(error, OSError) and error.errno and type(error).__module__ == "builtins":
        is_path = error.filename and os.path.isabs(str(error.filename))
        return f"{kind}: {os.strerror(error.errno)}" + (f": {error.filename}" if is_path else "")
    *_, root = _chain(error)
    is_wrapper = type(root) is not type(error) and not (root.__cause__ or root.__context__)
    return f"{kind}, after {cause_of(root)}" if is_wrapper else kind


def trace_of(error: BaseException) -> str:
    """A traceback with its chained causes, and without their messages."""
    lines = []
    for link in reversed(list(_chain(error))):
        for frame, line in traceback.walk_tb(link.__traceback__):
            lines.append(f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}")
        lines.append(cause_of(link))
    return "\n".join(lines)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def describe(error: BaseException) -> str:
    """One line that is safe to store and to show."""
    return one_line(redact(clean(cause_of(error))), 600)
