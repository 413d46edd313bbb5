"""Who may see a memory.

An audience, and a place where text is about to be shown, are both written `group:<chat id>`,
`private:<user id>` or `terminal`. A bare id is Telegram's, and any other is `<platform>:<id>`.
A memory can also be for `everyone`. What is for the `terminal` is also the approvers', in private.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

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


def of_place(platform: str, chat_id: str, person: str = "") -> str:
    """A chat on any platform. `person` is given only for a private one."""
    if platform == "telegram" and (chat_id or person):
        return of_chat(chat_id or person)
    return private(f"{platform}:{person}") if person else group(f"{platform}:{chat_id}")


def person_of(audience: str) -> str:
    """Whose private chat it is; empty for any other audience."""
    return audience.removeprefix("private:") if audience.startswith("private:") else ""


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


@dataclass(frozen=True)
class Viewer:
    """Whoever is about to be shown something."""

    places: Sequence[str]
    """Everywhere the text will appear. Empty if that is not known."""
    approvers: Collection[str] = ()
    groups: Sequence[str] = ()
    """The ids that the configured group has had."""
    profile: str = ""
    """The address of the reading agent's profile. Empty for the operator, who may read all."""

    def may_see(self, audience: str) -> bool:
        return bool(self.places) and all(
            may_see(self._current(audience), self._current(place), self.approvers)
            for place in self.places
        )

    def _current(self, place: str) -> str:
        return group(self.groups[0]) if place in map(group, self.groups) else place
