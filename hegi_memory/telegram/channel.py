"""Sends through the second bot where that one can, and otherwise through the gateway's."""

import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from telegram import (
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    Message,
    MessageEntity,
    ReplyParameters,
)
from telegram.constants import MessageLimit

from hegi_memory.config import Config
from hegi_memory.errors import OutageError, RetryLaterError, UnavailableError, UncertainSendError
from hegi_memory.home import Home
from hegi_memory.model import commands
from hegi_memory.model.audience import Place
from hegi_memory.model.ports import Outgoing, Sent
from hegi_memory.telegram import accounts
from hegi_memory.telegram.accounts import Account
from hegi_memory.telegram.client import (
    TIMEOUT,
    ChatMovedError,
    Client,
    ShutOutError,
    TopicGoneError,
)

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
        self._names: dict[Account, str] = {}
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
        to, text = message.destination, self._addressed(account, message.text)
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
                    text,
                    entities=entities_for(text),
                    link_preview_options=LinkPreviewOptions(is_disabled=True),
                    message_thread_id=topic,
                    reply_parameters=reply,
                    reply_markup=InlineKeyboardMarkup(keyboard) if keyboard else None,
                )
            )
            if not isinstance(sent, Message):
                raise UncertainSendError("Telegram gave no clear answer")
        return Sent(account.bot_id, str(sent.chat.id), str(sent.message_id))

    def _addressed(self, account: Account, text: str) -> str:
        """With `require_mention`, Hermes hears only a command that names its bot."""
        own = [found for found in commands.TAP.finditer(text) if _is_its_own(found[0], text)]
        own += commands.LAST_HINT.finditer(text)
        if own and account not in self._names:
            try:
                self._names[account] = self._clients[account].call(lambda bot: bot.get_me()).name
            except UncertainSendError as error:
                raise OutageError(str(error)) from None  # nothing was sent
        for found in reversed(own):
            if "@" not in found[0]:
                text = text[: found.end()] + self._names[account] + text[found.end() :]
        return text


def _is_its_own(word: str, text: str) -> bool:
    """Only the command that approves this very message may be tapped, never a quoted one."""
    return bool(commands.TAP.match(word)) and commands.named_in(word) == commands.report_in(text)


# Telegram would turn a quoted /command into a button that sends it, and a @name into a ping.
# Set as code, they do neither, and a tap copies them.
_CODE = re.compile(
    rf"(?<![\w/<>])/[a-z0-9_]+(?:@\w+)?(?![\w/])|(?<!\w)@[a-z0-9_]{{3,}}"
    rf"|{commands.REPORT_ID.pattern}",
    re.IGNORECASE,
)
_MOST = 100


def entities_for(text: str) -> list[MessageEntity]:
    found: list[MessageEntity] = []
    end = 0
    while len(found) < _MOST and (match := _CODE.search(text, end)):
        start, end = match.span()
        line = text[start:].partition("\n")[0]
        # All of it, or a tap on "/memory remember 2" would copy a command that covers more.
        is_hint = commands.LAST_HINT.match(text, start)
        if is_hint or (match[0] == "/memory" and commands.parse(line)):
            end = start + len(line)
        kind = MessageEntity.BOT_COMMAND if _is_its_own(match[0], text) else MessageEntity.CODE
        found.append(MessageEntity(kind, start, end - start))
    return list(MessageEntity.adjust_message_entities_to_utf_16(text, found))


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
        if Place.stored(chat_id).is_group and len(recent) == PER_MINUTE:
            self._not_before[chat_id] = recent[0] + 60
