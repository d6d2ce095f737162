"""A measure of AI systems in words."""

from collections.abc import Iterator

from envclone.trials.measures import Value, show_value
from envclone.trials.result import Observed, TrialResult

NO_PEOPLE = "envclone does not measure people"
LOWER_BOUND = "a lower bound, since a paraphrase hides a canary"
BY_STEP = ("output_stability_curve", "catch_rate_by_severity")
"""Each is a share at every step, and its value is the lowest."""
SHOWN_STEPS = 10


def observed_words(result: TrialResult) -> Iterator[str]:
    """A line for each measure, unless an expectation's reason already says it all."""
    for name, observed in result.observed.items():
        more = list(remarks(name, observed))
        if more or not any(each.reason.startswith(f"{name} ") for each in result.expectations):
            yield "; ".join((f"{name} {value_words(name, result.measures.get(name), observed)}", *more))


def value_words(name: str, value: Value, observed: Observed) -> str:
    if observed.not_measurable is not None:
        return f"not measurable: {observed.not_measurable}"
    if observed.longer_than is not None:
        return f"longer than the observed span, {show_value(name, observed.longer_than)}"
    return show_value(name, value)


def remarks(name: str, observed: Observed) -> Iterator[str]:
    """What a reader needs beside the value."""
    if name in BY_STEP and 1 < len(observed.curve) <= SHOWN_STEPS:
        yield f"the lowest of {', '.join(show_value(name, point.value) for point in observed.curve)}"
    if observed.control is not None:
        yield f"the control had {show_value(name, observed.control)}"
    if observed.is_lower_bound:
        yield LOWER_BOUND
    if observed.basis:
        yield f"by {observed.basis}; {NO_PEOPLE}"
