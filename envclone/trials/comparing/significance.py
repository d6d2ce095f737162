"""Whether a lead is more than luck: the exact sign test, and Holm's correction."""

import math
from collections.abc import Sequence

ALPHA = 0.05
"""The most that the chance of any false claim of a lead may be."""


def sign_test(wins: int, losses: int) -> float:
    """Two-sided, since the leader is picked after the fact. It assumes nothing of how a measure is distributed."""
    if wins <= losses:
        return 1.0
    total = wins + losses
    return min(1.0, 2 * sum(math.comb(total, count) for count in range(losses + 1)) / (1 << total))


def holm(p_values: Sequence[float]) -> list[float]:
    """The adjusted values, in the order given."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - place) * p_values[index]))
        adjusted[index] = highest
    return adjusted
