"""One bot, called from ordinary code."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import httpx
from telegram import Bot
from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    wait_random_exponential,
)

from hegi_memory.errors import UnavailableError
from hegi_memory.telegram import failures
from hegi_memory.telegram.accounts import Account
from hegi_memory.telegram.transport import PLACEHOLDER, Transport

T = TypeVar("T")

TIMEOUT = 20.0
_TELEGRAM = "https://api.telegram.org/bot"
_SHORT_RETRIES = Retrying(
    retry=retry_if_exception_type(failures.UnreachableError),
    stop=stop_after_attempt(3) | stop_after_delay(2),
    wait=wait_random_exponential(multiplier=0.1, max=0.5),
    reraise=True,
)


class Client:
    """Calls come one at a time. All run on one loop, to which the connections belong."""

    def __init__(self, account: Account, timeout: float = TIMEOUT) -> None:
        self.account = account
        self._timeout = timeout
        try:
            self._transport = Transport(account, timeout)
        except (ValueError, RuntimeError, httpx.InvalidURL):
            # Their messages quote the proxy's URL, which may hold a password.
            raise UnavailableError(
                "the proxy for Telegram cannot be used: TELEGRAM_PROXY and HTTPS_PROXY take an "
                "http:// URL, or socks5:// with the `socksio` package installed"
            ) from None
        url = (account.base_url or _TELEGRAM).rstrip("/")
        if url.count("/") == 2:  # A bare host, to which the token cannot be appended.
            url += "/bot"
        self._bot = Bot(
            PLACEHOLDER, url, request=self._transport, get_updates_request=self._transport
        )
        self._loop = asyncio.new_event_loop()
        self._task: asyncio.Task[Any] | None = None

    def call(self, request: Callable[[Bot], Awaitable[T]], held: float = 0) -> T:
        """Raises only `HegiError`s. `held` is how long a long poll may be kept waiting."""
        result: T = _SHORT_RETRIES.copy()(self._attempt, request, held)
        return result

    def interrupt(self) -> None:
        """From another thread: end the call in progress with `asyncio.CancelledError`."""
        with contextlib.suppress(RuntimeError):  # Closed meanwhile.
            self._loop.call_soon_threadsafe(self._cancel)

    def close(self) -> None:
        self._loop.run_until_complete(self._transport.shutdown())
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()

    def _attempt(self, request: Callable[[Bot], Awaitable[T]], held: float) -> T:
        # httpx's timeouts are per read, so an answer that trickles in needs a limit of its own.
        call = asyncio.wait_for(request(self._bot), 2 * self._timeout + held)
        self._task = task = self._loop.create_task(call)
        try:
            result: T = self._loop.run_until_complete(task)
        except Exception as error:
            raise failures.translate(error, self.account) from None
        return result

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()
