"""Places, and audiences: who may see what was said there.

An audience, and a place where text is about to be shown, are both written `group:<chat id>`,
`private:<user id>` or `terminal`. A bare id is Telegram's, and any other is `<platform>:<id>`.
A memory can also be for `everyone`. What is for the `terminal` is also the approvers', in private.
"""

from collections.abc import Container
from dataclasses import dataclass

TELEGRAM = "telegram"
TERMINAL = "terminal"
EVERYONE = "everyone"


def group(chat_id: str) -> str:
    return f"group:{chat_id}"


def private(user_id: str) -> str:
    return f"private:{user_id}"


def person_of(audience: str) -> str:
    """Whose private chat it is; empty for any other audience."""
    return audience.removeprefix("private:") if audience.startswith("private:") else ""


def unrecorded(declared: str, usual: str) -> str:
    """For an entry that the ledger does not know. A file can narrow its audience, not widen it."""
    return declared if declared == TERMINAL or declared.startswith("private:") else usual


@dataclass(frozen=True, slots=True)
class Place:
    """Where something is said or shown. The terminal has no chat."""

    platform: str = TERMINAL
    chat: str = ""
    thread: str = ""
    person: str = ""
    """In a private chat, who it is with."""

    @classmethod
    def of(cls, platform: str, chat: str, thread: str = "", person: str = "") -> "Place":
        if platform == TELEGRAM and (chat := chat or person):
            # Telegram gives a private chat the id of its user, and a group a negative one.
            person = chat if chat.isdigit() else ""
        elif platform == "slack" and chat.startswith(("C", "G")):
            person = ""  # Hermes calls a conversation of several people private too
        return cls(platform, chat, thread, person)

    @classmethod
    def stored(cls, chat_id: str, thread: str = "", people: Container[str] = ()) -> "Place":
        """From an id in a row or in the configuration. A private chat goes by its person's id,
        which only on Telegram differs in form from a group's: elsewhere `people` tells."""
        platform, _, chat = chat_id.partition(":") if ":" in chat_id else (TELEGRAM, "", chat_id)
        person = chat if chat_id in people else ""
        return cls.of(platform, chat, thread, person) if chat_id else cls()

    @property
    def id(self) -> str:
        return self.named(self.person or self.chat)

    @property
    def is_group(self) -> bool:
        return self.platform != TERMINAL and not self.person

    @property
    def audience(self) -> str:
        if self.person:
            return private(self.named(self.person))
        return group(self.id) if self.is_group else TERMINAL

    def named(self, name: str) -> str:
        """How records name a chat or a person of this platform. Stored ids are hashed, for good."""
        return name if self.platform in (TELEGRAM, TERMINAL) else f"{self.platform}:{name}"


def of_chat(chat_id: str) -> str:
    return Place.stored(chat_id).audience
