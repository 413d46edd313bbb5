"""Where messages for a group, and for the approver alone, should go."""

from hegi_memory.config import Config
from hegi_memory.model import audience
from hegi_memory.model.proposals import Destination


def for_chat(config: Config, chat_id: str, thread_id: str = "") -> Destination:
    if config.reports.channel:
        return Destination(config.reports.channel, chat_id, thread_id)
    platform = audience.Place.stored(chat_id).platform
    if config.uses(platform) and config.reports.telegram:
        return Destination(platform, chat_id, thread_id)
    return Destination()


def for_approver(config: Config, chat_id: str = "") -> Destination:
    """The first approver of that conversation, in private."""
    return for_chat(config, next(iter(config.conversations.at(chat_id).approvers), ""))


def for_audience(config: Config, seen_by: str) -> Destination:
    """What one person said in private goes back to them, or stays in the terminal."""
    if person := audience.person_of(seen_by):
        return (
            for_chat(config, person) if person in config.conversations.approvers else Destination()
        )
    return for_approver(config, seen_by.partition(":")[2])
