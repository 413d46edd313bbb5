"""Sends through the second bot where that one can, and otherwise through the gateway's."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from telegram import (
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    Message,
    ReplyParameters,
)
from telegram.constants import MessageLimit

from hegi_memory.config import Config
from hegi_memory.errors import UnavailableError, UncertainSendError
from hegi_memory.home import Home
from hegi_memory.model.ports import Outgoing, Sent
from hegi_memory.telegram import accounts
from hegi_memory.telegram.accounts import Account
from hegi_memory.telegram.client import TIMEOUT, Client
from hegi_memory.telegram.entities import entities_for
from hegi_memory.telegram.failures import ChatMovedError, ShutOutError, TopicGoneError
from hegi_memory.telegram.pacing import Pacer

_GENERAL_TOPIC = ("", "1")


class TelegramChannel:
    limit = int(MessageLimit.MAX_TEXT_LENGTH)

    def __init__(
        self,
        home: Home,
        config: Config,
        timeout: float = TIMEOUT,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._home, self._config, self._timeout = home, config, timeout
        self._clients: dict[Account, Client] = {}
        self._pacers: dict[str, Pacer] = defaultdict(lambda: Pacer(clock))

    def send(self, message: Outgoing) -> Sent:
        # The second bot's listener reports what is wrong with it, and that must arrive too.
        trouble = None
        try:
            if second := accounts.second_bot(self._home, self._config):
                return self._route(second, message)
        except (UnavailableError, ShutOutError) as error:
            trouble = error
        try:
            first = accounts.gateway_bot(self._home, self._config)
        except UnavailableError as error:
            raise trouble or error from None
        # Nobody would hear its buttons, and another bot's message ids may not be its own.
        reply_to = "" if trouble else message.reply_to
        return self._route(first, replace(message, buttons=(), reply_to=reply_to))

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def _route(self, account: Account, message: Outgoing) -> Sent:
        try:
            return self._post(account, message)
        except ChatMovedError as moved:
            chat_id = moved.chat_id
        except TopicGoneError:
            # The same people read General, so the message is better there than lost.
            chat_id = message.destination.chat_id
        elsewhere = replace(message.destination, chat_id=chat_id, thread_id="")
        return self._post(account, replace(message, destination=elsewhere, reply_to=""))

    def _post(self, account: Account, message: Outgoing) -> Sent:
        if account not in self._clients:
            self._clients[account] = Client(account, self._timeout)
        to = message.destination
        topic = None if to.thread_id in _GENERAL_TOPIC else int(to.thread_id)
        reply = None
        if message.reply_to:
            reply = ReplyParameters(int(message.reply_to), allow_sending_without_reply=True)
        keyboard = [
            [InlineKeyboardButton(label, callback_data=command) for label, command in row]
            for row in message.buttons
        ]
        with self._pacers[account.bot_id].turn(to.chat_id):
            sent = self._clients[account].call(
                lambda bot: bot.send_message(
                    to.chat_id,
                    message.text,
                    entities=entities_for(message.text),
                    link_preview_options=LinkPreviewOptions(is_disabled=True),
                    message_thread_id=topic,
                    reply_parameters=reply,
                    reply_markup=InlineKeyboardMarkup(keyboard) if keyboard else None,
                )
            )
            if not isinstance(sent, Message):
                raise UncertainSendError("Telegram gave no clear answer")
        return Sent(account.bot_id, str(sent.chat.id), str(sent.message_id))
