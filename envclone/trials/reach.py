"""Whether anything came to the services that a fault broke. If nothing did, the trial says little of that fault."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from envclone.clones.fault_state import FaultState
from envclone.faults.service import LimitMemory, RenewSecret, RunCommand, ServiceFault, Stop, strain_of
from envclone.graph.plan import FaultPlan, edge_name
from envclone.hub.route import service_of
from envclone.trials.planning import TrialPlan

Key = TypeVar("Key")


class Unreached(NamedTuple):
    words: str
    is_decisive: bool
    """Nothing else in the trial could have felt the fault, so the trial cannot hold."""


def unreached(plan: TrialPlan, fault: FaultPlan, state: FaultState) -> Iterator[Unreached]:
    if not (names := list(dict.fromkeys(name for name, _ in fault.instances))):
        return
    idle = [name for name in names if _is_idle(plan, name, state)]
    passed_over = [name for name in names if name not in idle and _is_passed_over(plan, name, fault, state)]
    # These two can act on more than their target.
    is_confined = not isinstance(strain_of(fault.fault), RunCommand | RenewSecret)
    is_decisive = is_confined and len(idle) + len(passed_over) == len(names) and not plan.is_of_search
    is_decisive = is_decisive and not any(_may_be_felt_otherwise(plan, name, state) for name in idle)
    untested = f"while the fault {fault.kind} was in force, so it was not put to the test"
    for name in idle:
        remedy = (
            "send a workload that needs it, add a probe of the work that it does unasked, "
            f"or expect `calls(any -> {edge_name(name)}) == 0` if that is the belief"
        )
        yield Unreached(f"nothing called {name} {untested}" + f"; {remedy}" * is_decisive, is_decisive)
    for name in passed_over:
        replicas = ", ".join(f"{name}/{number}" for service, number in fault.instances if service == name)
        remedy = "its callers kept their connections to other replicas, so aim at one of those, or send more at once"
        yield Unreached(f"nothing reached {replicas} {untested}; {remedy}", is_decisive)


def _is_idle(plan: TrialPlan, name: str, state: FaultState) -> bool:
    protocols = set(plan.constellation.contracts[name].ports.values())
    if not protocols or _reads_messages(plan, name):
        return False

    def is_its(callee: str) -> bool:
        return service_of(callee) == edge_name(name)

    calls = _growth(state.calls_at_start, state.calls_at_end, lambda edge: is_its(edge[1]))
    uses = _growth(state.uses_at_start, state.uses_at_end, lambda place: is_its(place[0]))
    # In other protocols, a connection that was opened earlier may be waiting for it to speak.
    return not (calls or uses) if protocols <= {"http", "grpc"} else not _was_ever_called(name, state)


def _is_passed_over(plan: TrialPlan, name: str, fault: FaultPlan, state: FaultState) -> bool:
    """Whether all of its traffic went to healthy replicas, though the broken ones kept their turns."""
    is_stopped = isinstance(fault.fault, ServiceFault) and any(isinstance(each, Stop) for each in fault.fault.begin())
    if is_stopped or isinstance(strain_of(fault.fault), LimitMemory) or _reads_messages(plan, name):
        return False

    def uses(*, of_broken: bool) -> int:
        def is_meant(place: tuple[str, int]) -> bool:
            callee, replica = place
            is_its = service_of(callee) == edge_name(name) and replica > 0
            return is_its and ((name, replica) in fault.instances) == of_broken

        return _growth(state.uses_at_start, state.uses_at_end, is_meant)

    return bool(uses(of_broken=False)) and not uses(of_broken=True)


def _may_be_felt_otherwise(plan: TrialPlan, name: str, state: FaultState) -> bool:
    """A probe may find what it lost, it may work unasked, or the belief may be that nothing needs it."""
    experiment, spelled = plan.experiment, edge_name(name)
    forbidding = (each for each in experiment.expect if each.name == "calls" and each.met_by(0) and not each.met_by(1))
    forbidden = (edge for each in forbidding for edge in plan.edges.get(each.measure, ()))
    works_unasked = not _was_ever_called(name, state) and any(caller == spelled for caller, _ in state.calls_at_end)
    is_looked_at = experiment.workload.service == name or name in map(service_of, plan.polled.values())
    is_believed_idle = any(service_of(callee) == spelled for _, callee in forbidden)
    return bool(experiment.probes) or works_unasked or is_looked_at or is_believed_idle


def _was_ever_called(name: str, state: FaultState) -> bool:
    return any(service_of(callee) == edge_name(name) for _, callee in state.calls_at_end)


def _reads_messages(plan: TrialPlan, name: str) -> bool:
    return any(map(plan.constellation.reads_messages, plan.constellation.links_from[name]))


def _growth(before: Mapping[Key, int], after: Mapping[Key, int], is_meant: Callable[[Key], bool]) -> int:
    return sum(count for key, count in after.items() if is_meant(key)) - sum(
        count for key, count in before.items() if is_meant(key)
    )
