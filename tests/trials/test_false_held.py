"""How often simulated systems are called held, by the very code that judges a trial."""

import math
import random

import pytest

from envclone.model.expectation import parse_expectation
from envclone.trials.judging import judge
from envclone.trials.samples import Outcome, Samples

REQUESTS = 2000
SOAK = pytest.mark.soak


def failures(rng, share, burst):
    """Bursts of failures that start anywhere, and make up `share` of the requests in the long run."""
    start_chance = share / (burst * (1 - share) + share)
    failed = []
    while len(failed) < REQUESTS + 10 * burst:
        failed += [True] * burst if rng.random() < start_chance else [False]
    return failed[10 * burst :][:REQUESTS]


def share_held(expectation, share, burst, runs):
    rng, held = random.Random(f"{share} {burst}"), 0
    for _ in range(runs):
        samples = Samples()
        samples.outcomes = bytearray(Outcome.FAILED if failed else Outcome.OK for failed in failures(rng, share, burst))
        held += judge(parse_expectation(expectation), samples.failed / REQUESTS, samples).verdict == "held"
    print(f"{expectation}, truly {share:.2%} in bursts of {burst}: held in {held / runs:.1%} of {runs} runs")
    return held / runs


@pytest.mark.parametrize(("burst", "at_most"), [(1, 0.05), (10, 0.10)])
@pytest.mark.parametrize("limit", [pytest.param(0.02, marks=SOAK), 0.05, pytest.param(0.2, marks=SOAK)])
def test_a_system_just_over_the_limit_is_rarely_held(limit, burst, at_most):
    assert share_held(f"errors < {limit}", limit * 1.01, burst, runs=1500) <= at_most


@pytest.mark.parametrize(("share", "burst"), [(0.025, 1), (0.005, 10)])
def test_a_system_well_under_the_limit_is_nearly_always_held(share, burst):
    assert share_held("errors < 5%", share, burst, runs=200) >= 0.95


@SOAK
def test_bursts_too_rare_for_the_run_are_missed_only_when_none_falls_in_it():
    assert share_held("errors < 1%", 0.0101, 1, runs=1500) <= 0.05
    assert share_held("errors < 1%", 0.0101, 10, runs=1500) == pytest.approx(math.exp(-2.02), abs=0.02)
