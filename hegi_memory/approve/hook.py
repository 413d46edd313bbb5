"""`pre_gateway_dispatch`. It runs on the gateway's event loop, so it does one insert at most."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hegi_memory.approve import screen
from hegi_memory.db.inbox import Inbox
from hegi_memory.hermes import policy as policies
from hegi_memory.home import Home

_SKIP = {"action": "skip", "reason": "a reply to a HEGI report"}


class ApprovalHook:
    def __init__(self, home: Home, wake: Callable[[], None]) -> None:
        self._home = home
        self._inbox = Inbox(home.inbox)
        self._wake = wake

    def __call__(self, event: Any) -> dict[str, str] | None:
        """If the insert raises, Hermes passes the message on, and it is noticed as missed."""
        message = getattr(event, "raw_message", None)
        if not screen.may_be_command(message) or not _is_from_telegram(event):
            return None
        policy = policies.current(self._home)
        if not (policy.enabled if policy else self._home.config.exists()):
            return None
        if policy and policy.curator:
            curator = policies.current(Home(Path(policy.curator))) or policies.Policy()
            return dict(_SKIP) if screen.is_about_a_report(message, curator) else None
        if not screen.is_about_a_report(message, policy or policies.Policy()):
            return None
        if reply := screen.screen(message, policy, merged=_was_merged(event)):
            self._inbox.put(screen.key_of(reply), "reply", asdict(reply))
            self._wake()
        elif _was_merged(event):
            return None
        # A stranger's command is dropped too: the agent might act on it with its own memory tool.
        return dict(_SKIP)


def _is_from_telegram(event: Any) -> bool:
    platform = event.source.platform
    return bool(getattr(platform, "value", platform) == "telegram")


def _was_merged(event: Any) -> bool:
    """Hermes joins quick messages with a line break, and may put the sender's name on top."""
    text = event.text or ""
    labelled = text.startswith("[") and text.partition("\n")[0].endswith("]")
    return bool(text.count("\n") - labelled > event.raw_message.text.count("\n"))
