"""Asks Telegram whether a basic group has become a supergroup, without writing in it."""

from contextlib import closing

from hegi_memory.config import Config
from hegi_memory.errors import HegiError
from hegi_memory.home import Home
from hegi_memory.telegram import accounts
from hegi_memory.telegram.client import Client
from hegi_memory.telegram.failures import ChatMovedError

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
