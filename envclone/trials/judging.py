"""Whether one expectation holds."""

import math

from envclone.model.expectation import Expectation
from envclone.model.units import show_share
from envclone.trials import statistics
from envclone.trials.measures import PERCENTILES, Value, percentile, show_value
from envclone.trials.result import ExpectationResult, Verdict
from envclone.trials.samples import Outcome, Samples

UPPER_LIMITS = ("<", "<=")


def tolerated_share(expectation: Expectation) -> float | None:
    """The share of requests that may go against it, if it is judged with confidence and not as observed.

    `p95 < 800ms` says the same as: under 5% of requests take 800 ms or more.
    """
    if expectation.comparison in ("==", "!=") or expectation.name not in ("errors", "p50", "p95", "p99"):
        return None
    share = float(expectation.limit) if expectation.name == "errors" else (100 - PERCENTILES[expectation.name]) / 100
    if share in (0, 1):
        return None
    return share if expectation.comparison in UPPER_LIMITS else 1 - share


def judge(expectation: Expectation, value: Value, samples: Samples) -> ExpectationResult:
    """`samples` are those from which a request measure's `value` came."""
    if (tolerated := tolerated_share(expectation)) is None or value is None:
        return judge_as_observed(expectation, value, samples)
    against = _against(expectation, samples)
    count, total, effect = sum(against), len(against), statistics.design_effect(against)
    verdict: Verdict
    if statistics.is_above(count, total, tolerated):
        bound = show_share(statistics.lower_bound(count, total))
        verdict, evidence = "refuted", f"at least {bound} with 95% confidence"
    elif statistics.is_below(count / effect, total / effect, tolerated):
        bound = show_share(statistics.upper_bound(count / effect, total / effect))
        verdict, evidence = "held", f"at most {bound} with 95% confidence"
    else:
        verdict, evidence = "inconclusive", _too_few(count / total, tolerated, effect)
    did = "failed" if expectation.name == "errors" else "were slower"
    if expectation.comparison not in UPPER_LIMITS:
        did = "succeeded" if expectation.name == "errors" else "were faster"
    statement = _statement(expectation, value, _judged_value(expectation, value, samples), verdict)
    return ExpectationResult(expectation.text, verdict, value, f"{statement} ({count} of {total} {did}: {evidence})")


def judge_as_observed(expectation: Expectation, value: Value, samples: Samples) -> ExpectationResult:
    if value is None:
        return ExpectationResult(expectation.text, "inconclusive", None, f"{expectation.measure} had nothing to count")
    judged = _judged_value(expectation, value, samples)
    verdict: Verdict = "held" if expectation.met_by(judged) else "refuted"
    return ExpectationResult(expectation.text, verdict, value, _statement(expectation, value, judged, verdict))


def _judged_value(expectation: Expectation, value: float | str, samples: Samples) -> float | str:
    if expectation.name in PERCENTILES:
        return percentile(sorted(map(samples.judged_latency, range(len(samples)))), expectation.name)
    return value


def _against(expectation: Expectation, samples: Samples) -> list[bool]:
    if expectation.name != "errors":
        return [not expectation.met_by(samples.judged_latency(index)) for index in range(len(samples))]
    wants_success = expectation.comparison in UPPER_LIMITS
    return [(outcome != Outcome.OK) == wants_success for outcome in samples.outcomes]


def _statement(expectation: Expectation, value: float | str, judged: float | str, verdict: Verdict) -> str:
    name, limit = expectation.measure, expectation.limit
    if judged == math.inf:
        return f"{name} was a timeout, which exceeds every limit"
    statement = f"{name} was {show_value(name, value)}"
    if verdict != "refuted" or isinstance(value, str) or isinstance(limit, str) or value == limit:
        return statement
    gap = show_value(name, abs(value - limit)).replace("%", " points")
    return f"{statement}, {gap} {'over' if value > limit else 'under'} {show_value(name, limit)}"


def _too_few(share: float, tolerated: float, effect: float) -> str:
    bursts = ", as they came in bursts" if effect >= 1.5 else ""
    if needed := statistics.samples_needed(share, tolerated, effect):
        return f"too few requests to tell{bursts}; about {needed} would do"
    return "too near the limit for any number of requests to tell"
