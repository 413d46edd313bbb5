"""Chooses the lines that say most about a long meeting."""

import math
from collections import Counter
from collections.abc import Sequence

from hegi_memory.language import words
from hegi_memory.model.claims import Claim


def best(claims: Sequence[Claim], most: int) -> list[Claim]:
    """Those whose words recur in the talk. A word counts less once told, so topics take turns."""
    if len(claims) <= most:
        return list(claims)
    left = {n: words.content(claim.text) for n, claim in enumerate(claims)}
    counts = Counter(word for said in left.values() for word in said)
    weights = {word: math.log(count) for word, count in counts.items()}

    def score(n: int) -> float:
        return math.fsum(weights[word] for word in left[n]) / math.sqrt(len(left[n]) + 1)

    for _ in range(most):
        for word in left.pop(max(left, key=score)):
            weights[word] /= 2
    return [claim for n, claim in enumerate(claims) if n not in left]
