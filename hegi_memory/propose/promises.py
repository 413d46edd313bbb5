"""An operator's own "I'll do it by Friday", said to an agent in private, is a task."""

from collections.abc import Iterator

from hegi_memory.extract.engines import extract
from hegi_memory.language import dates, detect
from hegi_memory.language.secrets import redact
from hegi_memory.model.claims import Talk
from hegi_memory.model.lessons import Sittings
from hegi_memory.model.minutes import ActionItem
from hegi_memory.model.ports import Model, Step
from hegi_memory.model.sources import Message
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import clean, digest

Promise = tuple[ActionItem, str, float]
"""The task, its chat, and when it was said."""
# A longer message is pasted text, or a brief for the agent.
_LONGEST = 1000


def made_in(rt: Runtime, episode: Sittings, model: Model | None, step: Step) -> Iterator[Promise]:
    """Only messages that name a limit are read, as a meeting's would be. A group has meetings."""
    chat, local_time = episode.audience.partition(":")[2], episode.local_time
    said = [
        Message(episode.source, str(one.row), chat, "person", name, text, one.at, id=one.row)
        for part in episode.parts
        for one in part.told
        if not (episode.audience.startswith("group:") or part.cron_job or one.text[_LONGEST:])
        and dates.due(one.text, local_time(one.at).date())
        for name, text in [(one.speaker or "Operator", redact(clean(one.text)))]
    ]
    if not said:
        return
    talk = Talk(said, detect.detect(one.text for one in said), local_time)
    own = f"promises {episode.source} {said[0].id}"
    reading = extract(talk, model, rt.config.analysis, lambda name, do: step(f"{own} {name}", do))
    for claim in reading.claims:
        message, today = talk.by_id[claim.cites[0].id], str(local_time(rt.clock()).date())
        is_ahead = (claim.deadline or "") >= today  # a first look reads old sessions too
        if claim.kind == "action" and claim.owner == message.speaker and is_ahead:
            name = f"a-{digest(f'{chat} {claim.deadline} {claim.text}')[:8]}"
            quote, owner = claim.cites[0].quote, "" if claim.owner == "Operator" else claim.owner
            item = ActionItem(name, claim.text, quote, owner=owner, deadline=claim.deadline)
            yield item, chat, message.at
