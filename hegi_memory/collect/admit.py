"""What of a batch may enter the buffer, and in what form."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hegi_memory import limits
from hegi_memory.language.secrets import redact, redact_all
from hegi_memory.model import commands
from hegi_memory.model.sources import Said
from hegi_memory.util.text import clean

_SLASH_COMMAND = re.compile(
    r"/[a-z][a-z0-9_]{0,31}(?:@\w+bot\b|\Z)|/(?:memory|approve|deny)\b", re.IGNORECASE
)
# Parsing every message would take longer than storing it. Each command starts in one of these ways.
_MAYBE_COMMAND = re.compile(
    r"[/@#\d]|please|r-|re[mpj]|draft|merge|keep|undo|everyw|기억|기존|승인|초안|교체|둘|되돌|모든",
    re.IGNORECASE,
)
_LEFT_OUT = "[a message of {:,} characters was left out]"


@dataclass
class Admitted:
    messages: list[Said]
    oversized: list[Said]
    hushed: list[str]
    """The agents whose current turn began with a command to HEGI. What they answer is no speech."""


def admit(
    batch: Sequence[Said], since: float, approvers: Collection[str], hushed: Collection[str] = ()
) -> Admitted:
    """Speech only, with no secret in it and nothing that a reader would not see."""
    batch = [said for said in batch if said.at >= since]
    texts, oversized = [said.text for said in batch], []
    if max(map(len, texts), default=0) > limits.MESSAGE_CHARS:
        for place, said in enumerate(batch):
            if len(said.text) > limits.MESSAGE_CHARS:
                oversized.append(said)
                texts[place] = _LEFT_OUT.format(len(said.text))
    names = {said.speaker for said in batch}
    renamed = {name: shown for name in names if (shown := _shown(name)) != name}
    messages, silent = [], set(hushed)
    for said, text in zip(batch, redact_all(list(map(clean, texts))), strict=True):
        if said.role == "agent":
            if silent and said.source in silent:
                continue
        elif _MAYBE_COMMAND.match(text) and _is_command(said, text, approvers):
            silent.update([said.source] if said.addressed else [])
            continue
        elif silent and said.addressed:
            silent.discard(said.source)
        if not text or ("·" in text and commands.report_in(text)):
            continue
        if text is not said.text or said.quoted or (renamed and said.speaker in renamed):
            speaker = renamed.get(said.speaker, said.speaker)
            said = said._replace(text=text, speaker=speaker, quoted=redact(clean(said.quoted)))
        messages.append(said)
    return Admitted(messages, oversized, sorted(silent))


def _shown(name: str) -> str:
    return " ".join(redact(clean(name)).split()) or "someone"


def _is_command(said: Said, text: str, approvers: Collection[str]) -> bool:
    """An overheard copy does not show what it replies to, so the words must decide."""
    if _SLASH_COMMAND.match(text):
        return True
    command = commands.parse(text)
    if command is None:
        return False
    # From anyone else, "Remember: the seminar is on Tuesday" is a reminder to the group.
    return not command.wording or bool(command.report) or said.speaker_id in approvers
