from random import Random

import pytest

from envclone.model.expectation import parse_expectation
from envclone.trials import measures
from envclone.trials.abort import AbortWatch
from envclone.trials.judging import judge
from envclone.trials.measures import request_measures
from envclone.trials.recovery import steady_from
from envclone.trials.result import combine
from envclone.trials.samples import Outcome, Samples

# One letter a pass: quick, slow, failed, timed out, and still pending.
PASSES = {
    ".": (Outcome.OK, 0.01),
    "s": (Outcome.OK, 2.0),
    "x": (Outcome.FAILED, 0.01),
    "t": (Outcome.TIMED_OUT, 1.0),
    "?": (Outcome.PENDING, 0.0),
}
JUDGED = {
    "just enough requests": ("errors < 5%", "." * 59, "held", "at most 4.95%"),
    "one too few": ("errors < 5%", "." * 58, "inconclusive", "about 59 would do"),
    "over the limit, but perhaps by chance": ("errors < 5%", ("." * 15 + "x") * 4, "inconclusive", "too few"),
    "clearly over": ("errors < 5%", "...x" * 25, "refuted", "errors was 25%, 20 points over 5%"),
    "scattered failures": ("errors < 5%", ("." * 49 + "x") * 10, "held", "10 of 500"),
    "the same failures in one burst": ("errors < 5%", "x" * 10 + "." * 490, "inconclusive", "in bursts"),
    "zero is judged as observed": ("errors == 0", "...", "held", "errors was 0%"),
    "and so is a count": ("failed <= 1", "x.x", "refuted", "failed was 2, 1 over 1"),
    "a lower limit": ("errors > 50%", "x" * 20, "held", "0 of 20 succeeded"),
    "a percentile needs confidence too": ("p99 < 1s", "." * 100, "inconclusive", "about 299 would do"),
    "a slow percentile": ("p95 < 800ms", ".s" * 20, "refuted", "p95 was 2s, 1.2s over 800ms"),
    "a timeout exceeds every limit": ("p50 < 1h", "t" * 20, "refuted", "a timeout"),
    "also that of max": ("max < 1h", "...t", "refuted", "a timeout"),
    "a quick failure counts as quick": ("max < 1s", "xxx", "held", "max was 10ms"),
    "nothing to count": ("errors < 5%", "", "inconclusive", "nothing to count"),
}
ABORTS = {
    "a share needs twenty requests": ("errors > 90%", "x" * 19, False),
    "and then fires": ("errors > 90%", "x" * 20, True),
    "failures that came back first are no fair sample": ("errors > 90%", "?x" * 50, False),
    "one hung request does not hide the rest": ("errors > 90%", "?" + "x" * 50, True),
    "a count fires at once": ("failed > 1", "?xx", True),
    "a percentile": ("p50 > 1s", "ss." * 10, True),
    "a percentile that is fine": ("p50 > 1s", "s.." * 10, False),
    "max": ("max > 1s", ".s", True),
    "throughput": ("throughput < 60/s", ".x" * 10, True),
    "throughput before anything has finished": ("throughput < 60/s", "?" * 50, False),
}


def samples_of(letters):
    samples = Samples()
    for number, letter in enumerate(letters):
        samples.close(samples.open(number / 100), *PASSES[letter])
    return samples


@pytest.mark.parametrize(("written", "letters", "verdict", "reason"), JUDGED.values(), ids=JUDGED)
def test_judgement(written, letters, verdict, reason):
    expectation, samples = parse_expectation(written), samples_of(letters)
    result = judge(expectation, request_measures(samples, 100)[expectation.name], samples)
    assert result.verdict == verdict
    assert reason in result.reason


@pytest.mark.parametrize(("written", "letters", "aborts"), ABORTS.values(), ids=ABORTS)
def test_abort(written, letters, aborts):
    watch = AbortWatch([parse_expectation(written)], samples_of(letters), 100, 0)
    for index, letter in enumerate(letters):
        if letter != "?":
            watch.note(index)
    assert (watch.reason({}) is not None) == aborts


STEADY = {
    "nothing failed": ("." * 20, 0),
    "after the failures": ("xxx" + "." * 20, 3),
    "too short to tell": ("xxx" + "." * 19, None),
    "a stray failure is no relapse": ("xx" + "." * 30 + "x" + "." * 5, 2),
    "a relapse starts it again": ("xx" + "." * 30 + "x.x" + "." * 20, 35),
}


@pytest.mark.parametrize(("letters", "first"), STEADY.values(), ids=STEADY)
def test_steady_success(letters, first):
    assert steady_from(samples_of(letters).outcomes, 20, 1) == first


def test_the_window_has_what_was_unanswered_at_its_start():
    samples = samples_of("t..x.x")
    assert list(samples.with_stragglers(0.025, 0.045, only_failed=False).due) == [0, 0.02, 0.03, 0.04]
    assert list(samples.with_stragglers(0.025, 0.045, only_failed=True).due) == [0, 0.03, 0.04]


def test_abort_counts_what_was_unanswered_at_the_start_of_the_fault():
    watch = AbortWatch([parse_expectation("failed > 0")], samples_of("xt.."), 100, 0.02)
    watch.note(0)
    assert watch.reason({}) is None
    watch.note(1)
    assert "failed was 1" in watch.reason({})


@pytest.mark.parametrize(
    ("verdicts", "combined"),
    [("held held", "held"), ("held inconclusive", "inconclusive"), ("inconclusive refuted", "refuted")],
)
def test_precedence(verdicts, combined):
    assert combine(verdicts.split()) == combined


@pytest.mark.parametrize("count", [1, 7, 8, 100, 1001])
def test_percentiles_of_many_runs_are_those_of_one_sorted_list(monkeypatch, count):
    monkeypatch.setattr(measures, "SORTED_AT_ONCE", 7)
    latencies = Random(count).choices([*range(count // 2), float("inf")], k=count)
    ranks = {name: -(-count * percent // 100) for name, percent in measures.PERCENTILES.items()}
    assert measures.percentiles(latencies) == {name: sorted(latencies)[rank - 1] for name, rank in ranks.items()}
