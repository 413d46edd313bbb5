"""What of a batch may enter the buffer, and in what form."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hegi_memory import limits
from hegi_memory.model import commands
from hegi_memory.model.sources import Said
from hegi_memory.util.secrets import redact_all
from hegi_memory.util.text import clean

_SLASH_COMMAND = re.compile(
    r"/[a-z][a-z0-9_]{0,31}(?:@\w+bot\b|\Z)|/(?:memory|approve|deny)\b", re.I
)
# Parsing every message would take longer than storing it. Each command starts in one of these ways.
_MAYBE_COMMAND = re.compile(
    r"[/@#\d]|please|r-|re[mpj]|draft|merge|keep|undo|every|[기승초교둘되모]", re.IGNORECASE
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
    oversized = [said for said in batch if len(said.text) > limits.MESSAGE_CHARS]
    texts = [
        _LEFT_OUT.format(len(said.text)) if len(said.text) > limits.MESSAGE_CHARS else said.text
        for said in batch
    ]
    texts = redact_all([clean(text) for text in texts])
    messages, silent = [], set(hushed)
    for said, text in zip(batch, texts, strict=True):
        if said.role == "agent":
            if said.source in silent:
                continue
        elif _MAYBE_COMMAND.match(text) and _is_command(said, text, approvers):
            if said.addressed:
                silent.add(said.source)
            continue
        elif said.addressed:
            silent.discard(said.source)
        if text and not ("HEGI" in text and commands.report_in(text)):
            quoted = said.quoted and redact_all([clean(said.quoted)])[0]
            messages.append(said._replace(text=text, quoted=quoted, speaker=clean(said.speaker)))
    return Admitted(messages, oversized, sorted(silent))


def _is_command(said: Said, text: str, approvers: Collection[str]) -> bool:
    """An overheard copy does not show what it replies to, so the words must decide."""
    if _SLASH_COMMAND.match(text):
        return True
    command = commands.parse(text)
    if command is None:
        return False
    # From anyone else, "Remember: the seminar is on Tuesday" is a reminder to the group.
    return not command.wording or bool(command.report) or said.speaker_id in approvers
