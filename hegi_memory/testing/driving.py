"""Takes a change through a store, call by call, as the commit workflow does."""

import secrets

from hegi_memory.model.memory import Change, Commit, Draft, Provenance
from hegi_memory.model.ports import Store
from hegi_memory.model.sources import Evidence


def new_draft(change: Change, quote: str = "That settles it.") -> Draft:
    """An approved change, under a key of its own."""
    proposal = f"p-{secrets.token_hex(5)}"
    evidence = (Evidence("analyst", "907", quote, "Professor", 1773014400.0),)
    why = Provenance(proposal, "r-1", "decision", "700000001", 1773018000.0, "chat:41", evidence)
    return Draft(f"{proposal}-0", change, why)


def stage(store: Store, draft: Draft) -> str:
    """Everything before the commit."""
    draft_id = store.draft(draft)
    assert store.read_draft(draft_id) == draft.change.text, "the draft is not what was approved"
    store.approve(draft_id, f"approved by {draft.provenance.approved_by}")
    return draft_id


def apply(store: Store, change: Change | Draft) -> Commit:
    """The commit, and the checks, index and backup after it."""
    commit = store.commit(stage(store, change if isinstance(change, Draft) else new_draft(change)))
    problems = store.validate(commit) + store.audit(commit)
    assert not problems, problems
    store.index(commit)
    store.backup(commit)
    return commit
