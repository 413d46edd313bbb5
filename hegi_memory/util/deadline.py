"""Calls that cannot hang the worker."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from hegi_memory.errors import TransientError

T = TypeVar("T")


class Deadline:
    """Runs calls to one outside system on a thread, and stops waiting after `seconds`.

    A thread cannot be killed, so a call that ran late may still take effect. Until it has ended,
    further calls fail: nothing may overtake it, and stuck threads must not pile up.
    """

    def __init__(self, what: str, seconds: float) -> None:
        self._what = what
        self.seconds = seconds
        self._late: threading.Thread | None = None

    @property
    def is_stuck(self) -> bool:
        return self._late is not None and self._late.is_alive()

    def call(self, work: Callable[[], T]) -> T:
        if self.is_stuck:
            raise TransientError(f"{self._what} has still not answered an earlier call")
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        thread = threading.Thread(
            target=contextvars.copy_context().run, args=(run,), name="hegi-call", daemon=True
        )
        thread.start()
        thread.join(self.seconds)
        if not outcome.done():
            self._late = thread
            raise TransientError(f"{self._what} did not answer within {self.seconds:g} s")
        return outcome.result()
