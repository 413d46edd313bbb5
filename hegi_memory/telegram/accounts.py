"""Which bots there are. Tokens are read on each use, so a new one needs no restart."""

import re
from dataclasses import dataclass, field

from hegi_memory.config import Config
from hegi_memory.errors import UnavailableError
from hegi_memory.home import Home
from hegi_memory.util.envfile import read_env, variable

GATEWAY_TOKEN = "TELEGRAM_BOT_TOKEN"
_TOKEN = re.compile(r"[0-9]+:[A-Za-z0-9_-]+")


@dataclass(frozen=True)
class Account:
    """A bot, and the way to its server."""

    token: str = field(repr=False)
    variable: str = GATEWAY_TOKEN
    """Where the token came from, for messages."""
    base_url: str = ""
    proxy: str = field(default="", repr=False)

    @property
    def bot_id(self) -> str:
        return _bot_id(self.token)


def gateway_bot(home: Home, config: Config) -> Account:
    """For sending only: polling would take the gateway's updates away."""
    return _account(GATEWAY_TOKEN, home, config)


def second_bot(home: Home, config: Config) -> Account | None:
    """The bot that may be polled, if one is configured."""
    name = config.telegram.approval_bot_token_env
    if not name:
        return None
    if _TOKEN.fullmatch(name):
        raise UnavailableError(
            "`telegram.approval_bot_token_env` must name a variable, and holds a token instead"
        )
    account = _account(name, home, config)
    if account.bot_id in _agents_bots(home, config):
        raise UnavailableError(
            f"{name} is the token of an agent's own bot, and listening with it would take that "
            "agent's messages; make a separate bot with @BotFather"
        )
    return account


def _account(name: str, home: Home, config: Config) -> Account:
    path = config.env_file(home)
    token = variable(name, path)
    if not token:
        raise UnavailableError(f"{name} is not set in {path}")
    if not _TOKEN.fullmatch(token):
        raise UnavailableError(f"{name} in {path} is not a bot token; copy it from @BotFather")
    return Account(token, name, config.telegram.api_base_url, variable("TELEGRAM_PROXY", path))


def _agents_bots(home: Home, config: Config) -> set[str]:
    root = home.root.parent.parent if home.root.parent.name == "profiles" else home.root
    homes = {home.root, root, *root.glob("profiles/*"), *(a.db_path.parent for a in config.agents)}
    tokens = [read_env(folder / ".env").get(GATEWAY_TOKEN, "") for folder in homes]
    return set(map(_bot_id, [*tokens, variable(GATEWAY_TOKEN, config.env_file(home))]))


def _bot_id(token: str) -> str:
    return token.partition(":")[0]
