"""Keeps a model's new words for an old decision from passing for a change."""

from collections.abc import Sequence

from hegi_memory.language import words
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Proposal

_SHARED = 0.5


def unchanged_kept(found: Sequence[Candidate], earlier: Sequence[Proposal]) -> list[Candidate]:
    """Each decision as it was first proposed, and none that has been answered since."""
    left = [proposal for proposal in earlier if proposal.state != "superseded"]
    kept = []
    for candidate in found:
        same = [proposal for proposal in left if _is_same(candidate, proposal, found)]
        if not same:
            kept.append(candidate)
            continue
        best = max(same, key=lambda proposal: _share(candidate, proposal))
        left.remove(best)
        if best.state in OPEN_STATES:
            kept.append(best.candidate)
    return kept


def _is_same(new: Candidate, old: Proposal, found: Sequence[Candidate]) -> bool:
    """A decision that changed rests on a message that the old one did not."""
    cited = _cited(old.candidate)
    if not _cited(new) <= cited:
        return False
    # What was kept in the professor's own words may share none with the model's.
    is_only = sum(_cited(other) <= cited for other in found) == 1
    return _share(new, old) >= _SHARED or (is_only and old.state == "committed")


def _cited(candidate: Candidate) -> set[tuple[str, str]]:
    return {(item.source, item.message_id) for item in candidate.evidence}


def _share(new: Candidate, old: Proposal) -> float:
    one, other = words.content(new.change.text), words.content(old.text)
    return len(one & other) / (max(len(one), len(other)) or 1)
