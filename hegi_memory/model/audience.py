"""Who may see a memory.

An audience, and a place where text is about to be shown, are both written `group:<chat id>`,
`private:<user id>` or `terminal`. A memory can also be for `everyone`.
"""

from collections.abc import Collection

TERMINAL = "terminal"
EVERYONE = "everyone"


def group(chat_id: str) -> str:
    return f"group:{chat_id}"


def private(user_id: str) -> str:
    return f"private:{user_id}"


def of_chat(chat_id: str) -> str:
    """Telegram gives groups negative ids, and a private chat the id of its user."""
    if not chat_id:
        return TERMINAL
    return group(chat_id) if chat_id.startswith("-") else private(chat_id)


def unrecorded(declared: str, usual: str) -> str:
    """For an entry that the ledger does not know. A file can narrow its audience, not widen it."""
    return declared if declared == TERMINAL or declared.startswith("private:") else usual


def may_see(audience: str, place: str, approvers: Collection[str]) -> bool:
    """Whether text from `audience` may appear in `place`. An unknown place sees nothing."""
    kind, _, who = place.partition(":")
    if place == TERMINAL:
        return True
    if kind not in ("group", "private") or not who:
        return False
    if audience in (place, EVERYONE):
        return True
    # One approver's private words are not another's to read.
    return kind == "private" and who in approvers and not audience.startswith("private:")
