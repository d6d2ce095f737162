"""A trial's passes, however many, in a few buckets."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from envclone.ledger.details import Timeline
from envclone.trials.measures import PERCENTILES, percentiles
from envclone.trials.samples import Outcome, Stretch

MOST_BUCKETS, FEWEST_BUCKETS = 200, 20
USUAL_PASSES = 5
# A pass that is due on a bucket's edge must not fall on either side by rounding.
NUDGE = 1e-6


def timeline_of(stretches: Sequence[Stretch], origin: float, rate: float) -> Timeline | None:
    """Passes that were never answered, as when a trial is aborted, are left out."""
    stretches = [stretch for stretch in stretches if len(stretch.samples) > stretch.first]
    if not stretches:
        return None
    start = min(stretch.samples.due[stretch.first] for stretch in stretches) - origin + NUDGE
    end = max(stretch.samples.due[-1] for stretch in stretches) - origin + NUDGE
    # A whole number of passes to a bucket, or a steady rate would be drawn as a ripple.
    passes = (end - start) * rate
    width = max(1, math.ceil(passes / (MOST_BUCKETS - 2)), min(USUAL_PASSES, int(passes / FEWEST_BUCKETS))) / rate
    first, last = math.floor(start / width), math.floor(end / width)
    edges = [origin + number * width - NUDGE for number in range(first, last + 2)]
    buckets = [_bucket(stretches, *pair) for pair in pairwise(edges)]
    return Timeline(first * width, width, {name: tuple(bucket[name] for bucket in buckets) for name in buckets[0]})


def _bucket(stretches: Sequence[Stretch], start: float, end: float) -> dict[str, float | None]:
    latencies, succeeded = array("d"), 0
    for stretch in stretches:
        samples = stretch.samples
        part = slice(bisect_left(samples.due, start, stretch.first), bisect_left(samples.due, end, stretch.first))
        outcomes, times = samples.outcomes[part], samples.latency[part]
        if Outcome.PENDING in outcomes:
            times = array("d", (time for time, outcome in zip(times, outcomes, strict=True) if outcome))
        latencies += times
        succeeded += outcomes.count(Outcome.OK)
    found = {name: round(latency, 5) for name, latency in percentiles(latencies).items()} if latencies else {}
    counts = {"requests": len(latencies), "failed": len(latencies) - succeeded}
    return {**counts, **{name: found.get(name) for name in PERCENTILES}}
