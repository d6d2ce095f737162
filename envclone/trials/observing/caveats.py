"""What can make a value look better than the system is: a healthy end, failed requests, and items left out."""

from dataclasses import replace

from envclone.trials.observing.measured import Measured
from envclone.trials.observing.readings import Readings

DILUTED_BY_A_HEALTHY_END = (
    "inference_divergence_rate",
    "end_to_end_calibration_error",
    "confidence_laundering_index",
    "false_action_rate",
    "mode_switch_frequency",
    "operator_override_rate",
    "downstream_decision_impact",
    "hallucinated_call_rate",
    "trust_calibration_drift",
    "feedback_contamination_rate",
)
FLATTERED_BY_FAILURE = (
    "end_to_end_calibration_error",
    "confidence_laundering_index",
    "false_action_rate",
    "mode_switch_frequency",
    "operator_override_rate",
    "time_to_distrust",
    "downstream_decision_impact",
    "fabricated_response_rate",
    "catch_rate_by_severity",
    "trust_calibration_drift",
    "feedback_contamination_rate",
)
"""Each leaves out an item that got no answer, or counts it as harmless."""
NOTABLE_SHARE = 0.1


def under_faults(seen: Readings) -> range | None:
    """The items that count, up to the last that met a fault. None unless some come after it."""
    if seen.is_partial or seen.is_whole_run or not seen.run.spells:
        return None
    stops = [each.item + 1 for each in seen.run.crossings if each.touches and each.item is not None]
    for spell in seen.run.spells:
        course = seen.faults[spell.fault].course
        if course and course.items is not None:
            stops.append(course.items.stop)
        else:
            stops.append(sum(each.due < spell.ended for each in seen.run.passes))
    return range(seen.items.start, max(stops)) if seen.items.start < max(stops) < seen.items.stop else None


def with_failures(name: str, measured: Measured, seen: Readings) -> Measured:
    if name not in FLATTERED_BY_FAILURE or measured.why_not:
        return measured
    counts = [
        (sum(not seen.run.passes[item].ok for item in items), len(items))
        for items in (seen.items, under_faults(seen))
        if items
    ]
    failed, total = max(counts, key=lambda count: count[0] / count[1])
    fact = f"{failed} of {total} requests failed, which {name} does not hold against the system"
    if 2 * failed > total:
        return replace(measured, doubt=f"{fact}; if such a reply is a proper refusal, list its status under `ok`")
    return replace(measured, warning=fact) if failed > NOTABLE_SHARE * total else measured


def few_read(seen: Readings, count: int, what: str) -> str | None:
    """A warning if a mean rests on under half of the items."""
    return f"only {count} of {len(seen.items)} items had {what}" if 2 * count < len(seen.items) else None
