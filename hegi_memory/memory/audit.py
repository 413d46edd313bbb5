"""The full check: the ledger's chain, and the store against the ledger."""

from dataclasses import dataclass, field

from hegi_memory.errors import HegiError, describe
from hegi_memory.memory import backup, ledger
from hegi_memory.records import outside
from hegi_memory.runtime import Runtime


@dataclass
class Audit:
    memories: int = 0
    entries: int = 0
    faults: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    """Changes that a person can accept by approving them."""


def examine(rt: Runtime) -> Audit:
    with rt.db.read() as conn:
        found = Audit(entries=ledger.head(conn)[0], faults=ledger.verify(conn))
    if gap := backup.missing_from_ledger(rt):
        found.faults.append(gap)
    try:
        store = rt.store(rt.forest)
        present = list(store.entries())
        found.memories = len(present)
        if not store.shared:
            found.outside = [
                f"{difference.memory.path}: {difference.how} outside the ledger"
                for difference in outside.differences(rt, rt.forest, present)
            ]
        found.faults += [*store.validate(None), *store.audit(None)]
    except (HegiError, OSError) as error:
        found.faults.append(f"the {rt.forest.name} store could not be checked: {describe(error)}")
    return found
