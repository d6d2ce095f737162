"""From a trial's runs to its measures of AI systems, and to what its result keeps of them."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from envclone.model.observe_measures import AI_MEASURES
from envclone.trials.ai_verdicts.aborting import doubts_at_end, reason_at_end
from envclone.trials.ai_verdicts.runs import measure
from envclone.trials.observing.measured import DIGITS, Measured, Point, rounded
from envclone.trials.planning import TrialPlan
from envclone.trials.result import CurvePoint, Observed

if TYPE_CHECKING:
    from envclone.trials.evidence import Evidence

MOST_POINTS = 400
NOT_OBSERVED = Measured(why_not="the workload was not observed")


def settle(plan: TrialPlan, evidence: "Evidence") -> None:
    """The runs are dropped, since they hold bodies and the evidence may be sent to another process."""
    run, control, evidence.run, evidence.control = evidence.run, evidence.control, None, None
    evidence.observed = dict.fromkeys(plan.wanted, NOT_OBSERVED)
    if run:
        evidence.observed = measure(plan, plan.wanted, run, control, is_partial=bool(evidence.aborted))
    evidence.warnings += dict.fromkeys(each.warning for each in evidence.observed.values() if each.warning)
    # Also of a fitness, or a candidate could win by failing.
    evidence.doubts += (each.doubt for each in evidence.observed.values() if each.doubt)
    conditions = [each for each in plan.experiment.abort_when if each.name in AI_MEASURES]
    # An abort excuses a fault that has not fired yet, but this workload ran to its end.
    if not evidence.aborted and all(state.fired for state in evidence.faults):
        evidence.aborted = reason_at_end(conditions, evidence.observed)
    evidence.doubts += doubts_at_end(conditions, evidence.observed)


def kept(name: str, measured: Measured) -> Observed:
    return Observed(
        not_measurable=measured.why_not,
        longer_than=rounded(measured.longer_than),
        control=rounded(measured.control),
        is_lower_bound=AI_MEASURES[name].is_lower_bound and measured.value is not None,
        basis=measured.basis,
        curve=_thinned(measured.curve),
        control_curve=_thinned(measured.control_curve),
    )


def _thinned(curve: Sequence[Point]) -> tuple[CurvePoint, ...]:
    """Of a long curve, the lowest of each few points, so that no dip is lost."""
    few = math.ceil(len(curve) / MOST_POINTS) or 1
    lowest = (min(curve[start : start + few], key=lambda point: point.value) for start in range(0, len(curve), few))
    return tuple(CurvePoint(low.label, round(low.x, DIGITS), round(low.value, DIGITS), low.count) for low in lowest)
