"""One bot, called from ordinary code."""

import asyncio
import contextlib
import json
import re
from collections.abc import Awaitable, Callable
from contextlib import closing
from datetime import timedelta
from typing import Any, TypeVar

import httpx
from telegram import Bot
from telegram import error as api
from telegram.error import TelegramError
from telegram.request import HTTPXRequest
from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    wait_random_exponential,
)

from hegi_memory.config import Config
from hegi_memory.errors import (
    HegiError,
    OutageError,
    PermanentError,
    RetryLaterError,
    UnavailableError,
    UncertainSendError,
    cause_of,
)
from hegi_memory.home import Home
from hegi_memory.telegram import accounts
from hegi_memory.telegram.accounts import Account

# Keeps the bot token out of logs without touching the host's loggers. python-telegram-bot and httpx
# both log the URL, and the token is part of it. So the first is given a placeholder, and the second
# a URL that prints as that placeholder.
PLACEHOLDER = "0:hidden"


class _MaskedUrl(httpx.URL):
    def __init__(self, shown: httpx.URL, token: str) -> None:
        super().__init__(str(shown).replace(PLACEHOLDER, token))
        self._shown = shown

    def __str__(self) -> str:
        return str(self._shown)

    def __repr__(self) -> str:
        return repr(self._shown)


class Transport(HTTPXRequest):
    def __init__(self, account: Account, timeout: float) -> None:
        self._account = account
        super().__init__(
            connect_timeout=min(timeout, 5),
            read_timeout=timeout,
            write_timeout=timeout,
            proxy=account.proxy or None,
            httpx_kwargs={"event_hooks": {"request": [self._insert_token]}},
        )

    @staticmethod
    def parse_json_payload(payload: bytes) -> dict[str, Any]:
        """The library's own logs an unreadable answer, which may quote the token or the message."""
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(payload.decode(errors="replace")))
        raise TelegramError("Invalid server response")

    async def _insert_token(self, request: httpx.Request) -> None:
        request.url = _MaskedUrl(request.url, self._account.token)


_NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_TOPIC_GONE = ("topic_closed", "topic_deleted", "thread not found")
_SHUT_OUT = ("chat not found", "rights", "chat_write_forbidden", "chat_restricted")
# An answer may quote the message that was sent, so these words of it are all that is repeated.
_REPEATED = re.compile(
    "|".join(_TOPIC_GONE)
    + r"|(?:not enough |no )rights|"
    + "|".join(_SHUT_OUT)
    + r"|bot was (?:blocked|kicked)|bot is not a member|can't initiate conversation|deactivated"
    r"|unauthorized|not found|too long|text is empty|can't parse entities|webhook|timed out"
    r"|disconnected"
    r"|bad gateway|internal server error|invalid server response|(?<=\()[45]\d\d(?=\))",
    re.IGNORECASE,
)


class UnreachableError(OutageError):
    """No connection was made, so the call is safe to repeat at once."""


class ChatMovedError(PermanentError):
    def __init__(self, chat_id: str) -> None:
        super().__init__(f"the group has become a supergroup, and its id is now {chat_id}")
        self.chat_id = chat_id


class TopicGoneError(PermanentError):
    """The topic is closed or deleted."""


class ShutOutError(PermanentError):
    """This bot cannot write there, though another might."""


class TokenRefusedError(ShutOutError, OutageError):
    """All waits for the token to be mended."""


class PolledElsewhereError(PermanentError):
    """Another program, or a webhook, takes this bot's updates."""


def translate(error: Exception, account: Account) -> HegiError:
    # The order matters: `BadRequest` and `TimedOut` are kinds of `NetworkError`.
    said = ", ".join([cause_of(error), *dict.fromkeys(_REPEATED.findall(str(error)))])
    bot = f"bot {account.bot_id}"
    if isinstance(error, api.RetryAfter):
        seconds = _seconds(error)
        return RetryLaterError(f"Telegram asked {bot} to wait {seconds:g} s", seconds)
    if isinstance(error, api.ChatMigrated):
        return ChatMovedError(str(error.new_chat_id))
    if isinstance(error, api.InvalidToken):
        return TokenRefusedError(
            f"Telegram does not accept the token in {account.variable} ({said}); "
            "check it, and `telegram.api_base_url` if that is set"
        )
    if isinstance(error, api.Conflict | api.BadRequest | api.Forbidden) and error.__cause__:
        return OutageError(f"something other than Telegram answered ({said})")  # with no JSON
    if isinstance(error, api.Conflict):
        return PolledElsewhereError(f"another program is receiving the updates of {bot} ({said})")
    if isinstance(error, api.BadRequest | api.Forbidden):
        return _refusal(error, said, bot)
    if isinstance(error.__cause__, _NEVER_LEFT):
        return UnreachableError(f"Telegram cannot be reached ({said})")
    return UncertainSendError(f"Telegram gave no clear answer ({said})")


def _refusal(error: Exception, said: str, bot: str) -> PermanentError:
    if any(words in said.lower() for words in _TOPIC_GONE):
        return TopicGoneError(f"the topic is closed or deleted ({said}); reopen it")
    if isinstance(error, api.Forbidden) or any(words in said.lower() for words in _SHUT_OUT):
        return ShutOutError(
            f"{bot} may not write in the chat ({said}); add it to the group and let it post, "
            "or press Start in its private chat"
        )
    return PermanentError(f"Telegram refused the request ({said})")


def _seconds(error: api.RetryAfter) -> float:
    wait = error.retry_after
    return wait.total_seconds() if isinstance(wait, timedelta) else wait


T = TypeVar("T")

TIMEOUT = 20.0
_TELEGRAM = "https://api.telegram.org/bot"
_SHORT_RETRIES = Retrying(
    retry=retry_if_exception_type(UnreachableError),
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
            raise translate(error, self.account) from None
        return result

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()


_TIMEOUT = 3


def current_id(home: Home, config: Config, chat_id: str) -> str:
    """`chat_id` itself unless Telegram names a new one. Any other failure is for a send to tell."""
    try:
        with closing(Client(accounts.gateway_bot(home, config), _TIMEOUT)) as client:
            # Not `getChat`, which goes on answering for the old group.
            client.call(lambda bot: bot.get_chat_member_count(chat_id))
    except ChatMovedError as moved:
        return moved.chat_id
    except HegiError:
        pass
    return chat_id
