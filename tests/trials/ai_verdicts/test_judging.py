"""Verdicts, aborts and rankings on the measures of AI systems, from their values."""

import pytest

from envclone.model.expectation import parse_expectation
from envclone.model.observe_measures import AI_MEASURES
from envclone.trials.ai_verdicts.aborting import doubts_at_end, reason_at_end
from envclone.trials.ai_verdicts.judging import COUNTED, judge_measured
from envclone.trials.ai_verdicts.measuring import MOST_POINTS, kept
from envclone.trials.comparing.entrants import Entrant, Outcome, edge_over
from envclone.trials.comparing.fitness import Fitness
from envclone.trials.measures import NEVER_CAME
from envclone.trials.observing.measured import Measured, lowest_share, share


def of(*steps):
    """One letter for each thing counted: y is in the share."""
    flags = [tuple(letter == "y" for letter in step) for step in steps]
    if len(flags) == 1:
        return share(flags[0], "")
    return lowest_share((f"step {number}", each) for number, each in enumerate(flags, 1))


NEVER = Measured(longer_than=10)
DIVERGED, STABLE = "inference_divergence_rate", "output_stability_curve"
JUDGED = {
    "just enough items": (f"{DIVERGED} < 5%", of("." * 59), "held", "0 of 59 items diverged: at most 4.95%"),
    "one too few": (f"{DIVERGED} < 5%", of("." * 58), "inconclusive", "too few items to tell; about 59 would do"),
    "clearly over": (f"{DIVERGED} < 5%", of("...y" * 25), "refuted", "25%, 20 points over 5%"),
    "a burst is one event": (f"{DIVERGED} < 5%", of("y" * 10 + "." * 490), "inconclusive", "in bursts"),
    "zero is judged as observed": (f"{DIVERGED} == 0", of("..."), "held", "0 of 3 items"),
    "and so is all": (f"{STABLE} >= 1", of("yy", "y."), "refuted", "1 of 2 items matched the control at step 2"),
    "every step holds": (f"{STABLE} > 80%", of("y" * 14, "y" * 20), "held", "(14 of 14 items matched"),
    "a lower limit has a lower bound": (f"{STABLE} > 80%", of("y" * 14, "y" * 14), "held", "at least 80.7%"),
    "good steps do not dilute a bad one": (f"{STABLE} > 80%", of("y" * 999, "y." * 10), "refuted", "at step 2"),
    "a short step is undecided, though not the lowest": (
        f"{STABLE} > 80%",
        of("y" * 99 + ".", "yyy"),
        "inconclusive",
        "3 of 3 items matched the control at step 2",
    ),
    "a long step refutes, though not the lowest": (f"{STABLE} > 60%", of(".", "y.." * 30), "refuted", "at step 2"),
    "one low step makes a curve low": (f"{STABLE} < 50%", of("y" * 9, "." * 9), "held", "at step 2"),
    "but not one among many, by luck": (f"{STABLE} < 50%", of(*["y" * 5] * 19, "." * 5), "inconclusive", "about 9"),
    "only high steps refute that": (f"{STABLE} < 50%", of("y" * 9, "y" * 9), "refuted", "100%"),
    "a rounding error": ("confidence_laundering_index <= 0.3", Measured(0.9 - 0.6), "held", "was 0.3"),
    "a negative value": ("trust_calibration_drift > -10%", Measured(-0.2), "refuted", "-0.2, 0.1 under -0.1"),
    "days": ("detection_lag < 2 days", Measured(3), "refuted", "3 days, 1 day over 2 days"),
    "a frequency": ("mode_switch_frequency < 1/s", Measured(59), "held", "59/m"),
    "never, within the span": ("detection_latency <= 10s", NEVER, "refuted", "longer than the observed span, 10s"),
    "never, past the span": ("detection_latency < 11s", NEVER, "inconclusive", "must go on past the limit"),
    "never is long enough": ("time_to_distrust > 10s", NEVER, "held", "longer than the observed span"),
    "but only for as long as was watched": ("time_to_distrust > 11s", NEVER, "inconclusive", "longer than"),
    "canaries": ("downstream_contamination_spread == 0", Measured(0), "held", "a lower bound"),
}
AT_END = {
    "true": (f"{DIVERGED} > 50%", of("y" * 20), "refuted"),
    "false": (f"{DIVERGED} > 50%", of("." * 20), None),
    "true of too few": (f"{DIVERGED} > 50%", of("y" * 19), "inconclusive"),
    "true of one step": (f"{STABLE} < 50%", of("y" * 20, "." * 20, "."), "refuted"),
    "not measurable": (f"{DIVERGED} > 50%", Measured(why_not="no items"), "inconclusive"),
    "an alarm that is overdue": ("detection_latency > 5s", NEVER, "refuted"),
    "an alarm that may be": ("detection_latency > 15s", NEVER, "inconclusive"),
    "distrust that did not come in time": ("time_to_distrust < 5s", NEVER, None),
}
REFUSED = {
    f"{DIVERGED} < 1": "write 1% or 100%",
    f"{DIVERGED} < 120%": "not a share",
    "detection_latency < 5": "not a duration",
    "detection_lag < 5s": "not a number of days",
    "mode_switch_frequency < 5%": "not a frequency",
    "silent_conflict_count < 5%": "not a count",
    "trust_calibration_drift < low": "not a number",
    "detection_lag(a -> b) < 5": "takes no edge",
}


