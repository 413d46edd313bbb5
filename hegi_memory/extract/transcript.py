"""A meeting as the text that a model reads, in pieces if it is long."""

from collections.abc import Sequence

from hegi_memory.model.claims import Conversation
from hegi_memory.model.messages import Message
from hegi_memory.util.split import split
from hegi_memory.util.text import clean, one_line

_OVERLAP = 3
"""Messages repeated at the start of a piece, so that an answer is read with its question."""
_LEAST = 500


def pieces(talk: Conversation, most: int, chunk: int) -> list[str]:
    """One piece if the meeting fits in `most` characters; else all of it, `chunk` at a time."""
    most, size = max(most, _LEAST), max(min(most, chunk), _LEAST)
    whole = [_items(talk, most // 4), *(_entry(talk, m, _body(m)) for m in talk.messages)]
    if _length(whole) <= most:
        return ["".join(whole)]
    items = _items(talk, size // 4)
    room = size - len(items)
    filled: list[list[str]] = [[]]
    used = 0
    for entry in (entry for message in talk.messages for entry in _entries(talk, message, room)):
        if used + len(entry) > room:
            carried = filled[-1][-_OVERLAP:]
            while _length(carried) > min(room // 5, room - len(entry)):
                del carried[0]
            filled.append(carried)
            used = _length(carried)
        filled[-1].append(entry)
        used += len(entry)
    return [items + "".join(entries) for entries in filled]


def _entries(talk: Conversation, message: Message, room: int) -> list[str]:
    """A message that is longer than a piece goes on in the next, under the same number."""
    return [_entry(talk, message, part) for part in split(_body(message), room - 100)]


def _body(message: Message) -> str:
    """Indented, so that no line of a message can pose as another message."""
    return clean(message.text).replace("\n", "\n  ")


def _entry(talk: Conversation, message: Message, body: str) -> str:
    role = "professor" if talk.is_professor(message) else message.role
    name = one_line(message.speaker.replace("|", " "), 40)
    return (
        f"[{message.id}] {talk.local_time(message.at):%Y-%m-%d %H:%M} | {role} | {name} | {body}\n"
    )


def _items(talk: Conversation, room: int) -> str:
    """Those left out for lack of room are still matched afterwards, by their words."""
    listed = ""
    for item in talk.open_items:
        line = f"open item {item.action_id} | {one_line(f'{item.owner} | {item.title}', 200)}\n"
        if len(listed) + len(line) <= room:
            listed += line
    return listed


def _length(entries: Sequence[str]) -> int:
    return sum(map(len, entries))
