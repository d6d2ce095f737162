"""How severe faults are, and which services they break."""

from collections.abc import Collection, Iterable, Sequence

from envclone.faults.kill import Kill
from envclone.graph.plan import AWS, WORKLOAD, FaultPlan, service_of
from envclone.graph.storage import stores_data
from envclone.graph.system import System
from envclone.graph.versions import whole_name
from envclone.model.colours import COLOURS, GREEN, RED, YELLOW, worst
from envclone.model.enver import plain_name
from envclone.model.target import Target

Replica = tuple[str, int]


def kind_colour(kind: type) -> str:
    """A third party's kind that names no known colour is taken for the worst."""
    colour = getattr(kind, "colour", YELLOW)
    return colour if colour in COLOURS else RED


def fault_colour(fault: FaultPlan, target: Target, system: System) -> str:
    ends = [whole_name(end, system) for end in (target.subject, target.callee) if end]
    if kind_colour(type(fault.fault)) == RED or any(end.label_value is not None for end in ends):
        return RED
    return _on_whole_service(fault, system) if _spares_none(fault, [fault], system) else GREEN


def joint_colour(faults: Sequence[FaultPlan], system: System, storing: Collection[str] = ()) -> str | None:
    """Faults on single replicas that leave a service none count as faults on that service.

    `storing` names services that are known to store data, though their contracts do not say so.
    """
    whole = (_on_whole_service(fault, system, storing) for fault in faults if _spares_none(fault, faults, system))
    return worst((*(fault.colour for fault in faults), *whole))


def added_colour(
    fault: FaultPlan, beside: Sequence[FaultPlan], system: System, storing: Collection[str] = ()
) -> str | None:
    """One that takes a service's last replica also answers for those that were green only because it had a spare."""
    among, services = [fault, *beside], _with_replicas_hit(fault)
    raised = [other for other in beside if other.colour == GREEN and services & _with_replicas_hit(other)]
    whole = (_on_whole_service(each, system, storing) for each in (fault, *raised) if _spares_none(each, among, system))
    return worst((fault.colour, *whole))


def faulted(faults: Iterable[FaultPlan]) -> list[str]:
    """The blast radius. An edge counts as the service that seems broken, so `any -> b` is as wide as `b`."""
    return sorted({plain_name(service) for fault in faults for service in _services(fault)})


def _services(fault: FaultPlan) -> set[str]:
    if not fault.instances and not fault.edges:  # The secret of a service that starts nothing is rotated.
        return {service_of(fault.target)}
    names = {name for name, _ in fault.instances}
    for caller, callee in fault.edges:
        # AWS is no service, so there it is the caller that is broken.
        name = callee.rpartition(".")[0] if callee != AWS else AWS if caller == WORKLOAD else caller
        names.add(service_of(name))
    return names


def _on_whole_service(fault: FaultPlan, system: System, storing: Collection[str] = ()) -> str:
    is_kill = isinstance(fault.fault, Kill)
    if is_kill and any(name in storing or stores_data(system.contracts[name]) for name, _ in fault.instances):
        return RED
    return kind_colour(type(fault.fault))


def _spares_none(fault: FaultPlan, among: Sequence[FaultPlan], system: System) -> bool:
    """Whether it acts in some place for which `among` leave no healthy replica to stand in."""
    hit = {replica for each in among for place in _places(each) for replica in place}

    def has_spare(name: str) -> bool:
        run = system.contracts[name].run
        return any((name, number) not in hit for number in range(1, run.replicas + 1 if run else 1))

    return any(not any(has_spare(name) for name, _ in place) for place in _places(fault))


def _with_replicas_hit(fault: FaultPlan) -> set[str]:
    return {name for place in _places(fault) for name, _ in place}


def _places(fault: FaultPlan) -> list[list[Replica]]:
    """Each replica that it acts on, or each edge with the replicas that it singles out at its ends."""
    places = [[instance] for instance in fault.instances]
    for strand in fault.strands:
        ends = ((strand.edge[0], strand.caller), (strand.edge[1].rpartition(".")[0], strand.callee))
        places.append([(service_of(name), number) for name, number in ends if number])
    return places or [[]]