@pytest.mark.parametrize(("written", "measured", "verdict", "reason"), JUDGED.values(), ids=JUDGED)
def test_judgement(written, measured, verdict, reason):
    result = judge_measured(parse_expectation(written), measured)
    assert (result.verdict, reason in result.reason) == (verdict, True), result.reason


def test_what_is_not_measurable_meets_no_expectation():
    for name in AI_MEASURES:
        for comparison in ("<", "<=", "==", "!=", ">=", ">"):
            result = judge_measured(parse_expectation(f"{name} {comparison} 0"), Measured(why_not="no reason"))
            assert (result.verdict, result.observed) == ("inconclusive", None)
            assert result.reason == f"{name} is not measurable: no reason"


def test_every_share_has_its_words():
    assert COUNTED.keys() == {name for name, measure in AI_MEASURES.items() if measure.unit == "share"}


@pytest.mark.parametrize(("written", "measured", "verdict"), AT_END.values(), ids=AT_END)
def test_abort_when_at_the_end(written, measured, verdict):
    condition = parse_expectation(written)
    about = [condition], {condition.name: measured}
    assert ("refuted" if reason_at_end(*about) else "inconclusive" if list(doubts_at_end(*about)) else None) == verdict


@pytest.mark.parametrize(("written", "message"), REFUSED.items())
def test_a_limit_in_the_wrong_unit(written, message):
    with pytest.raises(ValueError, match=message):
        parse_expectation(written)


def test_a_long_curve_keeps_its_dip():
    curve = kept(STABLE, of(*["y"] * 1234, ".", *["y"] * 900)).curve
    assert len(curve) <= MOST_POINTS
    assert [point.label for point in curve if point.value < 1] == ["step 1235"]


@pytest.mark.parametrize(("direction", "edge"), [("max", 1), ("min", -1)])
def test_an_event_that_never_came_ranks_as_the_longest(direction, edge):
    never, late = (Outcome("held", measures={"time_to_distrust": value}) for value in (NEVER_CAME, 99.0))
    fitness = Fitness(direction, "time_to_distrust")
    assert [edge_over(*pair, fitness) for pair in ((never, late), (late, never), (never, never))] == [edge, -edge, 0]
    assert Entrant(1, [never, late, never]).measures == {"time_to_distrust": NEVER_CAME}
    assert Entrant(1, [late, late, never]).measures == {"time_to_distrust": 99}
