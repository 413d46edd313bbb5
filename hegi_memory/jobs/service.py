"""How a part of the plugin gives the worker things to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection

from hegi_memory.jobs.queue import Job
from hegi_memory.jobs.run import Run
from hegi_memory.model.orders import Order

Context = TypeVar("Context")


@dataclass(frozen=True)
class Workflow(Generic[Context]):
    """What runs the jobs of one kind. Its return value, JSON, is the job's result."""

    order: type[Order]
    run: Callable[[Context, Run[Any]], Any]
    attempts: int = 8
    """Failures in a row, with no step finished between them, that make a dead letter."""
    on_dead: Callable[[Context, Connection, Job], bool | None] | None = None
    """Called as the job becomes a dead letter. True means that it told the person itself."""
    on_discard: Callable[[Context, Connection, Job], None] | None = None


@dataclass(frozen=True)
class Duty(Generic[Context]):
    """Quick work done at a poll, such as reading sources or queueing a job that is due."""

    name: str
    run: Callable[[Context], bool | None]
    """Returns True if there is more to do at once. What it raises shows in `status`."""
    every: float | Callable[[Context], float | None] = 0
    """The seconds between two runs that work; None while it is turned off."""
    mark: str = ""
    """Where the time of the last such run is kept. Default: under its name."""


@dataclass(frozen=True)
class Service(Generic[Context]):
    workflows: Sequence[Workflow[Context]] = ()
    duties: Sequence[Duty[Context]] = ()
    background: Callable[[Context], Callable[[], None] | None] | None = None
    """Starts a listener beside a gateway's worker, and returns what stops it."""
