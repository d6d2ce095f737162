"""Warnings, before anything runs, that a measure of AI systems will not be measurable, or cannot hold."""

import math
from collections.abc import Iterator

from envclone.faults.mutate import Mutate
from envclone.faults.schedule import Ramp, Steps
from envclone.graph.plan import FaultPlan
from envclone.model.errors import Problem
from envclone.model.expectation import Expectation
from envclone.model.fault import FaultSpec, extremes
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.observe_needs import undeclared
from envclone.trials.ai_verdicts.wording import BY_STEP
from envclone.trials.judging import UPPER_LIMITS, tolerated_share
from envclone.trials.planning import TrialPlan
from envclone.trials.statistics import samples_needed

NEED_FAULTS = (
    "state_reconciliation_latency",
    "silent_conflict_count",
    "detection_latency",
    "detection_lag",
    "degradation_curve_shape",
    "downstream_contamination_spread",
    "catch_rate_by_severity",
)
NEED_CANARIES = ("downstream_contamination_spread", "feedback_contamination_rate")
NEED_DAYS = ("detection_lag", "degradation_curve_shape")
AT_MOST_ONE_AN_ITEM = (
    "inference_divergence_rate",
    "output_stability_curve",
    "false_action_rate",
    "fabricated_response_rate",
    "catch_rate_by_severity",
)
FEWEST_FOR_CALIBRATION = 10


def foreseen_of_ai(plan: TrialPlan, in_window: int) -> Iterator[Problem]:
    """`in_window` is how many items are measured."""
    experiment, at = plan.experiment, plan.experiment.origin.at
    if experiment.observe and not plan.wanted:
        message = "no measure in `expect` or `abort_when` reads `observe`, so only a `--fitness` can use it"
        yield Problem("unused-observe", message, at("observe"))
    for key, conditions in (("expect", experiment.expect), ("abort_when", experiment.abort_when)):
        for index, condition in enumerate(conditions):
            if condition.name not in AI_MEASURES:
                continue
            if why := why_unmeasurable(condition.name, plan, in_window):
                message = f"`{condition}` will not be measurable, so the trial cannot hold: {why}"
                yield Problem("unmeasurable", message, at(key, index))
            elif key == "expect" and (shortage := _shortage(condition, plan, in_window)):
                yield Problem("too-few-requests", shortage, at(key, index))
            elif key == "abort_when" and (sign := _sign_for_abort(condition)):
                message = f"`{condition}` is true of a healthy system, and would abort its trial; say what is bad"
                yield Problem("reversed-abort", f"{message}, with {sign}", at(key, index))


def why_unmeasurable(name: str, plan: TrialPlan, in_window: float = math.inf) -> str | None:
    experiment = plan.experiment
    if why := undeclared(experiment.observe, name):
        return why
    if experiment.workload.command:
        return "a command workload has no items"
    if name in NEED_FAULTS and not experiment.faults:
        return "it has no faults"
    if name in NEED_CANARIES and not any(map(_plants_canaries, experiment.faults)):
        return "no fault plants a canary; give a `mutate` a `canary`, or put ${canary} in its value"
    if name in NEED_DAYS and not any(_stepped(fault) for fault in plan.faults):
        return "there are no days: no fault has `steps`, or a `ramp` with `every`"
    if name == "end_to_end_calibration_error" and in_window < FEWEST_FOR_CALIBRATION:
        return f"it needs {FEWEST_FOR_CALIBRATION} items, and {in_window} are measured"
    return None


def _plants_canaries(spec: FaultSpec) -> bool:
    return spec.kind_class is Mutate and any(Mutate(**settings).plants_canaries for settings in extremes(spec))


def _shortage(expectation: Expectation, plan: TrialPlan, in_window: int) -> str | None:
    if expectation.name not in AT_MOST_ONE_AN_ITEM or not (share := tolerated_share(expectation)):
        return None
    most, where = in_window, ""
    if expectation.name in BY_STEP and (step := _items_in_a_step(plan)) < in_window:
        most, where = int(step), " in each step"
    if most >= (needed := samples_needed(0, share) or math.inf):
        return None
    return (
        f"too few items: `{expectation}` needs at least {needed}{where} to hold, and has at most {most}, "
        "so it can be refuted or inconclusive, but not held"
    )


def _stepped(fault: FaultPlan) -> Steps | Ramp | None:
    schedule = fault.course.leading if fault.course else None
    return schedule if isinstance(schedule, Steps | Ramp) and schedule.every else None


def _items_in_a_step(plan: TrialPlan) -> float:
    """Infinite unless a lone fault's schedule settles it. Its last step may be longer."""
    steps = _stepped(plan.faults[0]) if len(plan.faults) == 1 else None
    if not (steps and steps.every and (steps.step_count or 0) > 1):
        return math.inf
    return math.ceil(steps.every * (1 if steps.by_items else plan.experiment.workload.rate))


def _sign_for_abort(condition: Expectation) -> str | None:
    """The comparison that was probably meant, if it has the other."""
    if AI_MEASURES[condition.name].higher_is_better:
        return "<" if condition.comparison in (">", ">=") else None
    return ">" if condition.comparison in UPPER_LIMITS and float(condition.limit) > 0 else None
