"""Keeps the bot token out of logs without touching the host's loggers.

python-telegram-bot and httpx both log the URL, and the token is part of it. So the first is given
a placeholder, and the second a URL that prints as that placeholder.
"""

import json
from typing import Any

import httpx
from telegram.error import TelegramError
from telegram.request import HTTPXRequest

from hegi_memory.telegram.accounts import Account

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
        try:
            return dict(json.loads(payload.decode(errors="replace")))
        except (ValueError, TypeError):
            raise TelegramError("Invalid server response") from None

    async def _insert_token(self, request: httpx.Request) -> None:
        request.url = _MaskedUrl(request.url, self._account.token)
