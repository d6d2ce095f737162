"""Edges that end in one replica: `orders -> stock/1`, `orders/1 -> stock`. Raises ValueError with the valid choices."""

from collections.abc import Iterator

from envclone.faults.rule import Strand
from envclone.graph.plan import service_of
from envclone.graph.system import System
from envclone.graph.wires import Wire
from envclone.model.target import End


def strands_of(caller: End, callee: End, wires: list[Wire], system: System) -> Iterator[Strand]:
    """`wires` lead from that caller to that callee."""
    for wire in wires:
        if callee.replica is not None:
            _replicas_of(wire.owner, callee, system)
        yield Strand((wire.caller, wire.callee), _calling_replica(wire.caller, caller, system), callee.replica)


def to_replicas(callee: End, wires: list[Wire]) -> list[Wire]:
    """Without those to the service's AWS resources, which no replica serves."""
    if callee.replica is None:
        return wires
    served = [wire for wire in wires if wire.protocol != "aws"]
    if wires and not served:
        raise ValueError(f"AWS calls reach no replica; write {callee.name!r} in place of '{callee}'")
    return served


def _calling_replica(service: str, end: End, system: System) -> int | None:
    if end.replica is None or _replicas_of(service, end, system) == 1:
        return None
    if not system.in_container(service_of(service)):
        remedy = ", or use `--runtime docker`" if system.runtime == "process" else ""
        raise ValueError(
            f"the replicas of {service!r} are processes, whose calls the hub cannot tell apart; "
            f"write {end.name!r} in place of '{end}'{remedy}"
        )
    return end.replica


def _replicas_of(service: str, end: End, system: System) -> int:
    run = system.contracts[service_of(service)].run
    if run is None or not run.replicas:
        raise ValueError(f"{service!r} has no replicas; write {end.name!r} in place of '{end}'")
    if not 1 <= (end.replica or 0) <= run.replicas:
        raise ValueError(f"there is no {end}; the replicas of {service!r} are numbered 1 to {run.replicas}")
    return run.replicas
