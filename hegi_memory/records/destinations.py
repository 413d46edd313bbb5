"""Where messages for a group, and for the approver alone, should go."""

from hegi_memory.config import Config
from hegi_memory.model import audience
from hegi_memory.model.proposals import Destination
from hegi_memory.runtime import Runtime


def for_chat(config: Config, chat_id: str, thread_id: str = "") -> Destination:
    if config.reports.channel:
        return Destination(config.reports.channel, chat_id, thread_id)
    platform = audience.Place.stored(chat_id).platform
    if config.uses(platform) and config.reports.telegram:
        return Destination(platform, chat_id, thread_id)
    return Destination()


def for_approver(config: Config) -> Destination:
    """The first of those who answer for the whole home, in private."""
    return for_chat(config, next(iter(config.memory.professor_user_ids), ""))


def for_alerts(config: Config) -> Destination:
    """They quote nobody, so where only groups have approvers, the first of those hears them."""
    return for_chat(config, next(iter(config.conversations.approvers), ""))


def for_audience(rt: Runtime, seen_by: str) -> Destination:
    """To the first approver of where it was said. Private words go back, or to the terminal."""
    known, person = rt.conversations, audience.person_of(seen_by)
    if person:
        return for_chat(rt.config, person) if person in known.approvers else Destination()
    return for_chat(rt.config, next(iter(known.of(seen_by).approvers), ""))
