"""Making room in a memory file: merge what overlaps, then move what is stale to the forest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

from hegi_memory.hermes import memory_files, threats
from hegi_memory.language.relate import is_stale, joined, relate
from hegi_memory.language.secrets import redact
from hegi_memory.model.audience import EVERYONE
from hegi_memory.model.memory import Change, Memory, StoreRef

_DAY = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_PAST = re.compile(
    r"^[\W\d]*(?:I |we )?(?:\w+[^\We]ed|done|ran|wrote|built|sent)\b"
    r"(?!.*\b(?:is|are|must|should)\b)"
    r"|\b(?:done|complete|completed|finished|resolved)(?: on)?[\W\d]*$"
    r"|^\W*task\b.*\b(?:done|completed)"
    r"|(?:완료|끝냄|마침|[했냈쳤](?:다|음|습니다))[\W\d]*$",
    re.IGNORECASE,
)
_JOINT = len(memory_files.DELIMITER)


@dataclass(frozen=True, slots=True)
class Saving:
    """Changes that belong together, copies first, and the characters that they free."""

    changes: tuple[Change, ...]
    chars: int


class Room:
    """Plans for the proposals of one report.

    No entry is promised twice, and none relies on what another frees, so any of them fit
    together, in any order. Only a file that is already over its budget needs the first one.
    """

    def __init__(
        self,
        ref: StoreRef,
        entries: Iterable[Memory],
        budget: int,
        forest: StoreRef,
        date: str = "",
    ) -> None:
        self._ref, self._forest, self._date = ref, forest, date
        held = list(entries)
        self._free = budget + _JOINT - sum(_cost(entry.text) for entry in held)
        # A secret would be cut out of the copy, and an injection must not be approved by the way.
        self._open = [e for e in held if redact(e.text) == e.text and not threats.attack_in(e.text)]

    def reserve(self, entries: Iterable[Memory]) -> None:
        """Leave these entries alone: another proposal is about them."""
        taken = {entry.id for entry in entries}
        self._open = [entry for entry in self._open if entry.id not in taken]

    def make(self, change: Change) -> tuple[Change, ...] | None:
        """What must happen before `change` fits; None if nothing would be enough."""
        self.reserve(change.targets)
        replaced = change.targets if change.op == "replace" else ()
        need = _cost(change.text) - sum(_cost(target.text) for target in replaced)
        if need <= 0:
            return ()
        savings = self._enough(need - self._free)
        if savings is None:
            return None
        left = self._free - need + sum(saving.chars for saving in savings)
        self._free = min(left, max(self._free, 0))
        changes = [change for saving in savings for change in saving.changes]
        self.reserve(target for change in changes for target in change.targets)
        return tuple(sorted(changes, key=lambda change: change.store != self._forest))

    def savings(self) -> Iterator[Saving]:
        """Every way to free space, the gentlest first. No two touch the same entry."""
        used: set[str] = set()
        yield from self._merges(used)
        rest = [entry for entry in self._open if entry.id not in used]
        # Hermes appends, so among the undated the first are the oldest.
        for entry in sorted(rest, key=self.need_for):
            yield Saving(self.move(entry), _cost(entry.text))

    def need_for(self, entry: Memory) -> tuple[bool, bool]:
        """Least for the log of a finished task, then for what has passed. It only sets an order."""
        return not _PAST.search(entry.text), not is_stale(entry.text, self._date)

    def move(self, entry: Memory) -> tuple[Change, Change]:
        """The copy and the removal that take one entry to the forest."""
        source = {"moved_from": self._ref.name, "profile": self._ref.profile, "was": entry.id}
        # Moving it does not make it today's. The ledger may know its day, where the text does not.
        day = max((day for day in _DAY.findall(entry.text) if day <= self._date), default="")
        # Every chat of the profile could read it, and so still may.
        copy = Change(self._forest, "add", entry.text, date=day, audience=EVERYONE, fields=source)
        return copy, Change(self._ref, "remove", audience=EVERYONE, targets=(entry,))

    def _enough(self, short: int) -> list[Saving] | None:
        chosen: list[Saving] = []
        options = self.savings()
        while short > 0:
            if (saving := next(options, None)) is None:
                return None
            chosen.append(saving)
            short -= saving.chars
        return chosen

    def _merges(self, used: set[str]) -> Iterator[Saving]:
        for pair in combinations(self._open, 2):
            if used & {entry.id for entry in pair}:
                continue
            short, long = sorted(pair, key=lambda entry: len(entry.text))
            copies: tuple[Change, ...] = ()
            text = joined(long.text, short.text)
            if not text and relate(long.text, short.text) == "same":
                text, copies = long.text, self.move(short)[:1]
            if text:
                used.update(entry.id for entry in pair)
                merge = Change(
                    self._ref, "replace", text, date=self._date, audience=EVERYONE, targets=pair
                )
                yield Saving((*copies, merge), _cost(short.text) + len(long.text) - len(text))


def _cost(text: str) -> int:
    return len(text) + _JOINT
