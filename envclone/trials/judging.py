"""Whether one expectation holds."""

import math
from collections.abc import Sequence

from envclone.model.expectation import MEASURES, Expectation
from envclone.model.units import show_share
from envclone.trials import statistics
from envclone.trials.measures import PERCENTILES, Value, percentiles, show_value
from envclone.trials.result import ExpectationResult, Verdict
from envclone.trials.samples import Outcome, Samples

UPPER_LIMITS = ("<", "<=")


def tolerated_share(expectation: Expectation) -> float | None:
    """The share of requests that may go against it, if it is judged with confidence and not as observed.

    `p95 < 800ms` says the same as: under 5% of requests take 800 ms or more.
    """
    is_share = MEASURES.get(expectation.name) == "share"
    if expectation.comparison in ("==", "!=") or not (is_share or expectation.name in ("p50", "p95", "p99")):
        return None
    share = float(expectation.limit) if is_share else (100 - PERCENTILES[expectation.name]) / 100
    if share in (0, 1):
        return None
    return share if expectation.comparison in UPPER_LIMITS else 1 - share


def judge(expectation: Expectation, value: Value, samples: Samples) -> ExpectationResult:
    """`samples` are those from which a request measure's `value` came."""
    if (tolerated := tolerated_share(expectation)) is None or value is None:
        return judge_as_observed(expectation, value, samples)
    against = _against(expectation, samples)
    count, total = sum(against), len(against)
    verdict, evidence = with_confidence(against, tolerated, "requests")
    did = "failed" if expectation.name == "errors" else "were slower"
    if expectation.comparison not in UPPER_LIMITS:
        did = "succeeded" if expectation.name == "errors" else "were faster"
    statement = state_value(expectation, value, _judged_value(expectation, value, samples), verdict)
    return ExpectationResult(expectation.text, verdict, value, f"{statement} ({count} of {total} {did}: {evidence})")


def with_confidence(
    against: Sequence[int],
    tolerated: float,
    things: str,
    *,
    is_reversed: bool = False,
    alpha: float = statistics.ALPHA,
) -> tuple[Verdict, str]:
    """If it `is_reversed`, the bound is told of the things that do not go against it. `alpha` is that of `held`."""

    def bound(share: float, *, is_upper: bool) -> str:
        side = "at most" if is_upper != is_reversed else "at least"
        return f"{side} {show_share(1 - share if is_reversed else share)} with 95% confidence"

    count, total, effect = sum(against), len(against), statistics.design_effect(against)
    if statistics.is_above(count, total, tolerated):
        return "refuted", bound(statistics.lower_bound(count, total), is_upper=False)
    if statistics.is_below(count / effect, total / effect, tolerated, alpha):
        return "held", bound(statistics.upper_bound(count / effect, total / effect), is_upper=True)
    bursts = ", as they came in bursts" if effect >= 1.5 else ""
    if needed := statistics.samples_needed(count / total, tolerated, effect, alpha):
        return "inconclusive", f"too few {things} to tell{bursts}; about {needed} would do"
    return "inconclusive", f"too near the limit for any number of {things} to tell"


def judge_as_observed(expectation: Expectation, value: Value, samples: Samples) -> ExpectationResult:
    if value is None:
        return ExpectationResult(expectation.text, "inconclusive", None, f"{expectation.measure} had nothing to count")
    judged = _judged_value(expectation, value, samples)
    verdict: Verdict = "held" if expectation.met_by(judged) else "refuted"
    return ExpectationResult(expectation.text, verdict, value, state_value(expectation, value, judged, verdict))


def _judged_value(expectation: Expectation, value: float | str, samples: Samples) -> float | str:
    if expectation.name in PERCENTILES:
        return percentiles(map(samples.judged_latency, range(len(samples))))[expectation.name]
    return value


def _against(expectation: Expectation, samples: Samples) -> bytes:
    if expectation.name != "errors":
        return bytes(not expectation.met_by(samples.judged_latency(index)) for index in range(len(samples)))
    wants_success = expectation.comparison in UPPER_LIMITS
    return bytes((outcome != Outcome.OK) == wants_success for outcome in samples.outcomes)


def state_value(expectation: Expectation, value: float | str, judged: float | str, verdict: Verdict) -> str:
    name, limit = expectation.measure, expectation.limit
    if judged == math.inf:
        return f"{name} was a timeout, which exceeds every limit"
    statement = f"{name} was {show_value(name, value)}"
    if verdict != "refuted" or isinstance(value, str) or isinstance(limit, str) or value == limit:
        return statement
    gap = show_value(name, abs(value - limit)).replace("%", " points")
    return f"{statement}, {gap} {'over' if value > limit else 'under'} {show_value(name, limit)}"
