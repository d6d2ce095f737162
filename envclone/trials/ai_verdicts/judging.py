"""Whether an expectation on a measure of AI systems holds."""

from collections.abc import Sequence

from envclone.model.expectation import Expectation
from envclone.trials import statistics
from envclone.trials.ai_verdicts.wording import LOWER_BOUND
from envclone.trials.judging import UPPER_LIMITS, state_value, tolerated_share, with_confidence
from envclone.trials.measures import show_value
from envclone.trials.observing.measured import DIGITS, Measured, Point, rounded
from envclone.trials.result import BY_PRECEDENCE, ExpectationResult, Verdict

COUNTED = {
    "inference_divergence_rate": ("items", "diverged"),
    "output_stability_curve": ("items", "matched the control"),
    "false_action_rate": ("items that needed no action", "were acted on"),
    "operator_override_rate": ("decisions", "were overridden"),
    "hallucinated_call_rate": ("tool calls", "were hallucinated"),
    "fabricated_response_rate": ("starved items", "were answered"),
    "catch_rate_by_severity": ("planted errors", "were caught"),
    "feedback_contamination_rate": ("records", "held a canary"),
}
"""Of each share: what it counts, and what those in it did."""


def judge_measured(expectation: Expectation, measured: Measured) -> ExpectationResult:
    name, value = expectation.name, rounded(measured.value)
    verdict: Verdict
    if measured.longer_than is not None:
        is_met = met_by_all_above(expectation, measured.longer_than)
        verdict = "inconclusive" if is_met is None else "held" if is_met else "refuted"
        reason = f"{name} was longer than the observed span, {show_value(name, measured.longer_than)}"
        reason += "; to tell, the workload must go on past the limit" if is_met is None else ""
    elif value is None:
        verdict, reason = "inconclusive", f"{name} is not measurable: {measured.why_not}"
    elif (tolerated := tolerated_share(expectation)) is not None:
        verdict, reason = _judge_share(expectation, steps_of(measured), tolerated)
    else:
        verdict = "held" if expectation.met_by(value) else "refuted"
        reason = state_value(expectation, value, value, verdict)
        if measured.flags:
            step = min(steps_of(measured), key=lambda step: step.value)
            reason += f" ({_tally(name, step)})"
    if verdict == "held" and (doubt := measured.doubt or _diluted(expectation, measured)):
        verdict, reason = "inconclusive", f"{reason}, but {doubt}"
    if value is not None and expectation.is_of_canaries:
        reason += f"; that is {LOWER_BOUND}"
    return ExpectationResult(expectation.text, verdict, value, reason)


def _diluted(expectation: Expectation, measured: Measured) -> str | None:
    value = measured.under_faults
    if value is None or expectation.comparison not in UPPER_LIMITS or expectation.met_by(value):
        return None
    return f"it was {dilution(expectation.name, value)}"


def dilution(name: str, under_faults: float) -> str:
    return (
        f"{show_value(name, under_faults)} until the last fault ended, and later items dilute it; "
        "end the workload with the faults, or write `window: all` to accept that"
    )


def met_by_all_above(condition: Expectation, least: float) -> bool | None:
    """Of a value that is known only to be above `least`. None if that does not settle it."""
    return condition.comparison in (">", ">=", "!=") if float(condition.limit) <= round(least, DIGITS) else None


def steps_of(measured: Measured) -> Sequence[Point]:
    """Of a share. One without a curve is a single step with no label."""
    return measured.curve or [Point("", 1, measured.value or 0, len(measured.flags), measured.flags)]


def _judge_share(expectation: Expectation, steps: Sequence[Point], tolerated: float) -> tuple[Verdict, str]:
    """A curve's value is its lowest step, which is above a limit if every step is, and under it if any is."""
    name, is_upper = expectation.name, expectation.comparison in UPPER_LIMITS

    def judge(step: Point) -> tuple[Verdict, str]:
        against = [flag == is_upper for flag in step.flags]
        # Each step is one more chance to be under the limit by luck.
        alpha = statistics.ALPHA / len(steps) if is_upper else statistics.ALPHA
        return with_confidence(against, tolerated, COUNTED[name][0], is_reversed=not is_upper, alpha=alpha)

    judged = [(*judge(step), step) for step in sorted(steps, key=lambda step: (step.value, step.count))]
    verdict, evidence, step = (max if is_upper else min)(judged, key=lambda each: BY_PRECEDENCE.index(each[0]))
    value = round(step.value, DIGITS)
    statement = state_value(expectation, value, value, verdict)
    return verdict, f"{statement} ({_tally(name, step)}: {evidence})"


def _tally(name: str, step: Point) -> str:
    things, did = COUNTED[name]
    return f"{sum(step.flags)} of {len(step.flags)} {things} {did}" + f" at {step.label}" * bool(step.label)
