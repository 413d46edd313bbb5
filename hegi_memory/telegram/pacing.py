"""Stays within Telegram's rate limits. It never sleeps: the job waits in the queue instead."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hegi_memory.errors import RetryLaterError, UncertainSendError

PER_MINUTE = 20
"""A bot's messages to one group."""


class Pacer:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._recent: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=PER_MINUTE))
        self._not_before: dict[str, float] = {}

    @contextmanager
    def turn(self, chat_id: str) -> Iterator[None]:
        """Surrounds one send. A wait that Telegram names holds for the chat's other messages."""
        if (wait := self._not_before.get(chat_id, 0) - self._clock()) > 0:
            raise RetryLaterError("waiting for Telegram's rate limit", wait)
        try:
            yield
        except RetryLaterError as error:
            self._not_before[chat_id] = self._clock() + error.seconds
            raise
        except UncertainSendError:
            self._count(chat_id)
            raise
        self._count(chat_id)

    def _count(self, chat_id: str) -> None:
        recent = self._recent[chat_id]
        recent.append(self._clock())
        if chat_id.startswith("-") and len(recent) == PER_MINUTE:
            self._not_before[chat_id] = recent[0] + 60
