import math
import random

import pytest

from envclone.trials import statistics


def binomial_at_most(hits, total, share):
    return sum(math.comb(total, k) * share**k * (1 - share) ** (total - k) for k in range(hits + 1))


@pytest.mark.parametrize(("hits", "total"), [(0, 1), (0, 59), (1, 10), (5, 200), (100, 200), (199, 200), (30, 1000)])
def test_the_bounds_are_those_of_the_exact_binomial(hits, total):
    assert binomial_at_most(hits, total, statistics.upper_bound(hits, total)) == pytest.approx(0.05, abs=1e-9)
    if hits:
        assert binomial_at_most(hits - 1, total, statistics.lower_bound(hits, total)) == pytest.approx(0.95, abs=1e-9)


def test_the_bound_of_a_huge_sample_is_the_normal_one():
    expected = 0.5 + 1.6448536 * math.sqrt(0.25 / 10**7)
    assert statistics.upper_bound(5 * 10**6, 10**7) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("limit", "needed"), [(0.05, 59), (0.01, 299), (0.001, 2995)])
def test_samples_needed_with_no_failures(limit, needed):
    assert statistics.samples_needed(0, limit) == needed


def test_no_number_of_samples_decides_a_share_at_the_limit():
    assert statistics.samples_needed(0.05, 0.05) is None


def test_the_design_effect_is_the_length_of_bursts_and_about_one_without():
    rng = random.Random(1)
    assert statistics.design_effect([False] * 100) == 1
    assert statistics.design_effect([rng.random() < 0.3 for _ in range(5000)]) < 1.1
    assert statistics.design_effect(([True] * 10 + [False] * 990) * 5) == pytest.approx(10, rel=0.1)
    assert statistics.design_effect([True, False] * 20 + [False] * 1960) > 8
