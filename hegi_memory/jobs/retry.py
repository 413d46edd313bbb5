"""When a failed job runs again. The wait is kept in its row, so the worker never sleeps on it."""

import random

from hegi_memory.errors import cause_of
from hegi_memory.language.secrets import redact
from hegi_memory.util.text import clean, one_line

CRASHES = 5
"""Deaths of the process in a row, with no step finished between them, that make a dead letter."""
UNAVAILABLE_SECONDS = 30
LONGEST_WAIT = 3600


def backoff(attempts: int) -> float:
    """About 1, 3, 9, 27, 81 and 243 seconds, then ten minutes each time."""
    return min(600.0, 3.0 ** min(attempts - 1, 6)) * random.uniform(0.8, 1)


def describe(error: BaseException) -> str:
    """One line that is safe to store and to show."""
    return one_line(redact(clean(cause_of(error))), 600)
