"""What becomes of a verdict when some traffic was hidden from a fault."""

from types import SimpleNamespace

from envclone.clones.fault_state import FaultState
from envclone.faults.error import Error
from envclone.graph.plan import FaultPlan
from envclone.model.expectation import parse_expectation
from envclone.trials.evidence import Evidence, conclude


def concluded(exit_code, **counts):
    workload = SimpleNamespace(command=["true"])
    experiment = SimpleNamespace(workload=workload, window="all", expect=[parse_expectation("exit == 0")])
    fault = FaultPlan("error", "a -> b", Error(), frozenset({("a", "b.*")}))
    plan = SimpleNamespace(experiment=experiment, edges={}, faults=[fault], constellation=None)
    return conclude(plan, Evidence(faults=[FaultState(fired=1, started=0, **counts)], values={"exit": exit_code}))


def test_a_connection_that_fell_out_of_http_undoes_held_but_not_refuted():
    conclusion = concluded(0, lapsed=1)
    assert conclusion.verdict == "inconclusive"
    assert conclusion.reason.startswith("the fault error on a -> b missed the requests on 1 connection")
    assert concluded(1, lapsed=1).verdict == "refuted"


def test_other_connections_that_it_could_not_read_give_a_warning():
    conclusion = concluded(0, unread=2)
    assert (conclusion.verdict, "could not act on 2 connections" in conclusion.warnings[0]) == ("held", True)
    assert concluded(0).warnings == ()
