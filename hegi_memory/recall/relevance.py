"""Whether a search result is worth showing. A search always has a best match, however poor."""

from hegi_memory.model.memory import Hit

DEPTH = 40
"""How many results to look through, since some will be for another audience."""


def answers(hit: Hit) -> bool:
    """For someone who is searching: any real word in common will do."""
    return not hit.signals or hit.signals["shared"] >= 0.7 or hit.signals["covered"] >= 0.3
