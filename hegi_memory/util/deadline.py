"""Calls that cannot hang the worker."""

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from hegi_memory.errors import OutageError

T = TypeVar("T")

MEANWHILE = contextvars.ContextVar[Callable[[float], None] | None]("meanwhile", default=None)
"""What the caller does while it waits for an `attended` call. It is given the seconds so far."""


class Deadline:
    """Runs calls to one outside system on a thread, and stops waiting after `seconds`.

    A thread cannot be killed, so a call that ran late may still take effect. Until it has ended,
    further calls fail: nothing may overtake it, and stuck threads must not pile up.
    """

    def __init__(self, what: str, seconds: float, *, attended: bool = False) -> None:
        self._what, self._attended = what, attended
        self.seconds = seconds
        self._late: threading.Thread | None = None

    @property
    def is_stuck(self) -> bool:
        return self._late is not None and self._late.is_alive()

    def call(self, work: Callable[[], T]) -> T:
        if self.is_stuck:
            raise OutageError(f"{self._what} has still not answered an earlier call")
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
        began, meanwhile = time.monotonic(), MEANWHILE.get() if self._attended else None
        while thread.is_alive() and (waited := time.monotonic() - began) < self.seconds:
            thread.join(min(self.seconds - waited, 0.2 if meanwhile else self.seconds))
            if meanwhile and thread.is_alive():
                meanwhile(time.monotonic() - began)
        if not outcome.done():
            self._late = thread
            raise OutageError(f"{self._what} did not answer within {self.seconds:g} s")
        return outcome.result()
