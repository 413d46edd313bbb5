"""What the hooks know of the last good configuration, without loading the worker's libraries."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from hegi_memory.home import Home
from hegi_memory.util.files import private_dir, stamp, write_atomic


@dataclass(frozen=True)
class Policy:
    enabled: bool = True
    groups: list[str] = field(default_factory=list)
    """The group's id, and the one it has had since it became a supergroup."""
    approvers: list[str] = field(default_factory=list)
    """Empty unless Telegram is in use."""
    curator: str = ""
    """In a joined profile: the home whose worker it relies on."""
    unmarked: dict[str, str] = field(default_factory=dict)
    """HEGI's reports have no footer: their message ids in the group, each with its report."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The whole configuration, with its defaults."""

    def accepts(self, user_id: str, chat_id: str) -> bool:
        return user_id in self.approvers and chat_id in (*self.groups, user_id)


_cache: dict[Home, tuple[object, Policy]] = {}


def current(home: Home) -> Policy | None:
    """None until a worker or a gateway has read this home's configuration."""
    version = stamp(home.policy)
    if home not in _cache or _cache[home][0] != version:
        try:
            values = json.loads(home.policy.read_bytes())
            known = {name: values[name] for name in Policy.__dataclass_fields__ if name in values}
        except (OSError, ValueError, TypeError):
            return None
        _cache[home] = version, Policy(**known)
    return _cache[home][1]


def publish(home: Home, policy: Policy) -> None:
    if current(home) != policy:
        private_dir(home.data)
        write_atomic(home.policy, json.dumps(asdict(policy)))
