"""`[SKILL_PRUNED]`: what compression leaves of a skill in a transcript, saved back by an agent."""

import re
from collections.abc import Iterator

from hegi_memory.errors import InputError
from hegi_memory.hermes import skills
from hegi_memory.hermes.skills import Skill
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.memory import Change, Memory, StoreRef
from hegi_memory.stores.profile.base import file_memory

_MARK = re.compile(r"[ \t]*(?<!`)\[SKILL_PRUNED[^\]\n]*\]?")
_FRAME = re.compile(r"\A---\n(?s:.*?)\n---|^#.*", re.MULTILINE)


def holds_one(text: str) -> bool:
    """A skill that explains the marker quotes it in backticks, and is sound."""
    return bool(_MARK.search(text))


def repair(store: StoreRef, damaged: Memory) -> Change:
    """Take the placeholders out, or the whole entry if they were all that it had."""
    lines = damaged.text.split("\n")
    kept = (_MARK.sub("", line) for line in lines if not _MARK.fullmatch(line.rstrip()))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()
    if not re.search(r"\w", _FRAME.sub("", text)):
        return Change(store, "remove", audience=EVERYONE, targets=(damaged,))
    return Change(store, "replace", text, damaged.title, audience=EVERYONE, targets=(damaged,))


def damaged_files(skill: Skill) -> Iterator[Memory]:
    """Its `SKILL.md` and its supporting notes, by the ids that the skills store gives them."""
    folder = skill.path.parent
    paths = {skill.name: skill.path} if holds_one(skill.text) else {}
    for name in skills.SUPPORT_FOLDERS:
        for path in sorted((folder / name).rglob("*.md")):
            paths[f"{skill.name}/{path.relative_to(folder).as_posix()}"] = path
    for memory_id, path in paths.items():
        try:
            memory = file_memory(memory_id, path)
        except InputError:
            continue
        if memory and holds_one(memory.text):
            yield memory
