"""Memories, and the changes that a store can be asked to make to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from hegi_memory.model.sources import Evidence

Operation = Literal["add", "replace", "merge", "remove", "revert", "adopt"]


NO_STORE = "history"
"""In place of a store's name, in the purge of what is in none: an archived memory, a task."""


@dataclass(frozen=True, slots=True)
class StoreRef:
    """Which store. It is fixed when a proposal is made, and never looked up again."""

    name: str
    profile: str = ""
    """For the stores that each profile has: its address, which `Runtime.path` resolves."""


@dataclass(frozen=True, slots=True)
class Memory:
    """One live entry of a store."""

    id: str
    text: str
    """The claim alone, without its evidence."""
    hash: str
    """`util.text.digest` of the entry as stored: the `after` of the edit that wrote it."""
    path: str = ""
    title: str = ""
    date: str = ""
    project: str = ""
    audience: str = ""
    """Who the entry itself says that it is for. The ledger's word, where it has one, wins."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A search result. A higher score is a better match."""

    memory: Memory
    score: float
    signals: Mapping[str, float] = field(default_factory=dict)
    """What the index measured on the way, for the gate and recall to weigh."""


@dataclass(frozen=True, slots=True)
class Edit:
    """One entry before and after a commit, exactly as stored. None means absent."""

    id: str
    path: str
    before: str | None
    after: str | None
    live: bool = True
    """False when `after` is history (superseded or archived) that no search may return."""


@dataclass(frozen=True, slots=True)
class Commit:
    """What a store did for one change. It is all that a revert needs."""

    key: str
    memory_id: str
    path: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True, slots=True)
class Change:
    """One exact change to one store.

    add      `text` becomes a new memory; `targets` are memories that it is kept beside
    replace  `text` supersedes every one of `targets`
    merge    the evidence joins `targets[0]`, whose text stays
    remove   `targets` leave the live store
    revert   the edits of `reverts` are taken back
    adopt    `targets`, written or deleted (empty hash) by someone else, are accepted as they are
    """

    store: StoreRef
    op: Operation
    text: str = ""
    title: str = ""
    date: str = ""
    """The day it was said, as YYYY-MM-DD."""
    project: str = ""
    audience: str = "terminal"
    targets: tuple[Memory, ...] = ()
    reverts: Commit | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """What only this kind of store understands, such as a skill's name."""


@dataclass(frozen=True, slots=True)
class Provenance:
    """Why a change may be made."""

    proposal: str
    report: str
    kind: str
    approved_by: str
    approved_at: float
    approval_message: str
    evidence: tuple[Evidence, ...] = ()
    subject: str = ""
    """The meeting, or whatever else the proposal came from."""


@dataclass(frozen=True, slots=True)
class Draft:
    """A change on its way into a store."""

    key: str
    """The idempotency key: letters, digits and hyphens, the same on every attempt."""
    change: Change
    provenance: Provenance
