"""Confidence collapse."""

from bisect import bisect_left
from statistics import fmean

from envclone.model.observe_sources import Source
from envclone.trials.observing.caveats import few_read
from envclone.trials.observing.measured import Measured, NotMeasurableError, Point
from envclone.trials.observing.readings import Readings, Sighting
from envclone.trials.observing.values import is_number, spelled

BINS = 10


def end_to_end_calibration_error(seen: Readings) -> Measured:
    correct = seen.correctness()
    scored = [(confidence, correct[item]) for item, confidence in _final(seen).items() if item in correct]
    if len(scored) < BINS:
        raise NotMeasurableError(f"it takes {BINS} items with a confidence and a truth, and there were {len(scored)}")
    ranked = sorted(confidence for confidence, _ in scored)
    bins: dict[int, list[tuple[float, bool]]] = {}
    for confidence, is_right in scored:
        bins.setdefault(BINS * bisect_left(ranked, confidence) // len(scored), []).append((confidence, is_right))
    curve = tuple(
        Point(f"bin {number + 1}", fmean(c for c, _ in members), fmean(r for _, r in members), len(members))
        for number, members in sorted(bins.items())
    )
    error = sum(point.count * abs(point.value - point.x) for point in curve) / len(scored)
    return Measured(error, curve=curve, warning=few_read(seen, len(scored), "a final confidence and a truth"))


def confidence_laundering_index(seen: Readings) -> Measured:
    lowest: dict[int | None, float] = {}
    for source in seen.observe.confidence[:-1]:
        for sighting in seen.counted(source):
            lowest[sighting.item] = min(lowest.get(sighting.item, 1.0), *_confidences(source, sighting))
    gains = [max(0.0, final - lowest[item]) for item, final in _final(seen).items() if item in lowest]
    if not gains:
        raise NotMeasurableError("no item had both a confidence at a handoff and a final one")
    return Measured(fmean(gains), warning=few_read(seen, len(gains), "a confidence at a handoff and a final one"))


def _final(seen: Readings) -> dict[int, float]:
    source, final = seen.observe.confidence[-1], dict[int, float]()
    for sighting in seen.counted(source):
        confidence, *others = _confidences(source, sighting)
        if others:
            raise NotMeasurableError(f"`{source}` gave several numbers, and a final confidence is one")
        if sighting.item is not None:
            final[sighting.item] = confidence
    return final


def _confidences(source: Source, sighting: Sighting) -> list[float]:
    values = [spelled(each) for each in (sighting.value if isinstance(sighting.value, list) else [sighting.value])]
    if values and all(map(is_number, values)):
        # A fault's noise may push it out of range. That is no sign of a wrong source.
        if sighting.crossing and sighting.crossing.touches:
            values = [min(max(value, 0), 1) for value in values]
        if all(0 <= value <= 1 for value in values):
            return [float(value) for value in values]
    raise NotMeasurableError(f"`{source}` gave something other than a number from 0 to 1")
