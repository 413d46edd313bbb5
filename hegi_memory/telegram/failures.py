"""What each failure of a Bot API call means for the job that made it."""

import re
from datetime import timedelta

import httpx
from telegram import error as api

from hegi_memory.errors import (
    HegiError,
    PermanentError,
    RetryLaterError,
    TransientError,
    UncertainSendError,
    cause_of,
)
from hegi_memory.telegram.accounts import Account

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


class UnreachableError(TransientError):
    """No connection was made, so the call is safe to repeat at once."""


class ChatMovedError(PermanentError):
    def __init__(self, chat_id: str) -> None:
        super().__init__(f"the group has become a supergroup, and its id is now {chat_id}")
        self.chat_id = chat_id


class TopicGoneError(PermanentError):
    """The topic is closed or deleted."""


class ShutOutError(PermanentError):
    """This bot cannot write there, though another might."""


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
        return ShutOutError(
            f"Telegram does not accept the token in {account.variable} ({said}); "
            "check it, and `telegram.api_base_url` if that is set"
        )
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
