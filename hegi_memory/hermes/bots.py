"""What a Hermes profile's files say about its Telegram bot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hegi_memory.config.values import as_list
from hegi_memory.hermes import settings
from hegi_memory.util.envfile import read_env

PREFIX = "TELEGRAM_"
TOKEN = "TELEGRAM_BOT_TOKEN"
# Where Hermes looks for an option, the strongest first. The environment comes after these.
_SECTIONS = ("telegram", "telegram.extra", "platforms.telegram", "platforms.telegram.extra")
_GATEWAY_WIDE = ("GATEWAY_ALLOWED_USERS", "GATEWAY_ALLOW_ALL_USERS")
_NO = ("", "false", "0", "no", "off")
_VARIABLES = {"allow_from": "ALLOWED_USERS", "group_allow_from": "GROUP_ALLOWED_USERS"}


@dataclass(frozen=True)
class Bot:
    config: settings.Settings
    env: dict[str, str]

    @classmethod
    def of(cls, home: Path) -> "Bot":
        return cls(settings.read_or_defaults(home), read_env(home / ".env"))

    @property
    def token(self) -> str:
        return self.env.get(TOKEN, "")

    @property
    def api_base_url(self) -> str:
        return str(self._option("base_url") or "")

    @property
    def sole_users(self) -> list[str]:
        """For each other platform on which it listens to one person only, that person."""
        found = []
        for name, value in self.env.items():
            prefix, users = name.removesuffix("_ALLOWED_USERS"), _items(value)
            wider = ("ALLOWED_ROLES", "ALLOW_ALL_USERS", "GROUP_ALLOWED_USERS")
            names = (*(f"{prefix}_{one}" for one in wider), *_GATEWAY_WIDE)
            is_open = any(self.env.get(one, "").lower() not in _NO for one in names)
            is_other = prefix != name and prefix != "TELEGRAM" and not prefix.endswith("_GROUP")
            if is_other and len(users) == 1 and users != ["*"] and not is_open:
                found.append(f"{prefix.lower()}:{users[0]}")
        return found

    @property
    def users(self) -> list[str]:
        """Those whom it listens to. `*` is everyone."""
        return list(dict.fromkeys(self._list("allow_from") + self._list("group_allow_from")))

    @property
    def named_users(self) -> list[str]:
        """Everyone on any of its allowlists, even on one that another overrides."""
        lists = [value for key in _VARIABLES for value in self._settings(key)]
        lists.append(self.env.get("GATEWAY_ALLOWED_USERS"))
        return list(dict.fromkeys(user for value in lists for user in _items(value)))

    @property
    def groups(self) -> list[str]:
        keys = ("group_allowed_chats", "allowed_chats", "free_response_chats", "home_channel")
        named = [chat for key in keys for chat in self._list(key)]
        return list(dict.fromkeys(c for c in named if c[0] == "-" and c[1:].isdecimal()))

    @property
    def admits_strangers(self) -> bool:
        """Whether any platform's allowlist has room for more than one person."""
        return self._flag("allow_all_users") or any(
            (name.endswith("_ALLOW_ALL_USERS") and value.lower() in settings.YES)
            or (name.endswith("_ALLOWED_USERS") and ("*" in value or len(set(_items(value))) > 1))
            for name, value in self.env.items()
        )

    def ignores(self, user_id: str, chat_id: str) -> bool:
        """Whether its allowlist keeps this person's messages in that group from the plugin."""
        if self._sole_list:
            return not {"*", user_id} & {*self._sole_list}
        is_open = "*" in self.users or self._flag("allow_all_users")
        is_open = is_open or chat_id in self._list("group_allowed_chats")
        return bool(self.users) and not is_open and user_id not in self.users

    def obeys_all_of(self, chat_id: str) -> bool:
        """Whether `group_allowed_chats` lets every member of that group use the agent."""
        is_listed = {"*", chat_id} & {*self._list("group_allowed_chats")}
        return bool(is_listed) and (not self._sole_list or "*" in self._sole_list)

    def stores_all_of(self, chat_id: str) -> bool:
        """Whether messages in that group which do not address it reach its database."""
        answered = self._list("allowed_chats")
        if answered and chat_id not in answered:
            return False
        if not self._flag("require_mention") or chat_id in self._list("free_response_chats"):
            return True
        observes = any(self._flag(f"{v}_unmentioned_group_messages") for v in ("observe", "ingest"))
        return observes and chat_id in self._list("group_allowed_chats")

    @property
    def named_topics(self) -> list[str]:
        return self._list("allowed_topics") + self._list("ignored_threads")

    def hears_topic(self, topic: str) -> bool:
        allowed = self._list("allowed_topics") or [topic]
        return topic in allowed and topic not in self._list("ignored_threads")

    @property
    def _sole_list(self) -> list[str]:
        """Unlike its variable, `allow_from` in config.yaml drops every other sender's messages."""
        return _items(next(filter(None, self._settings("allow_from")[: len(_SECTIONS)]), None))

    def _option(self, key: str) -> Any:
        return next((value for value in self._settings(key) if value is not None), None)

    def _settings(self, key: str) -> list[Any]:
        values = [self.config.get(f"{section}.{key}") for section in _SECTIONS]
        values.append(self.env.get(PREFIX + _VARIABLES.get(key, key.upper())))
        if key == "require_mention":
            values.append(self.config.get(key))
        return values

    def _flag(self, key: str) -> bool:
        return str(self._option(key)).lower() in settings.YES

    def _list(self, key: str) -> list[str]:
        return _items(self._option(key))


def _items(value: Any) -> list[str]:
    return [text for item in as_list(value or []) if (text := str(item).strip())]


def masked(telegram_id: str) -> str:
    """Enough of an id to tell it from the others, and safe to paste."""
    return "***" + telegram_id[-min(4, len(telegram_id) // 2 or 1) :]
