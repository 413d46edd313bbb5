"""The operator's words as lessons."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from hegi_memory.analysis import dates
from hegi_memory.analysis.lessons import procedures, rules, topics
from hegi_memory.model.lessons import Lesson, Utterance
from hegi_memory.model.messages import Evidence
from hegi_memory.util.secrets import redact
from hegi_memory.util.text import clean, comparable, one_line

LocalTime = Callable[[float], datetime]


def by_rules(said: Utterance, source: str, local_time: LocalTime) -> Iterator[Lesson]:
    message = said.text if said.text.isascii() else clean(said.text)
    if procedure := procedures.spelt_out(message):
        evidence = Evidence(source, str(said.row), redact(message), said.speaker, said.at)
        yield procedures.as_lesson(procedure, [evidence])
        return
    for quote, text, is_steering in rules.find(message):
        lesson = as_lesson(said, quote, text, source, local_time)
        yield replace(lesson, kind="steering", about="person") if is_steering else lesson


def as_lesson(said: Utterance, quote: str, text: str, source: str, local_time: LocalTime) -> Lesson:
    """A day that it names is written out, so that the entry is still true later."""
    entry = one_line(redact(clean(dates.resolve(text, local_time(said.at).date()))))
    # "Between us" may stand in another sentence than the fact that it is about.
    is_private = topics.is_private(said.text)
    topic, about = ("personal", "private") if is_private else topics.classify(entry)
    evidence = Evidence(source, str(said.row), redact(quote), said.speaker, said.at)
    return Lesson(
        "correction", comparable(entry), str(said.at), entry, said.at, (evidence,), about, topic
    )
