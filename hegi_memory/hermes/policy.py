"""What the hooks know of the last good configuration, without loading the worker's libraries."""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from hegi_memory.home import Home
from hegi_memory.model.audience import TELEGRAM, Place
from hegi_memory.model.conversations import Conversation, Conversations
from hegi_memory.util import addresses
from hegi_memory.util.files import private_dir, stamp, write_atomic

if TYPE_CHECKING:
    from hegi_memory.config import Config


@dataclass(frozen=True)
class Policy:
    enabled: bool = True
    conversations: Conversations = field(default_factory=Conversations)
    curator: str = ""
    """In a joined profile: the home whose worker it relies on."""
    unmarked: dict[str, str] = field(default_factory=dict)
    """HEGI's reports have no footer: their message ids in the first group, each with its report."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The whole configuration, with its defaults."""
    is_listening: bool = False
    """Whether replies on Telegram count."""

    def accepts(self, person: str, place: Place) -> bool:
        is_heard = self.is_listening or place.platform != TELEGRAM
        return is_heard and self.conversations.may_approve(person, place)


_cache: dict[Home, tuple[object, Policy]] = {}


def current(home: Home) -> Policy | None:
    """None until a worker or a gateway has read this home's configuration."""
    version = stamp(home.policy)
    if home not in _cache or _cache[home][0] != version:
        try:
            values = json.loads(home.policy.read_bytes())
            known = _conversations(values.pop("conversations"))
            _cache[home] = version, Policy(conversations=known, **values)
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return None  # also another release's, which is then published anew
    return _cache[home][1]


def of(home: Home, config: "Config") -> Policy:
    """It lacks only what the state has learnt from Telegram and from HEGI's data."""
    ever = (current(home) or Policy()).conversations.ever
    return Policy(
        enabled=config.enabled,
        conversations=replace(config.conversations, ever=ever),
        curator=addresses.relative(home, config.recall.home) if config.recall.home else "",
        settings=config.model_dump(mode="json", by_alias=True, context={"home": home}),
        is_listening=config.uses_telegram,
    )


def publish(home: Home, policy: Policy) -> None:
    if current(home) != policy:
        private_dir(home.data)
        write_atomic(home.policy, json.dumps(asdict(policy)))


def _conversations(values: dict[str, Any]) -> Conversations:
    terminal, *groups = (
        Conversation(**{k: tuple(v) if isinstance(v, list) else v for k, v in one.items()})  # type: ignore[arg-type]
        for one in (values["terminal"], *values["groups"])
    )
    return Conversations(tuple(groups), terminal, tuple(values["shared_paths"]), values["ever"])
