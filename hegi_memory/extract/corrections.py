"""The operator's words as lessons."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from hegi_memory.extract import procedures, topics
from hegi_memory.extract.rules import lessons
from hegi_memory.language import dates, relate
from hegi_memory.language.patterns import pieces
from hegi_memory.language.secrets import redact
from hegi_memory.model.lessons import Lesson, Utterance
from hegi_memory.model.sources import Evidence
from hegi_memory.util.text import clean, comparable, one_line

LocalTime = Callable[[float], datetime]

_BREVITY = (
    (
        pieces("(?<!too )(?:short|brief|concise|terse) | verbose | wordy | too long", re.I),
        "Keep answers short.",
    ),
    (pieces("짧게 | 간결 | 길어 | 길다 | 장황"), "답변은 짧게 한다."),
    (pieces("короче | кратко | длинно", re.I), "Отвечай коротко."),
)


def by_rules(said: Utterance, source: str, local_time: LocalTime) -> Iterator[Lesson]:
    message = said.text if said.text.isascii() else clean(said.text)
    if procedure := procedures.spelt_out(message):
        yield as_steps(said, message, procedure, source, local_time)
        return
    for quote, text, is_steering in lessons.find(message):
        lesson = as_lesson(said, quote, text, source, local_time)
        yield _as_steering(lesson) if is_steering else lesson


def as_steps(
    said: Utterance,
    quote: str,
    procedure: procedures.Procedure,
    source: str,
    local_time: LocalTime,
    is_private: bool = False,
) -> Lesson:
    """Every chat can load a skill, so steps that tell something private become an entry."""
    text = f"{procedure.title}: {'; '.join(procedure.steps)}."
    lesson = as_lesson(said, quote, text, source, local_time)
    if is_private or lesson.about == "private":
        return replace(lesson, about="private", topic="personal")
    return procedures.as_lesson(procedure, lesson.evidence)


def _as_steering(lesson: Lesson) -> Lesson:
    """Remarks on length are one lesson, however each was worded."""
    text = next((rule for remark, rule in _BREVITY if remark.search(lesson.text)), lesson.text)
    key = " ".join(sorted(relate.words(text)))
    return replace(
        lesson, kind="steering", key=key, text=text, about="person", topic="communication"
    )


def as_lesson(said: Utterance, quote: str, text: str, source: str, local_time: LocalTime) -> Lesson:
    """A day that it names is written out, so that the entry is still true later."""
    entry = one_line(redact(clean(dates.resolve(text, local_time(said.at).date()))))
    # "Between us" may stand in another sentence than the fact that it is about.
    topic, about = topics.classify(said.text if topics.is_sensitive(said.text) else entry)
    evidence = Evidence(source, str(said.row), redact(quote), said.speaker, said.at)
    return Lesson(
        "correction", comparable(entry), str(said.at), entry, said.at, (evidence,), about, topic
    )
