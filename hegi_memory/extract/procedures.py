"""Procedures: steps that the operator spelt out, and commands that the agent ran in a row."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hegi_memory.extract import shell
from hegi_memory.language.patterns import vocabulary
from hegi_memory.language.secrets import redact
from hegi_memory.model.lessons import Call, Event, Lesson, Utterance
from hegi_memory.model.sources import Evidence
from hegi_memory.util.text import digest, one_line

FEWEST_STEPS, MOST_STEPS = 3, 12
_NOT_IN_A_NAME = vocabulary("""
    a an the to of for in on and is are it this that you i we me my our your please can could when
    whenever every each time always from now next no here s how do these follow steps step
    procedure process right correct way order like so wrong again
""")


class Routine(NamedTuple):
    """What the agent ran for one request. Only a model can tell whether it is a task."""

    request: Utterance
    calls: Sequence[Call]


def performed(events: Sequence[Event]) -> Iterator[Routine]:
    turns: list[tuple[Utterance, list[Call]]] = []
    for event in events:
        if isinstance(event, Call):
            if turns and event.exit_code == 0 and shell.doings(shell.command_of(event)):
                turns[-1][1].append(event)
        elif event.by != "agent":
            turns.append((event, []))
    for request, calls in turns:
        shapes = set(_shapes(calls))
        # Any agent knows how to add, commit and push.
        is_own = request.by == "operator" and any(not one.startswith("git ") for one in shapes)
        if is_own and len(shapes) >= FEWEST_STEPS and len(calls) <= MOST_STEPS:
            yield Routine(request, calls)


def _shapes(calls: Sequence[Call]) -> list[str]:
    return [shell.shape(shell.command_of(call)) for call in calls]


def as_lesson(
    title: str, steps: Sequence[str], evidence: Sequence[Evidence], ran: Routine | None = None
) -> Lesson:
    """Unless the agent only `ran` them, the operator gave these steps, and once is enough."""
    body = "\n".join(f"{n}. {redact(step)}" for n, step in enumerate(steps, 1))
    at, title = max(item.at or 0 for item in evidence), one_line(redact(title), 200)
    details = {"title": title, "name": _name_for(title, body), "told": "" if ran else "yes"}
    key = digest("\n".join(_shapes(ran.calls)) if ran else body)
    occasion = ran.calls[-1].id if ran else str(at)
    return Lesson("procedure", key, occasion, body, at, tuple(evidence), details=details)


def _name_for(title: str, body: str) -> str:
    """A name that Hermes allows: from the task's Latin words, or else from the steps'."""
    for text in (title, body):
        found = re.findall("[a-z]{2,20}", text.lower())
        if words := [word for word in dict.fromkeys(found) if word not in _NOT_IN_A_NAME]:
            return "-".join(words[:3])
    return f"procedure-{digest(title)[:6]}"
