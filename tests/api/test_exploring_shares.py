"""How the experiments of an audit share its budget, with imagined trials that take a second each."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from envclone.api.exploring import running
from envclone.api.exploring.running import Clock, Runner
from envclone.trials.exploring.result import Exploration, add_search
from envclone.trials.exploring.search import Search
from tests.trials.exploring.test_search import DOSES, PAY, STOCK, TWICE, double_charge, needs, outcome


def audited(monkeypatch, commit, budget):
    """The result of the first experiment, whose share is two seconds, and the seconds that it took."""
    trials = []

    def submit(system, plan, seed, observe):
        trials.append(future := Future())
        future.set_result(system(plan.faults))
        return future

    monkeypatch.setattr(running, "time", SimpleNamespace(monotonic=lambda: len(trials)))
    monkeypatch.setattr(running, "with_faults", lambda _, faults: SimpleNamespace(faults=faults, constellation=None))
    monkeypatch.setattr(running, "outcome_of", lambda result, evidence, system: result)
    pool, permit = SimpleNamespace(size=1, submit=submit), SimpleNamespace(announce=lambda faults: None)
    runner = Runner(pool, (commit, None), (lambda faults: outcome(), None), permit)
    search = Search((PAY, STOCK), outcome(), DOSES, {TWICE}, lambda faults: None, has_parent=True)
    assert not runner.search(search, Clock(budget, 2 / budget, 0, lambda: False), lambda subject, text, done: None)
    result = Exploration(seed=0)
    add_search(result, "it.yaml", search)
    return result, len(trials)


SHARES = {
    "a broken probe is settled, and no more is tried": (double_charge, 64, 1, 9),
    "but not past the whole budget": (double_charge, 4, 3, 4),
    "failed requests get no more time": (needs(1), 64, 3, 2),
    "nor does a sound system": (lambda faults: outcome(), 64, 3, 2),
}


@pytest.mark.parametrize(("commit", "budget", "code", "seconds"), SHARES.values(), ids=SHARES.keys())
def test_the_end_of_a_share(monkeypatch, commit, budget, code, seconds):
    result, took = audited(monkeypatch, commit, budget)
    assert (result.exit_code, took) == (code, seconds)
