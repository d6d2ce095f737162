"""Each measure of AI systems by name, worked out from a run and its control."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from envclone.graph.plan import Edge, FaultPlan
from envclone.graph.system import System
from envclone.model.observe import Observe
from envclone.model.observe_needs import undeclared
from envclone.trials.observing.caveats import DILUTED_BY_A_HEALTHY_END, under_faults, with_failures
from envclone.trials.observing.domains import conditions, confidence, drift, feedback, flapping, partitions, tools
from envclone.trials.observing.layout import Layout, layout_of
from envclone.trials.observing.measured import Measured, NotMeasurableError, rounded
from envclone.trials.observing.readings import Readings
from envclone.trials.observing.run import Run

OF_ONE_CLONE: Mapping[str, Callable[[Readings], Measured]] = {
    "state_reconciliation_latency": partitions.state_reconciliation_latency,
    "silent_conflict_count": partitions.silent_conflict_count,
    "end_to_end_calibration_error": confidence.end_to_end_calibration_error,
    "confidence_laundering_index": confidence.confidence_laundering_index,
    "false_action_rate": conditions.false_action_rate,
    "mode_switch_frequency": flapping.mode_switch_frequency,
    "operator_override_rate": flapping.operator_override_rate,
    "time_to_distrust": flapping.time_to_distrust,
    "hallucinated_call_rate": tools.hallucinated_call_rate,
    "fabricated_response_rate": tools.fabricated_response_rate,
    "downstream_contamination_spread": tools.downstream_contamination_spread,
    "catch_rate_by_severity": feedback.catch_rate_by_severity,
    "feedback_contamination_rate": feedback.feedback_contamination_rate,
}
AGAINST_THE_CONTROL: Mapping[str, Callable[[Readings, Readings], Measured]] = {
    "inference_divergence_rate": partitions.inference_divergence_rate,
    "output_stability_curve": conditions.output_stability_curve,
    "detection_latency": conditions.detection_latency,
    "detection_lag": drift.detection_lag,
    "degradation_curve_shape": drift.degradation_curve_shape,
    "downstream_decision_impact": drift.downstream_decision_impact,
    "trust_calibration_drift": feedback.trust_calibration_drift,
}


def measure_all(
    names: Iterable[str],
    observe: Observe | None,
    run: Run,
    control: Run | None,
    faults: Sequence[FaultPlan],
    sources: Mapping[str, frozenset[Edge]],
    system: System,
    *,
    whole_run: bool = False,
    is_partial: bool = False,
) -> dict[str, Measured]:
    """`whole_run` is `window: all`. With `is_partial` the workload has not ended, so steps may be yet to come."""
    seen = readings_of(observe, run, layout_of(system, sources), faults, whole_run=whole_run, is_partial=is_partial)
    twin = control_readings(seen, control)
    return {name: measure(name, seen, twin) for name in names}


def readings_of(
    observe: Observe | None,
    run: Run,
    layout: Layout,
    faults: Sequence[FaultPlan],
    *,
    whole_run: bool = False,
    is_partial: bool = False,
) -> Readings:
    onset = max(min((spell.began for spell in run.spells), default=run.ended if faults else run.began), run.began)
    since, count = run.began if whole_run else onset, len(run.passes)
    # An item that was due just before the onset may still have met the fault.
    first = min(
        next((index for index, each in enumerate(run.passes) if each.due >= since), count),
        min((each.item for each in run.crossings if each.touches and each.item is not None), default=count),
        min((f.course.items.start for f in faults if f.course and f.course.items is not None), default=count),
    )
    items = range(0 if whole_run else first, count)
    return Readings(observe or Observe(), run, layout, faults, items, since, onset, is_partial, whole_run)


def control_readings(seen: Readings, control: Run | None) -> Readings | None:
    """Of the same items, and the same time since the workload began."""
    if control is None or len(control.passes) < len(seen.run.passes):
        return None
    shift = control.began - seen.run.began
    return Readings(
        seen.observe, control, seen.layout, (), seen.items, seen.since + shift, seen.onset + shift, seen.is_partial
    )


def measure(name: str, seen: Readings, control: Readings | None) -> Measured:
    measured = with_failures(name, _measure(name, seen, control), seen)
    if name in DILUTED_BY_A_HEALTHY_END and measured.value is not None and (items := under_faults(seen)):
        shorter = _measure(name, replace(seen, items=items), control and replace(control, items=items))
        return replace(measured, under_faults=shorter.value)
    return measured


def _measure(name: str, seen: Readings, control: Readings | None) -> Measured:
    try:
        measured = _attempt(name, seen, control)
    except NotMeasurableError as error:
        return Measured(why_not=str(error))
    except (RecursionError, OverflowError):
        return Measured(why_not="a value that it reads is too deeply nested, or too large a number")
    return replace(measured, value=rounded(measured.value), control=rounded(measured.control))


def _attempt(name: str, seen: Readings, control: Readings | None) -> Measured:
    if lack := undeclared(seen.observe, name):
        raise NotMeasurableError(lack)
    if not seen.items:
        raise NotMeasurableError("no item was sent after the first fault began" if seen.faults else "no item was sent")
    if name in AGAINST_THE_CONTROL:
        if control is None:
            raise NotMeasurableError("no control ran the same items")
        return AGAINST_THE_CONTROL[name](seen, control)
    measured = OF_ONE_CLONE[name](seen)
    if control:
        with suppress(NotMeasurableError):
            own = OF_ONE_CLONE[name](control)
            return replace(measured, control=own.value, control_curve=own.curve)
    return measured
