"""The contest on simulated trials, where the truth is known."""

from collections import Counter
from itertools import chain, cycle, repeat
from random import Random

import pytest

from envclone.trials.comparing.contest import FEWEST_ROUNDS, MOST_FINALISTS, ROUNDS, Contest
from envclone.trials.comparing.entrants import Entrant, Outcome
from envclone.trials.comparing.fitness import Fitness
from envclone.trials.comparing.significance import ALPHA, holm, sign_test
from envclone.trials.comparing.wording import conclusion

P95 = Fitness("min", "p95")


def system(p95=1.0, holds=1.0, noise=0.1, otherwise="refuted"):
    def trial(chance, load):
        verdict = "held" if chance.random() < holds else otherwise
        return Outcome(verdict, measures={"p95": p95 * load * chance.lognormvariate(0, noise)})

    return trial


def contest_of(systems, seed=0, fitness=P95, drift=1.0, rounds=ROUNDS):
    """Each seed is harder or easier for all. With `drift`, the machine gets slower with every trial."""
    chance, played, slowness = Random(seed), [], [1.0]

    def play(round_):
        played.append(round_)
        for place in round_.places:
            slowness[0] *= drift
            yield place, systems[place](chance, slowness[0] * Random(round_.seed).uniform(1, 1.5))

    contest = Contest(range(len(systems)), fitness, seed, rounds)
    contest.run(play)
    return contest, played


def winners(systems, runs, **options):
    contests = (contest_of(systems, seed, **options)[0] for seed in range(runs))
    return Counter(contest.winner and contest.winner.place for contest in contests)


def test_the_sign_test_matches_the_binomial_table():
    assert [sign_test(*score) for score in ((10, 0), (9, 1), (8, 2))] == [2 / 1024, 22 / 1024, 112 / 1024]
    assert [sign_test(*score) for score in ((0, 0), (5, 5), (0, 10), (1, 0))] == [1, 1, 1, 1]


def test_holm_steps_down_and_never_back():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]


def test_the_fewest_rounds_can_separate_the_most_finalists():
    assert max(holm([sign_test(FEWEST_ROUNDS, 0)] * MOST_FINALISTS)) <= ALPHA


EQUALS = {
    "two alike": ([system()] * 2, {}, 0.04),
    "twenty alike": ([system()] * 21, {}, 0.005),
    "twenty alike and noisy": ([system(noise=1)] * 21, {}, 0.02),
    "two fixes alike": ([system(holds=0), system(), system()], {}, 0.04),
    "two fast among slow ones": ([system(3)] * 10 + [system()] * 2, {}, 0.04),
    "a machine that slows down": ([system(noise=0.001)] * 2, {"drift": 1.05}, 0.04),
    "all equally flaky": ([system(holds=0.5)] * 21, {}, 0.005),
    "two that are seldom refuted": ([system(holds=0.9)] * 2, {}, 0.02),
    "flaky, with no fitness": ([system(holds=0.7)] * 5, {"fitness": None}, 0.005),
}


@pytest.mark.parametrize(("systems", "options", "most"), EQUALS.values(), ids=EQUALS)
def test_equals_seldom_have_a_winner(systems, options, most):
    undecided = winners(systems, 400, **options)[None]
    print(f"a winner in {400 - undecided} of 400")
    assert undecided >= 400 * (1 - most)


BEST_IS_LAST = {
    "the only fix": ([system(holds=0)] * 3 + [system()], {"fitness": None}, 1),
    "the faster fix": ([system(holds=0), system(holds=0), system(3), system()], {}, 1),
    "a verdict outranks speed": ([system(0.1, holds=0), system(0.1, holds=0, otherwise="invalid"), system()], {}, 1),
    "three deviations ahead": ([system()] * 20 + [system(0.74)], {}, 0.9),
    "two deviations": ([system()] * 20 + [system(0.82)], {}, 0.2),
    "two deviations, with more rounds": ([system()] * 20 + [system(0.82)], {"rounds": 30}, 0.9),
    "the bug is quick, and shows only at times": ([system(0.3, holds=0.5), system()], {"rounds": 30}, 0.95),
    "the highest": ([system(), system(), system(2)], {"fitness": Fitness("max", "p95")}, 1),
}


