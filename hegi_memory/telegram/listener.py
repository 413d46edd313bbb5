"""Polls the second bot, on a thread of its own."""

import asyncio
import contextlib
import threading
from collections.abc import Callable

from telegram import Update

from hegi_memory.config import Config
from hegi_memory.errors import HegiError, RetryLaterError, TransientError
from hegi_memory.home import Home
from hegi_memory.jobs.worker import backoff, describe
from hegi_memory.telegram import accounts
from hegi_memory.telegram.client import Client

_HELD_SECONDS = 25
_LONGEST_PAUSE = 30
# A long poll is cut now and then on any network, and that is not worth a message.
_PASSING_FAILURES = 5
_WANTED = (Update.MESSAGE, Update.EDITED_MESSAGE, Update.CALLBACK_QUERY)


class Listener:
    """Telegram keeps an update until a later poll confirms it, which is after `receive` returned.

    So after a crash `receive` may get one again. What it returns answers a pressed button.
    """

    def __init__(self, home: Home, config: Config, receive: Callable[[str, Update], str]) -> None:
        self.trouble = ""
        """Why it cannot listen, while it cannot."""
        self._home, self._config, self._receive = home, config, receive
        self._client: Client | None = None
        self._offset: int | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._listen, name="hegi-second-bot", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        while self._thread.is_alive():
            if client := self._client:
                client.interrupt()
            self._thread.join(0.05)

    def _listen(self) -> None:
        failures = 0
        with contextlib.suppress(asyncio.CancelledError):
            while not self._stopped.is_set():
                try:
                    self._poll(wait=not failures)
                    failures, self.trouble = 0, ""
                except RetryLaterError as error:
                    self._stopped.wait(error.seconds)
                except Exception as error:
                    failures += 1
                    if failures >= _PASSING_FAILURES or not isinstance(error, TransientError):
                        self.trouble = describe(error)
                    self._stopped.wait(min(backoff(failures), _LONGEST_PAUSE))
        self._disconnect()

    def _poll(self, *, wait: bool) -> None:
        client, held = self._connect(), _HELD_SECONDS if wait else 0
        updates = client.call(
            lambda bot: bot.get_updates(self._offset, timeout=held, allowed_updates=_WANTED), held
        )
        # After a quiet week Telegram numbers updates afresh, perhaps below an old offset.
        self._offset = None
        for update in updates:
            answer = self._receive(client.account.bot_id, update)
            self._offset = update.update_id + 1
            if update.callback_query:
                _answer(client, update.callback_query.id, answer)

    def _connect(self) -> Client:
        account = accounts.second_bot(self._home, self._config)
        assert account, "a listener is made only for a second bot"
        if self._client is None or self._client.account != account:
            self._disconnect()
            self._client, self._offset = Client(account), None
        return self._client

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()


def _answer(client: Client, query_id: str, text: str) -> None:
    """It only stops the button's spinner, and is refused for a press that had to wait."""
    with contextlib.suppress(HegiError):
        client.call(lambda bot: bot.answer_callback_query(query_id, text))
