"""How a part of the plugin gives the worker things to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection

from hegi_memory.jobs.queue import Job, Priority
from hegi_memory.jobs.run import Run

Context = TypeVar("Context")


@dataclass(frozen=True)
class Workflow(Generic[Context]):
    """What runs the jobs of one kind. Its return value, JSON, is the job's result."""

    kind: str
    run: Callable[[Context, Run], Any]
    on_request: Priority | None = None
    """The priority with which a command may ask for this job; None if no command may."""
    attempts: int = 8
    """Failures in a row, with no step finished between them, that make a dead letter."""
    on_dead: Callable[[Context, Connection, Job], bool | None] | None = None
    """Called as the job becomes a dead letter. True means that it told the person itself."""
    on_discard: Callable[[Context, Connection, Job], None] | None = None


@dataclass(frozen=True)
class Duty(Generic[Context]):
    """Quick work done on each poll, such as reading sources or queueing a job that is due."""

    name: str
    run: Callable[[Context], bool | None]
    """Returns True if there is more to do at once. What it raises shows in `status`."""


@dataclass(frozen=True)
class Service(Generic[Context]):
    workflows: Sequence[Workflow[Context]] = ()
    duties: Sequence[Duty[Context]] = ()
    background: Callable[[Context], Callable[[], None] | None] | None = None
    """Starts a listener beside a gateway's worker, and returns what stops it."""
