"""`remember`, and at once `but not 2`: half of what someone said approves nothing.

Hermes joins quick texts before the hook sees them. It does not join a `/memory` command, and
nobody joins what a second bot hears, so those replies are held for a moment instead.
"""

import re
import time
from dataclasses import asdict, replace
from typing import Any

from hegi_memory.db.inbox import Inbox
from hegi_memory.model import commands
from hegi_memory.model.approvals import Reply

KIND = "followed"
# Longer than Hermes holds a text back (0.3 s), so that the follow-up gets here in time.
HOLD_SECONDS = 0.6
# After an outage, messages that were written far apart arrive together.
_WRITTEN_WITHIN = 30
_LABEL = re.compile(r"^\[.*\|([^|\n]+)\]$", re.MULTILINE)
# Hermes drops the bot's name, and a line break behind it.
_MENTION = re.compile(r"@\w+bot\b[,:-]*\s*", re.IGNORECASE)


class FollowUps:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._held: list[Reply] = []

    def hold(self, reply: Reply) -> Reply:
        self._held.append(replace(reply, held_until=time.time() + HOLD_SECONDS))
        return self._held[-1]

    def notice(self, message: Any) -> None:
        """Stop each held reply that this message may take back."""
        if not self._held:
            return
        self._held = [reply for reply in self._held if time.time() < reply.held_until]
        if not (getattr(message, "text", None) and getattr(message, "from_user", None)):
            return
        for reply in self._held:
            is_theirs = (reply.user_id, reply.chat_id) == (
                str(message.from_user.id),
                str(message.chat.id),
            )
            is_soon = message.date.timestamp() - reply.sent_at <= _WRITTEN_WITHIN
            if is_theirs and is_soon and _may_take_back(message, reply):
                self.stop(reply)

    def stop(self, reply: Reply) -> Reply:
        """Also the copy that another bot has put in the inbox."""
        self._inbox.put(key_of(reply), KIND, asdict(reply))
        return replace(reply, flaw="followed")


def key_of(reply: Reply) -> str:
    return f"{KIND}:{reply.identity}"


def joined(event: Any) -> tuple[bool, bool]:
    """Whether Hermes joined anything to it, and whether its own writer may have written that.

    Only where it observes a group does Hermes say who wrote each piece, in a line above it.
    """
    message, text = event.raw_message, event.text or ""
    is_labelled = bool(_LABEL.match(text))
    first = message.text if message.text in text else _MENTION.sub("", message.text).strip()
    later = "\n".join(text.split("\n")[is_labelled + first.count("\n") + 1 :])
    writers = _LABEL.findall(later) if is_labelled and _LABEL.match(later) else None
    is_own = writers is None or str(getattr(message.from_user, "id", "")) in writers
    is_repeat = _LABEL.sub("", later).strip() == first
    return bool(later) and not is_repeat, bool(later) and is_own and not is_repeat


def _may_take_back(message: Any, reply: Reply) -> bool:
    """All but a command that says the same, or is about other proposals."""
    first, then = commands.parse(reply.text), commands.parse(message.text)
    if first is None or all(one.action in ("draft", "reject") for one in first.each):
        return False
    if then is None:
        return True
    about = commands.report_in(getattr(message.reply_to_message, "text", "") or "") or then.report
    if about and about != (commands.report_in(reply.replied_text) or first.report):
        return False
    is_apart = first.numbers and then.numbers and not {*first.numbers} & {*then.numbers}
    return not ((is_apart and not (first.then or then.then)) or then == first)
