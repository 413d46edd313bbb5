"""What a sentence does, as each language's rules report it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Move = Literal[
    "decision",  # stated as settled
    "ruling",  # settled if whoever may decide says it; else a suggestion
    "rule",  # settled if the professor says it; else a remark
    "suggestion",
    "adoption",  # "let's do that"
    "retraction",
    "heading",  # "Decisions:", before a list of them
    "task_heading",
    "request",
    "promise",
    "done",
    "cancelled",
    "agenda",
    "open",
    "question",
    "remark",
]
Reaction = Literal["", "noted", "assent", "objection"]
Known = Callable[[str], str]
"""From a word to the speaker whom it names, or ""."""


@dataclass(frozen=True, slots=True)
class Act:
    move: Move
    text: str
    """The sentence without its preamble. A suggestion is worded as it would be once accepted."""
    owner: str = ""
    form: Literal["", "listed", "bare"] = ""
    """A request under a heading such as "Action items:", or one with no "please" or "will"."""


def sentence(text: str) -> str:
    return f"{plain}." if (plain := task(text)) else ""


def task(text: str) -> str:
    return capitalised(text.strip(" ,;:?!.~"))


def capitalised(text: str) -> str:
    """Not a name such as iOS or `pandas`. A bare word before "is" is mostly one too."""
    is_a_name = re.match(r"(?!it|this|that|there|what|here)\w+ (?:is|as|for)\b", text)
    is_a_word = re.match(r"[a-z']+(?:,? |\??$)", text) and not is_a_name
    return text[0].upper() + text[1:] if is_a_word else text