@pytest.mark.parametrize(("systems", "options", "power"), BEST_IS_LAST.values(), ids=BEST_IS_LAST)
def test_a_real_lead_is_found(systems, options, power):
    found = winners(systems, 100, **options)
    print(f"the best wins in {found[len(systems) - 1]} of 100")
    assert found[len(systems) - 1] >= 100 * power
    assert found.keys() <= {None, len(systems) - 1}


def test_a_thousand_candidates_cost_little_more_than_a_trial_each():
    contest, played = contest_of([system()] * 1000 + [system(0.5)])
    assert contest.winner.place == 1000
    assert sum(len(round_.places) for round_ in played) < 1250


def test_finalists_meet_fresh_seeds_a_fixed_number_of_times_in_changing_order():
    contest, played = contest_of([system(holds=0), system(30), system()])
    confirming = [round_ for round_ in played if round_.is_confirming]
    assert len(confirming) == ROUNDS
    assert len({round_.seed for round_ in played}) == len(played)
    assert {round_.places for round_ in confirming} == {(1, 2), (2, 1)}
    assert [each.place for each in contest.ranking()] == [2, 1, 0]


def test_unchanged_is_a_finalist_whenever_it_holds():
    contest, _ = contest_of([system(9)] + [system()] * 30)
    assert 0 in [each.place for each in contest.finalists]


@pytest.mark.parametrize("verdict", ["refuted", "inconclusive", "invalid"])
def test_the_best_of_those_that_do_not_hold_is_no_winner(verdict):
    contest, _ = contest_of([system(9, holds=0, otherwise=verdict), system(holds=0, otherwise=verdict)])
    assert (contest.winner, contest.ranking()[0].place) == (None, 1)


def test_one_refutation_stands_against_any_number_of_trials_that_held():
    entrant = Entrant(1, [Outcome("refuted", "once"), Outcome("held")], [Outcome("held")] * 10)
    assert entrant.deciding.reason == "once"


def steady(**measures):
    return lambda *_: Outcome("held", measures=measures)


def decided(systems, fitness=P95):
    contest, _ = contest_of(systems, fitness=fitness)
    return contest.winner and contest.winner.place, conclusion(contest, "abc", fitness)


def test_to_fail_quickly_is_no_way_to_win():
    unguarded, sound, failing = Fitness("min", "p95", may_reward_failure=True), steady(p95=9, errors=0), 0.04
    winner, reason = decided([sound, steady(p95=1, errors=failing)], unguarded)
    assert (winner, reason.partition(", and")[0]) == (None, "b led, but more of its requests failed than those of a")
    assert decided([steady(p95=9, errors=failing), steady(p95=1, errors=failing)], unguarded)[0] == 1
    winner, reason = decided([sound, steady(p95=1, errors=failing)])
    assert (winner, reason.rpartition("; ")[2]) == (1, "4% of its requests failed")


def test_a_leader_cannot_skip_the_rounds_in_which_it_has_no_value():
    values = cycle([1, 1, None])
    assert decided([steady(p95=9), lambda *_: Outcome("held", measures={"p95": next(values)})])[0] is None


def test_a_starved_first_trial_does_not_cut_a_candidate():
    outcomes = chain([Outcome("invalid", is_starved=True)], repeat(Outcome("held", measures={"p95": 0.1})))
    assert contest_of([system()] * 20 + [lambda *_: next(outcomes)])[0].winner.place == 20


HOPELESS = {
    "p95 was always 1s for a and b": steady(p95=1),
    "p95 was not measured as a number for b": steady(p95=None),
    "could not keep up the load on b": lambda *_: Outcome("invalid", is_starved=True),
}


@pytest.mark.parametrize("reason", HOPELESS)
def test_a_rival_that_is_level_unmeasured_or_starved_is_not_a_beaten_one(reason):
    winner, given = decided([steady(p95=1), HOPELESS[reason]])
    assert (winner, reason in given) == (None, True)
