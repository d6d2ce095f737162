"""Whether the system was sound before any fault. The baseline is short, so as a rule it is judged as observed."""

from envclone.model.expectation import Expectation
from envclone.model.experiment import Experiment
from envclone.trials.judging import UPPER_LIMITS, judge, judge_as_observed
from envclone.trials.measures import PERCENTILES, request_measures
from envclone.trials.samples import Samples

MOST_PASSES, FEWEST_PASSES, MOST_SECONDS = 20, 5, 2.0


def baseline_count(rate: float) -> int:
    return max(FEWEST_PASSES, min(MOST_PASSES, round(rate * MOST_SECONDS)))


def baseline_flaw(experiment: Experiment, baseline: Samples, *, has_profile: bool = False) -> str | None:
    """With an edge profile some requests are slow or fail by chance, so it takes confidence to call that a flaw."""
    commonest = "".join(f" ({reason})" for reason, _ in baseline.reasons.most_common(1))
    if baseline.failed == len(baseline):
        return f"every request of the baseline failed, before any fault{commonest}"
    rate = experiment.workload.rate
    # Over so few passes the last reply would drag throughput down, so this is the most that a long run could have.
    measures = request_measures(baseline, rate) | {"throughput": rate * (1 - baseline.failed / len(baseline))}
    for expectation in filter(_asks_for_health, experiment.expect):
        result = (judge if has_profile else judge_as_observed)(expectation, measures[expectation.name], baseline)
        if result.verdict == "refuted":
            return f"`{expectation}` was already broken in the baseline, before any fault: {result.reason}{commonest}"
    return None


def _asks_for_health(expectation: Expectation) -> bool:
    """One such as `errors > 50%` speaks of what the fault does, and is not meant to hold without it."""
    if expectation.name == "throughput":
        return expectation.comparison in (">", ">=")
    is_upper_limit = expectation.comparison in UPPER_LIMITS or (expectation.comparison, expectation.limit) == ("==", 0)
    return is_upper_limit and expectation.name in ("errors", "failed", *PERCENTILES)
