"""Asks a model for the lessons in the operator's messages, and checks what it answers."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from hegi_memory.errors import TransientError
from hegi_memory.extract import corrections, procedures, topics
from hegi_memory.extract.rules.lessons import LONGEST_ENTRY
from hegi_memory.language import grounding, sentences
from hegi_memory.model.lessons import Lesson, Utterance
from hegi_memory.model.ports import Model
from hegi_memory.util.text import clean, one_line

_INSTRUCTIONS = f"""\
Each line of the data is one message from the operator of an AI agent, with the end of what the \
agent had just said. List what the agent should still know in later, unrelated conversations: \
corrections, preferences, standing instructions, and lasting facts about the operator or the work.
Leave out instructions for one task, questions, passing failures, guesses, what someone else said \
or wrote, and anything that only the agent said. Most messages hold no lesson.
For each lesson give `message` (its id), `quote` (the operator's exact words from that message) \
and `text`: one sentence that stands alone, in the operator's language, with nothing added.
`about` is `person` for the operator's tastes and identity, `work` for the project and its \
environment, and `private` for anyone's health, money, family or standing.
`rule` is true for a standing instruction or preference, and false for a fact.
`topic` is one of: {", ".join(topics.NAMES)}.
Where the operator gives three or more steps for a kind of task, put them in `steps`, and name the \
task in `text`."""
_CONTEXT_CHARS = 300
_LITERAL = re.compile(r"https?://[^\s`)]*[\w/]|[\w.+-]+@[\w-]+\.[\w.]*\w|(?<=`)[^`\s][^`]*(?=`)")


class Exchange(NamedTuple):
    """One message of the operator's, and what it answered."""

    said: Utterance
    before: str


class Claim(BaseModel):
    message: int
    quote: str
    text: str = Field(min_length=3, max_length=LONGEST_ENTRY)
    about: Literal["person", "work", "private"] = "work"
    rule: bool = True
    topic: str = ""
    steps: list[str] = []


class _Answer(BaseModel):
    lessons: list[Claim]


def in_chunks(exchanges: Sequence[Exchange], chars: int) -> Iterator[str]:
    """The data of each call."""
    lines, size = list[str](), 0
    for said, before in exchanges:
        if words := sentences.own_words(said.text).strip():
            item = {"id": said.row, "agent": before[-_CONTEXT_CHARS:], "operator": words}
            line = json.dumps(item, ensure_ascii=False)
            if lines and size + len(line) > chars:
                yield "\n".join(lines)
                lines, size = [], 0
            lines.append(line)
            size += len(line) + 1
    if lines:
        yield "\n".join(lines)


def ask(model: Model, data: str) -> list[object]:
    """One call. Its claims are not checked yet."""
    claims = model.ask(_INSTRUCTIONS, data, _Answer.model_json_schema()).get("lessons")
    if not isinstance(claims, list):
        raise TransientError("the model's answer has no `lessons` list")
    return claims


def grounded(
    claim: object,
    message: Callable[[int], Utterance | None],
    source: str,
    local_time: Callable[[float], datetime],
) -> Lesson | None:
    """The lesson, if the operator's own words bear the claim out."""
    try:
        checked = Claim.model_validate(claim)
    except ValidationError:
        return None
    said = message(checked.message)
    if said is None or not _is_own(checked.quote, said.text):
        return None
    whole = " ".join([checked.text, *checked.steps])
    if grounding.unsupported(whole, [(said.text, local_time(said.at).date())]):
        return None
    if any(literal.casefold() not in said.text.casefold() for literal in _LITERAL.findall(whole)):
        return None
    text = one_line(clean(checked.text))
    if len(checked.steps) > 1:
        procedure = procedures.Procedure(text.rstrip("."), tuple(map(one_line, checked.steps)))
        is_private = checked.about == "private"
        return corrections.as_steps(said, checked.quote, procedure, source, local_time, is_private)
    lesson = corrections.as_lesson(said, checked.quote, text, source, local_time)
    if lesson.about == "private":  # either judgement is enough to keep it out of the shared files
        return lesson
    topic = checked.topic if checked.topic in topics.NAMES else lesson.topic
    return replace(lesson, about=checked.about, topic=topic, is_rule=checked.rule)


def _is_own(quote: str, message: str) -> bool:
    """Whether the quote is in the message, and not wholly inside something that it quotes."""
    words = sentences.own_words(message)
    is_cited = any(grounding.quoted(quote, cited) for cited in sentences.quotations(words))
    return grounding.quoted(quote, words) and not is_cited
