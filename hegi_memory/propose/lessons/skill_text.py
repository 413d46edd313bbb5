"""The sections that a lesson adds to a `SKILL.md`. The rest of the file stays as it is."""

import re

from hegi_memory.extract import shell
from hegi_memory.language import relate, sentences

_FENCED = re.compile(r"^(```|~~~).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"`([^`\n]+)`")


def with_steps(text: str, steps: str, is_its_own: bool) -> str:
    """Steps for the skill's own task replace its steps. Others stand beside them."""
    heading = "Steps" if is_its_own else "Corrected steps"
    before, _, after = _around(text, heading)
    return _joined(before, heading, steps, after)


def with_correction(text: str, correction: str) -> str:
    """It takes the place of an earlier correction that it reverses."""
    if any(relate.says_the_same(part, correction) for part in sentences.sentences(text)):
        return text
    before, section, after = _around(text, "Corrections")
    lines = [line for line in section.splitlines() if not relate.reverses(correction, line[2:])]
    return _joined(before, "Corrections", "\n".join([*lines, f"- {correction}"]), after)


def holds(text: str, steps: str) -> bool:
    """Whether the skill already has each command of these steps."""
    shapes = [shell.shape(command) for command in _COMMAND.findall(steps)]
    return bool(shapes) and all(part in text for shape in shapes for part in shape.split("; "))


def _around(text: str, heading: str) -> tuple[str, str, str]:
    """The text before a section, its body, and the text after it."""
    prose = _FENCED.sub(lambda block: "_" * len(block[0]), text)
    section = re.search(rf"^## {heading}[ \t]*$(.*?)(?=^##? |\Z)", prose, re.MULTILINE | re.DOTALL)
    if not section:
        return text, "", ""
    body = text[section.start(1) : section.end()].strip()
    return text[: section.start()], body, text[section.end() :]


def _joined(before: str, heading: str, body: str, after: str) -> str:
    return f"{before.rstrip()}\n\n## {heading}\n\n{body}\n\n{after}".strip()
