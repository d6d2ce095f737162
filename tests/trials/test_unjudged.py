"""What becomes of a verdict when some traffic was hidden from a fault."""

from types import SimpleNamespace

import pytest

from envclone.clones.fault_state import FaultState
from envclone.faults.error import Error
from envclone.graph.plan import FaultPlan
from envclone.model.expectation import parse_expectation
from envclone.trials.evidence import Evidence, conclude


def concluded(exit_code, **counts):
    workload = SimpleNamespace(command=["true"])
    experiment = SimpleNamespace(workload=workload, window="all", expect=[parse_expectation("exit == 0")])
    fault = FaultPlan("error", "a -> b", Error(), frozenset({("a", "b.*")}))
    plan = SimpleNamespace(experiment=experiment, edges={}, faults=[fault], constellation=None, wanted=())
    return conclude(plan, Evidence(faults=[FaultState(fired=1, started=0, **counts)], values={"exit": exit_code}))


def test_a_connection_that_may_hide_requests_undoes_held_but_not_refuted():
    conclusion = concluded(0, lapsed=1)
    assert conclusion.verdict == "inconclusive"
    assert conclusion.reason.startswith("the fault error on a -> b missed the requests on 1 connection")
    assert concluded(1, lapsed=1).verdict == "refuted"


def test_other_connections_that_it_could_not_read_give_a_warning():
    conclusion = concluded(0, unread=2)
    assert (conclusion.verdict, "could not act on 2 connections" in conclusion.warnings[0]) == ("held", True)
    assert concluded(0).warnings == ()


AT_LEAST_TWO = {
    **dict.fromkeys(["< 3", "<= 2", "== 2", "!= 3", "> 2", ">= 3", "== 3", "!= 2"], "inconclusive"),
    **dict.fromkeys(["< 2", "<= 1", "== 1"], "refuted"),
    **dict.fromkeys([">= 2", "> 1", "!= 1"], "held"),
}


@pytest.mark.parametrize(("condition", "verdict"), AT_LEAST_TWO.items())
def test_a_count_that_misses_requests_is_only_a_lower_bound(condition, verdict):
    edge, expectation = ("a", "b.api"), parse_expectation(f"calls(a -> b) {condition}")
    experiment = SimpleNamespace(workload=SimpleNamespace(command=["true"]), window="all", expect=[expectation])
    plan = SimpleNamespace(
        experiment=experiment, edges={"calls(a -> b)": {edge}}, faults=[], constellation=None, wanted=()
    )

    def verdict_with(hidden):
        return conclude(plan, Evidence(calls_at_end={edge: 2}, hidden_at_start={edge: 1}, hidden_at_end=hidden)).verdict

    assert verdict_with({edge: 2}) == verdict
    assert verdict_with({edge: 1, ("a", "c.api"): 5}) == ("held" if expectation.met_by(2) else "refuted")
