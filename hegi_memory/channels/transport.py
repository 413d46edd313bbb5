"""Keeps the bot token out of logs without touching the host's loggers.

python-telegram-bot and httpx both log the URL, and the token is part of it. So the first is given
a placeholder, and the second a URL that prints as that placeholder.
"""

from typing import Any

import httpx
from telegram.request import HTTPXRequest

from hegi_memory.channels.accounts import Account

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

    async def do_request(self, *args: Any, **kwargs: Any) -> tuple[int, bytes]:
        status, body = await super().do_request(*args, **kwargs)
        # A proxy's error page may quote the path, and an unreadable answer is logged.
        secret = self._account.token.partition(":")[2].encode()
        return status, body.replace(secret, b"hidden")

    async def _insert_token(self, request: httpx.Request) -> None:
        request.url = _MaskedUrl(request.url, self._account.token)
