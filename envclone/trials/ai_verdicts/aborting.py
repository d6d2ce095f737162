"""`abort_when` on the measures of AI systems: watched while the workload runs, and judged once more at its end."""

import time
from collections.abc import Iterator, Mapping, Sequence

from envclone.model.expectation import Expectation
from envclone.model.observe_measures import AI_MEASURES
from envclone.trials.abort import FEWEST_FOR_A_SHARE
from envclone.trials.ai_verdicts.judging import dilution, met_by_all_above, steps_of
from envclone.trials.ai_verdicts.runs import ONLY_AT_END, measure
from envclone.trials.judging import UPPER_LIMITS
from envclone.trials.measures import show_value
from envclone.trials.observing.measured import DIGITS, Measured
from envclone.trials.observing.run import Run
from envclone.trials.planning import TrialPlan

LOOK_EVERY, REST_PER_WORK = 0.5, 10
"""A look reads the whole run so far, so a long one is followed by a longer rest, and the load keeps its pace."""
UNSETTLED_WHILE_LOW = ("state_reconciliation_latency", "downstream_contamination_spread", "mode_switch_frequency")
"""Part of a run can show only that these are high."""


class ObservedWatch:
    def __init__(self, plan: TrialPlan) -> None:
        self._plan, self._next_look = plan, time.monotonic() + LOOK_EVERY
        self._conditions = [each for each in plan.experiment.abort_when if _can_come_early(each)]

    def is_due(self) -> bool:
        return bool(self._conditions) and time.monotonic() >= self._next_look

    def reason(self, run: Run, control: Run | None) -> str | None:
        """Why to abort, if so. Each run has only its passes up to the first unfinished one."""
        began = time.monotonic()
        try:
            return next(self._reasons(run, control), None)
        finally:
            now = time.monotonic()
            self._next_look = now + max(LOOK_EVERY, (now - began) * REST_PER_WORK)

    def _reasons(self, run: Run, control: Run | None) -> Iterator[str]:
        plan = self._plan
        is_whole = plan.experiment.window == "all" or not plan.faults
        onset = run.began if is_whole else min((spell.began for spell in run.spells), default=run.ended)
        passes = sum(each.due >= onset for each in run.passes)
        names = list(dict.fromkeys(each.name for each in self._conditions))
        found = measure(plan, names, run, control, is_partial=True)
        for condition in self._conditions:
            unit, measured = AI_MEASURES[condition.name].unit, found[condition.name]
            if unit in ("ratio", "per_minute") and passes < FEWEST_FOR_A_SHARE:
                continue
            if unit == "per_minute" and measured.value is not None:
                # One switch in the first second is not 60 a minute. It must be true even if no more were to come.
                to_come = plan.count - len(run.passes)
                if not condition.met_by(measured.value * passes / (passes + to_come)):
                    continue
            if seen := _seen(condition, measured, FEWEST_FOR_A_SHARE):
                yield f"aborted, since `{condition}` came true: {seen}"


def reason_at_end(conditions: Sequence[Expectation], found: Mapping[str, Measured]) -> str | None:
    for condition in conditions:
        if seen := _seen(condition, found[condition.name], FEWEST_FOR_A_SHARE):
            return f"`{condition}` of `abort_when` was true at the end: {seen}"
    return None


def doubts_at_end(conditions: Sequence[Expectation], found: Mapping[str, Measured]) -> Iterator[str]:
    """A condition that could not be watched has not been shown to be false."""
    for condition in conditions:
        name, measured = condition.name, found[condition.name]
        undecided = f"`{condition}` of `abort_when` is undecided"
        if measured.longer_than is not None:
            if met_by_all_above(condition, measured.longer_than) is None:
                yield f"{undecided}: {name} was longer than the observed span, {show_value(name, measured.longer_than)}"
        elif measured.value is None:
            yield f"{undecided}: {name} is not measurable: {measured.why_not}"
        elif seen := _seen(condition, measured, 1):
            yield f"{undecided}: {seen}, but a share needs {FEWEST_FOR_A_SHARE} to count"
        elif (early := measured.under_faults) and condition.comparison in (">", ">=") and condition.met_by(early):
            yield f"{undecided}: {name} was {dilution(name, early)}"


def _can_come_early(condition: Expectation) -> bool:
    """Whether it is worth a look while the workload runs."""
    name, comparison = condition.name, condition.comparison
    if name not in AI_MEASURES or name in ONLY_AT_END:
        return False
    if name in UNSETTLED_WHILE_LOW:
        return comparison in (">", ">=")
    # A later step may lower a curve's lowest.
    return comparison in UPPER_LIMITS or not (AI_MEASURES[name].unit == "share" and AI_MEASURES[name].higher_is_better)


def _seen(condition: Expectation, measured: Measured, fewest: int) -> str | None:
    """How the condition is true, if it is. A share, and each step of a curve, counts once it has `fewest`."""
    name, value, place = condition.name, measured.value, ""
    if measured.longer_than is not None:
        is_met = met_by_all_above(condition, measured.longer_than)
        return f"{name} was longer than {show_value(name, measured.longer_than)}" if is_met else None
    if value is not None and AI_MEASURES[name].unit == "share":
        steps = [step for step in steps_of(measured) if len(step.flags) >= fewest]
        lowest = min(steps, key=lambda step: step.value, default=None)
        value, place = (lowest.value, f" at {lowest.label}" * bool(lowest.label)) if lowest else (None, "")
    if value is None or not condition.met_by(round(value, DIGITS)):
        return None
    return f"{name} was {show_value(name, value)}{place}"
