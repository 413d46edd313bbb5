"""Guesses whose word decides in a group, for a trial that has no configuration."""

import re
from collections import Counter
from typing import NamedTuple

from sqlalchemy import Connection, select

from hegi_memory.db.tables.buffer import messages
from hegi_memory.extract.rules import sentences, utterances

_TITLE = re.compile(r"\bprof(?:essor)?\b|교수", re.IGNORECASE)
_LEADING = ("decision", "ruling", "heading", "adoption", "retraction", "task_heading")
_LATEST = 20_000
_WEIGHED = 2_000


class Professor(NamedTuple):
    user_id: str
    name: str
    why: str


def choose(conn: Connection, given: str | None, configured: tuple[str, ...]) -> Professor | None:
    """None if nobody in the buffer has a user id, and none was named."""
    said = select(messages.c.speaker_id, messages.c.speaker, messages.c.text)
    said = said.where(messages.c.role == "person", messages.c.speaker_id != "")
    rows = conn.execute(said.order_by(messages.c.at.desc()).limit(_LATEST)).all()[::-1]
    names = {row.speaker_id: row.speaker for row in rows}
    if given:
        return Professor(given, names.get(given, "someone who did not speak"), "as you asked")
    for user_id in configured:
        if user_id in names:
            return Professor(user_id, names[user_id], "as configured")
    for user_id, name in names.items():
        if _TITLE.search(name):
            return Professor(user_id, name, "by name")
    deciding = Counter(row.speaker_id for row in rows[-_WEIGHED:] if _leads(row.text))
    speaking = Counter(row.speaker_id for row in rows)
    for counts, why in ((deciding, "decides most"), (speaking, "speaks most")):
        for user_id, _ in counts.most_common(1):
            return Professor(user_id, names[user_id], why)
    return None


def _leads(text: str) -> bool:
    """Whether the message settles something. To ask about a decision, or recall one, does not."""
    return any(
        utterances.grammar(said.text).classify(said.text, lambda _: "").move in _LEADING
        for said in sentences.split(text)
    )
