"""The request measures of a set of samples."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import islice

from envclone.model.expectation import MEASURES
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.units import show_duration, show_share
from envclone.trials.samples import Samples

PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "max": 100}
SORTED_AT_ONCE = 1 << 16
"""A list takes four times the room of an array."""
Value = float | str | None
"""None when there was nothing to count."""
NEVER_CAME = "longer than the observed span"
"""In a comparison, the value of a time whose event never came."""


def percentiles(latencies: Iterable[float]) -> dict[str, float]:
    """By nearest rank, so that each is a latency that was really seen. There must be at least one."""
    rest, runs = iter(latencies), list["array[float]"]()
    while run := array("d", sorted(islice(rest, SORTED_AT_ONCE))):
        runs.append(run)

    def rank_of(latency: float) -> int:
        return sum(bisect_right(run, latency) for run in runs)

    def at(rank: int) -> float:
        return min(run[place] for run in runs if (place := bisect_left(run, rank, key=rank_of)) < len(run))

    return {name: at(math.ceil(sum(map(len, runs)) * percent / 100)) for name, percent in PERCENTILES.items()}


def request_measures(samples: Samples, rate: float) -> dict[str, Value]:
    total, failed = len(samples), samples.failed
    if not total:
        return {"requests": 0, "failed": 0, **dict.fromkeys(("errors", *PERCENTILES, "throughput"))}
    last_reply = max(due + latency for due, latency in zip(samples.due, samples.latency, strict=True))
    return {
        "requests": total,
        "failed": failed,
        "errors": failed / total,
        **{name: round(latency, 6) for name, latency in percentiles(samples.latency).items()},
        "throughput": round((total - failed) / max(last_reply - samples.due[0], total / rate), 3),
    }


def show_value(name: str, value: Value) -> str:
    """In the unit in which users write that measure."""
    if value is None or isinstance(value, str):
        return "nothing" if value is None else value if name in AI_MEASURES else repr(value)
    match MEASURES.get(name.partition("(")[0]):
        case "share":
            return show_share(value)
        case "time":
            return show_duration(value)
        case "rate":
            return f"{value:.4g}/s"
        case "per_minute":
            return f"{value:.4g}/m"
        case "days":
            return f"{value:.12g} {'day' if value == 1 else 'days'}"
        case "ratio":
            return f"{value:.3g}"
    return f"{value:.12g}"
