"""Targets into explicit lists of edges and replicas. Each function raises ValueError with the valid choices."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from envclone.faults.rule import Match
from envclone.graph.plan import AWS, WORKLOAD, Edge, FaultPlan
from envclone.graph.system import System
from envclone.model.fault import EdgeFaultSpec, FaultSpec
from envclone.model.section import InvalidKeyError
from envclone.model.suggest import suggest
from envclone.model.target import End, Target

ANY = "any"


@dataclass(frozen=True)
class _Wire:
    """An edge that crosses the hub."""

    caller: str
    owner: str
    callee: str
    protocol: str


def plan_fault(spec: FaultSpec, system: System) -> FaultPlan:
    plan = FaultPlan(spec.kind, str(spec.target), spec.fault, after=spec.after, duration=spec.duration)
    if not isinstance(spec, EdgeFaultSpec):
        return dataclasses.replace(plan, instances=_instances(spec.target, spec.kind, system))
    if spec.target.callee is None:
        raise ValueError(f"{spec.kind} acts on an edge; write `CALLER -> {spec.target}` or `any -> {spec.target}`")
    wires = _wires_of(spec.target, system)
    if spec.match and spec.match.operation:
        wires = _speaking(wires, ("aws",), "match", "match.operation is for AWS calls")
    elif spec.match or spec.fault.needs_http:
        key = "match" if spec.match else "kind"
        wires = _speaking(wires, ("http", "aws"), key, f"{key if spec.match else spec.kind} needs an http or AWS edge")
    match = Match(spec.match.method, spec.match.path, spec.match.operation) if spec.match else None
    edges = frozenset((wire.caller, wire.callee) for wire in wires)
    return dataclasses.replace(plan, edges=edges, probability=spec.probability, first=spec.first, match=match)


def edges_of(target: Target, system: System) -> frozenset[Edge]:
    """As the hub counts them: an AWS call goes under the resource that it names, and `a -> aws` covers them all."""
    resources = [wire.callee for wire in _all_wires(system) if wire.caller == WORKLOAD and wire.protocol == "aws"]
    return frozenset(
        (wire.caller, callee)
        for wire in _wires_of(target, system)
        for callee in (resources if wire.callee == AWS else [wire.callee])
    )


def _speaking(wires: list[_Wire], protocols: tuple[str, ...], key: str, need: str) -> list[_Wire]:
    """All or nothing: a fault that covered only part of its target would flatter the system."""
    if other := next((wire for wire in wires if wire.protocol not in protocols), None):
        raise InvalidKeyError(key, f"{need}, and {other.caller} -> {other.callee} is {other.protocol}")
    return wires


def _instances(target: Target, kind: str, system: System) -> tuple[tuple[str, int], ...]:
    end = target.subject
    if target.callee is not None:
        raise ValueError(f"{kind} acts on a service, not on an edge; write a target such as `{target.callee}`")
    names = _services(end, system, ())
    running = {name: run.replicas for name in names if (run := system.contracts[name].run) and not run.job}
    if not running:
        raise ValueError(f"{end} is a job or has no `run`, so there is nothing to {kind}")
    if end.replica is None:
        return tuple((name, number) for name, replicas in running.items() for number in range(1, replicas + 1))
    if not 1 <= end.replica <= running[end.name]:
        raise ValueError(f"there is no {end}; the replicas of {end.name!r} are numbered 1 to {running[end.name]}")
    return ((end.name, end.replica),)


def _services(end: End, system: System, more_choices: tuple[str, ...]) -> list[str]:
    if end.label_value is None:
        if end.name not in system.contracts:
            choices = suggest(end.name, (*system.contracts, *more_choices))
            raise ValueError(f"{end.name!r} is not a service of this clone; {choices}")
        return [end.name]
    if names := [name for name, c in system.contracts.items() if c.labels.get(end.name) == end.label_value]:
        return names
    labels = (f"{key}={value}" for contract in system.contracts.values() for key, value in contract.labels.items())
    raise ValueError(f"no service of this clone has the label {end}; {suggest(str(end), labels)}")


def _all_wires(system: System) -> Iterator[_Wire]:
    has_cloud = any(product.aws for contract in system.contracts.values() for product in contract.provides.values())
    if has_cloud:
        yield _Wire(WORKLOAD, AWS, AWS, "aws")
    for name, contract in system.contracts.items():
        resources = [f"{name}.{key}" for key, product in contract.provides.items() if product.aws]
        yield from (_Wire(WORKLOAD, name, f"{name}.{key}", protocol) for key, protocol in contract.ports.items())
        yield from (_Wire(WORKLOAD, name, resource, "aws") for resource in resources)
        if contract.run is None:
            continue
        if has_cloud:
            yield _Wire(name, AWS, AWS, "aws")
        yield from (_Wire(name, name, resource, "aws") for resource in resources)
        for link in system.links_from[name]:
            protocol = "aws" if system.aws_kind(link) else system.protocol(link)
            if protocol and not link.queue:
                yield _Wire(name, link.producer, link.callee, protocol)


def _wires_of(target: Target, system: System) -> list[_Wire]:
    subject, callee = target.subject, target.callee or End(ANY)
    if replica := next((end for end in (subject, callee) if end.replica is not None), None):
        raise ValueError(f"an edge joins whole services; write {replica.name!r} in place of '{replica}'")
    wires = list(_all_wires(system))
    chosen = _between(subject, callee, wires, system)
    if (
        target.both_ways
        and (callee.label_value or callee.name in (ANY, *system.contracts))
        and subject.name != WORKLOAD
    ):
        chosen += _between(callee, subject, wires, system)
    if chosen:
        return chosen
    for link in system.links:
        ends = {subject.name, callee.name}
        if link.queue and ends & {link.callee, link.producer} and any(e.startswith(link.consumer) for e in ends):
            raise ValueError(_inside_emulator(link.callee, link.consumer))
        if (link.consumer, link.callee) == (subject.name, callee.name) and not system.protocol(link):
            raise ValueError(
                f"{link.callee} is a value, and no traffic crosses it; aim at `{subject} -> {link.producer}`"
            )
    choices = (f"{wire.caller} -> {wire.owner}" for wire in wires if wire.caller != wire.owner)
    raise ValueError(f"no contract declares the edge {target}; {suggest(str(target), choices)}")


def _inside_emulator(topic: str, subscriber: str) -> str:
    return (
        f"the hop from {topic} to the queue of {subscriber!r} is inside the AWS emulator and cannot be faulted; "
        "aim at the publisher's calls on the topic, or the reader's on the queue"
    )


def _between(caller: End, callee: End, wires: list[_Wire], system: System) -> list[_Wire]:
    if link := next((link for link in system.links if link.queue and link.callee == caller.name), None):
        raise ValueError(_inside_emulator(link.callee, link.consumer))
    if caller == End(ANY):
        callers = list(system.contracts)
    else:
        callers = [WORKLOAD] if caller == End(WORKLOAD) else _services(caller, system, (ANY, WORKLOAD))
    wires = [wire for wire in wires if wire.caller in callers]
    products = [f"{name}.{key}" for name, contract in system.contracts.items() for key in contract.provides]
    if callee.label_value is None and callee.name in (AWS, *products):
        return [wire for wire in wires if wire.callee == callee.name]
    if callee == End(ANY):
        return wires
    owners = _services(callee, system, (AWS, *products))
    wires = [wire for wire in wires if wire.owner in owners and (wire.caller != wire.owner or caller == callee)]
    # The workload can reach every resource, but `workload -> orders` means the service's ports.
    return [wire for wire in wires if wire.caller != WORKLOAD or wire.protocol != "aws"] or wires
