"""What a source, a store, a channel and a model must do."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hegi_memory.model.memory import Commit, Draft, Hit, Memory, Operation
from hegi_memory.model.proposals import Destination


class Store(Protocol):
    """Where memory is kept. Calls come one at a time, but not always from the same thread.

    Raise `RefusedError` when nothing was written and a retry would not help, `UnavailableError`
    when this process cannot reach the store, and anything else to be tried again. Building a
    store, `search`, `get` and `entries` must not change what it holds.
    """

    @property
    def operations(self) -> frozenset[Operation]:
        """What it can do. The person is told when they ask for something else."""

    @property
    def shared(self) -> bool:
        """Whether others write here too, so that entries unknown to the ledger are normal."""

    def search(self, query: str, limit: int) -> list[Hit]:
        """The best live matches, as of now. A failure raises; it is never an empty list."""

    def get(self, memory_id: str) -> Memory | None:
        """One live memory, as of now."""

    def entries(self) -> Iterator[Memory]:
        """Every live memory."""

    def draft(self, draft: Draft) -> str:
        """Stage a change outside the live store and return its id. The same key, the same id."""

    def read_draft(self, draft_id: str) -> str:
        """The staged `change.text`, read back from where `commit` will take it."""

    def approve(self, draft_id: str, note: str) -> None:
        """Mark the draft approved without committing it. Safe to repeat."""

    def commit(self, draft_id: str) -> Commit:
        """Make the approved change, or refuse if one of its targets has changed."""

    def find(self, key: str) -> Commit | None:
        """Settle an interrupted commit: its result, or None if the store is as it was before.

        Raise `InDoubtError` if the store cannot say.
        """

    def validate(self, commit: Commit | None) -> list[str]:
        """Problems with the form of what `commit` wrote, or with the whole store for None."""

    def audit(self, commit: Commit | None) -> list[str]:
        """Problems with its links and provenance, or with the whole store's for None."""

    def index(self, commit: Commit | None) -> None:
        """Make the commit searchable, or rebuild the whole index for None."""

    def backup(self, commit: Commit | None) -> None:
        """Run the store's own backup, if it has one. HEGI saves each commit's edits itself."""

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Outgoing:
    """One message, as plain text that fits the channel."""

    destination: Destination
    text: str
    reply_to: str = ""
    buttons: Sequence[Sequence[tuple[str, str]]] = ()
    """Rows of (label, command), for a channel that can hear a button."""


@dataclass(frozen=True, slots=True)
class Sent:
    """Where a message arrived: after a group's upgrade, not where it was addressed."""

    bot_id: str = ""
    chat_id: str = ""
    message_id: str = ""


class Channel(Protocol):
    """Where reports go."""

    @property
    def limit(self) -> int:
        """The longest message, in UTF-16 units."""

    def send(self, message: Outgoing) -> Sent:
        """Raise `TransientError`, `RetryLaterError` or `PermanentError` if it surely did not
        arrive, and `UncertainSendError` if it may have."""

    def close(self) -> None: ...


class Model(Protocol):
    """A language model. Its answers are untrusted."""

    @property
    def name(self) -> str: ...

    def ask(self, instructions: str, data: str, schema: Mapping[str, Any]) -> dict[str, Any]:
        """One call, within a deadline, that returns a JSON object or raises.

        `data` is sent fenced, with its secrets removed. The caller checks the object's shape.
        """


class Step(Protocol):
    """Runs `work` once and remembers its JSON result, so that a restart does not repeat it."""

    def __call__(self, name: str, work: Callable[[], Any], /) -> Any: ...


def unrecorded(name: str, work: Callable[[], Any], /) -> Any:
    """The `Step` of a rehearsal, which remembers nothing."""
    return work()
