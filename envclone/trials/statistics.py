"""Deciding whether a true share is under a limit, from a sample of it."""

import math
from collections.abc import Sequence
from itertools import groupby

ALPHA = 0.05
"""One-sided: the chance of claiming the wrong side of the limit."""
MOST_SAMPLES = 10**9
# The normal quantile past which the spread between blocks is taken as real, and not as chance.
CLUSTERING_Z = 3.0


def upper_bound(hits: float, total: float) -> float:
    """Clopper-Pearson. The counts may be fractions, as effective counts are."""
    if hits >= total:
        return 1.0
    low, high = 0.0, 1.0
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (low, middle) if is_below(hits, total, middle) else (middle, high)
    return high


def lower_bound(hits: float, total: float) -> float:
    return 1 - upper_bound(total - hits, total)


def is_below(hits: float, total: float, limit: float, alpha: float = ALPHA) -> bool:
    """Whether the upper bound is at most `limit`: so few hits would be rare if the true share were that."""
    return hits < total and _regularised_beta(limit, hits + 1, total - hits) >= 1 - alpha


def is_above(hits: float, total: float, limit: float) -> bool:
    return is_below(total - hits, total, 1 - limit)


def design_effect(hits: Sequence[int]) -> float:
    """How many samples, in their order, are worth one independent one. It is 1 unless the hits come in bursts."""
    total, count = len(hits), sum(hits)
    if count in (0, total):
        return 1.0
    share = count / total
    # The length of the burst that a hit is in, on average, against what chance alone would give.
    burst = sum(sum(run) ** 2 for is_hit, run in groupby(hits) if is_hit) / count
    by_runs = burst * (1 - share) / (1 + share)
    # A burst with successes mixed into it has short runs, but still makes blocks differ more than by chance.
    size = math.isqrt(total)
    blocks = [sum(hits[start : start + size]) for start in range(0, total - size + 1, size)]
    freedom = len(blocks) - 1
    by_blocks = sum((block - size * share) ** 2 for block in blocks) / (freedom * size * share * (1 - share))
    is_clustered = by_blocks > 1 + CLUSTERING_Z * math.sqrt(2 / freedom)
    return max(1.0, by_runs, by_blocks if is_clustered else 1.0)


def samples_needed(share: float, limit: float, effect: float = 1.0, alpha: float = ALPHA) -> int | None:
    """How many samples would decide, if the share stayed as it is. None if it is too near the limit for any."""

    def decides(total: int) -> bool:
        return is_below(share * total / effect, total / effect, limit, alpha) or is_above(share * total, total, limit)

    enough = 1
    while not decides(enough):
        if (enough := enough * 2) > MOST_SAMPLES:
            return None
    too_few = enough // 2
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if decides(middle) else (middle, enough)
    return enough


def _regularised_beta(x: float, a: float, b: float) -> float:
    """By Lentz's continued fraction. SciPy has it, but would be the heaviest dependency for this one function."""
    if x <= 0 or x >= 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2) + 1e-12:
        return 1 - _regularised_beta(1 - x, b, a)
    tiny = 1e-300
    c, d = 1.0, 1 / (1 - (a + b) * x / (a + 1) or tiny)
    fraction = d
    for m in range(1, 100_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            d = 1 / (1 + term * d or tiny)
            c = 1 + term / c or tiny
            fraction *= c * d
        if abs(c * d - 1) < 1e-13:
            break
    log_front = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) + a * math.log(x) + b * math.log1p(-x)
    return math.exp(log_front) * fraction / a
