"""Which bots there are. Tokens are read on each use, so a new one needs no restart."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib import request
from urllib.parse import urlsplit

from hegi_memory.config import Config
from hegi_memory.errors import InputError, UnavailableError
from hegi_memory.hermes import settings
from hegi_memory.home import Home
from hegi_memory.util.envfile import read_env, variable

GATEWAY_TOKEN = "TELEGRAM_BOT_TOKEN"
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")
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
    url = config.telegram.api_base_url
    return Account(token, name, url, _proxy(path, urlsplit(url).netloc or "api.telegram.org"))


def _proxy(env_file: Path, host: str) -> str:
    """The one that the gateway takes, which reads both of its files into its environment."""
    env = {**os.environ, **read_env(env_file)}
    direct = {"no": env.get("NO_PROXY") or env.get("no_proxy", "")}
    if request.proxy_bypass_environment(host, direct):  # type: ignore[attr-defined]
        return ""
    named = [env.get("TELEGRAM_PROXY")]
    with suppress(InputError):
        named.append(settings.read_or_defaults(env_file.parent).get("telegram.proxy_url"))
    named += map(env.get, (*_PROXIES, *map(str.lower, _PROXIES)))
    return str(next(filter(None, named), "")).strip().replace("socks://", "socks5://")


def _agents_bots(home: Home, config: Config) -> set[str]:
    root = home.root.parent.parent if home.root.parent.name == "profiles" else home.root
    homes = {home.root, root, *root.glob("profiles/*"), *(a.db_path.parent for a in config.agents)}
    tokens = [read_env(folder / ".env").get(GATEWAY_TOKEN, "") for folder in homes]
    return set(map(_bot_id, [*tokens, variable(GATEWAY_TOKEN, config.env_file(home))]))


def _bot_id(token: str) -> str:
    return token.partition(":")[0]
