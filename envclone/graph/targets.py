"""Targets into explicit lists of edges and replicas. Each function raises ValueError with the valid choices."""

import dataclasses

from envclone.faults.rule import Match, Strand
from envclone.graph.aws_operations import check_aws_operation
from envclone.graph.colours import fault_colour
from envclone.graph.containers import product_at
from envclone.graph.plan import AWS, WORKLOAD, Edge, FaultPlan, edge_name, service_of
from envclone.graph.speaking import readable_wires
from envclone.graph.strains import on_services
from envclone.graph.strands import strands_of, to_replicas
from envclone.graph.system import System
from envclone.graph.timing import check_course, timed
from envclone.graph.versions import envers_named, whole_name
from envclone.graph.wires import Wire, all_wires, holder_of, networks_of
from envclone.load.joining import numbered_port
from envclone.model.fault import EdgeFaultSpec, FaultSpec, first_value
from envclone.model.section import InvalidKeyError
from envclone.model.suggest import suggest
from envclone.model.target import End, Target

ANY = "any"


def plan_fault(spec: FaultSpec, system: System, rate: float | None = None) -> FaultPlan:
    """`rate` is that of a trial's items. A command, and a clone that is up, have none."""
    plan = _resolved(timed(FaultPlan(spec.kind, str(spec.target), spec.fault), spec, rate), spec, system)
    return dataclasses.replace(plan, colour=fault_colour(plan, spec.target, system))


def _resolved(plan: FaultPlan, spec: FaultSpec, system: System) -> FaultPlan:
    if not isinstance(spec, EdgeFaultSpec):
        return on_services(plan, spec.target, system, lambda: _instances(spec.target, spec.kind, system))
    if spec.target.callee is None:
        raise ValueError(f"{spec.kind} acts on an edge; write `CALLER -> {spec.target}` or `any -> {spec.target}`")
    wires = _wires_of(spec.target, system)
    if spec.fault.needs_names:
        wires = _found_by_name(wires, spec.kind, system)
    wires = readable_wires(spec, wires)
    check_course(plan, wires)
    if spec.match and spec.match.operation:
        check_aws_operation(spec.match.operation, wires, system)
    match = Match(**dict(spec.match)) if spec.match else None
    edges = frozenset((wire.caller, wire.callee) for wire in wires)
    strands = frozenset(strand for strand in _strands(spec.target, system) if strand.edge in edges)
    if spec.fault.needs_names and any(strand.callee for strand in strands):
        raise ValueError(f"a name belongs to a whole service, so {spec.kind} cannot act on calls to one replica")
    return dataclasses.replace(
        plan, edges=edges, strands=strands, probability=first_value(spec.probability), first=spec.first, match=match
    )


def _strands(target: Target, system: System) -> list[Strand]:
    if not _replica_in(target, system):
        return []
    return [
        strand
        for caller, callee, wires in _directions(target, system)
        for strand in strands_of(caller, callee, wires, system)
    ]


def _ends(target: Target, system: System) -> tuple[End, End]:
    return whole_name(target.subject, system), whole_name(target.callee or End(ANY), system)


def _replica_in(target: Target, system: System) -> End | None:
    return next((end for end in _ends(target, system) if end.replica is not None), None)


def _whole(end: End) -> End:
    return dataclasses.replace(end, replica=None)


def edges_of(target: Target, system: System) -> frozenset[Edge]:
    """As the hub counts them: an AWS call goes under the resource that it names, and `a -> aws` covers them all."""
    if end := _replica_in(target, system):
        raise ValueError(f"calls are counted between whole services; write {end.name!r} in place of '{end}'")
    resources = [wire.callee for wire in all_wires(system) if wire.caller == WORKLOAD and wire.protocol == "aws"]

    def callees(wire: Wire) -> list[str]:
        # In a count, `db.*` is the ports that go by a number, since a name may also be a resource's.
        ports = system.contracts[service_of(wire.owner)].ports if wire.is_open else ()
        return resources if wire.callee == AWS else [wire.callee, *(f"{wire.owner}.{key}" for key in ports)]

    return frozenset((wire.caller, callee) for wire in _wires_of(target, system) for callee in callees(wire))


def _found_by_name(wires: list[Wire], kind: str, system: System) -> list[Wire]:
    for wire in wires:
        if wire.caller == WORKLOAD or not system.in_container(service_of(wire.caller)):
            remedy = "; use `--runtime docker`" if system.runtime == "process" and wire.caller != WORKLOAD else ""
            problem = f"{wire.caller} is not a container and looks up no names, so {kind} cannot act on it{remedy}"
            raise InvalidKeyError("kind", problem)
        compose = system.contracts[service_of(wire.caller)].compose
        if compose and any(place.external for place in compose.networks.values()):
            problem = f"{wire.caller} is on an external network and has the clone's names in /etc/hosts"
            raise InvalidKeyError("kind", f"{problem}, so {kind} cannot act on it")
    if named := [wire for wire in wires if wire.protocol != "aws" or wire.callee == AWS]:
        return named
    raise ValueError(f"an AWS resource has no name of its own to look up; aim at `{wires[0].caller} -> aws`")


def _instances(target: Target, kind: str, system: System) -> tuple[tuple[str, int], ...]:
    end = whole_name(target.subject, system)
    if target.callee is not None:
        raise ValueError(f"{kind} acts on a service, not on an edge; write a target such as `{target.callee}`")
    names = [service_of(name) for name in _services(end, system, ())]
    if stack := next((name for name in names if system.contracts[name].stack), None):
        raise ValueError(f"{stack!r} is a stack, with no one process to {kind}; aim at an edge: `any -> {stack}`")
    running = {n: run.replicas for n in names if (run := system.contracts[n].run) and not run.job and run.replicas}
    if not running:
        raise ValueError(f"{end} is a job or has no `run`, so there is nothing to {kind}")
    if end.replica is None:
        return tuple((name, number) for name, replicas in running.items() for number in range(1, replicas + 1))
    for name, replicas in running.items():
        if not 1 <= end.replica <= replicas:
            raise ValueError(f"there is no {end}; the replicas of {name!r} are numbered 1 to {replicas}")
    return tuple((name, end.replica) for name in running)


def _services(end: End, system: System, more_choices: tuple[str, ...]) -> list[str]:
    """As edges spell them."""
    if end.label_value is None:
        if not (names := envers_named(end.name, system)):
            choices = suggest(end.name, (*map(edge_name, system.contracts), *more_choices))
            raise ValueError(f"{end.name!r} is not a service of this clone; {choices}")
        return names
    if names := [edge_name(name) for name, c in system.contracts.items() if c.labels.get(end.name) == end.label_value]:
        return names
    labels = (f"{key}={value}" for contract in system.contracts.values() for key, value in contract.labels.items())
    raise ValueError(f"no service of this clone has the label {end}; {suggest(str(end), labels)}")


def _directions(target: Target, system: System) -> list[tuple[End, End, list[Wire]]]:
    """Each caller and callee that the target stands for, with the wires between them."""
    subject, callee = _ends(target, system)
    pairs = [(subject, callee)]
    can_call = callee.label_value or callee.name == ANY or envers_named(callee.name, system)
    if target.both_ways and can_call and subject.name != WORKLOAD:
        pairs.append((callee, subject))
    wires = list(all_wires(system))

    def between(caller: End, callee: End) -> list[Wire]:
        found = _between(_whole(caller), _whole(callee), wires, system)
        if caller == End(ANY) and callee.replica is not None and envers_named(callee.name, system):
            found += _between(_whole(callee), _whole(callee), wires, system)  # The other replicas are callers too.
        return to_replicas(callee, found)

    return [(*pair, between(*pair)) for pair in pairs]


def _wires_of(target: Target, system: System) -> list[Wire]:
    subject, callee = _ends(target, system)
    for end in (subject, callee):
        if end.replica is not None and end.name in (ANY, AWS, WORKLOAD):
            raise ValueError(f"{end.name!r} has no replicas; write it in place of '{end}'")
    if subject.name != WORKLOAD:
        for end in (subject, callee):
            _refuse_guests(end, system)
    if chosen := [wire for _, _, wires in _directions(target, system) for wire in wires]:
        return chosen
    for link in system.links:
        ends = {subject.name, callee.name}
        if link.queue and ends & {link.callee, link.producer} and any(e.startswith(link.consumer) for e in ends):
            raise ValueError(_inside_emulator(link.callee, link.consumer))
        if (link.consumer, link.callee) == (subject.name, callee.name) and not system.protocol(link):
            raise ValueError(
                f"{link.callee} is a value, and no traffic crosses it; aim at `{subject} -> {link.producer}`"
            )
    if hindrance := _hindrance(service_of(subject.name), service_of(callee.name), system):
        raise ValueError(hindrance)
    choices = {f"{wire.caller} -> {wire.owner}" for wire in all_wires(system) if wire.caller != wire.owner}
    if (turned := f"{callee.name} -> {subject.name}") in choices:
        raise ValueError(
            f"no contract declares the edge {target}; did you mean {turned!r}? The caller comes first, also for a reply"
        )
    raise ValueError(f"no contract declares the edge {target}; {suggest(str(target), choices)}")


def _refuse_guests(end: End, system: System) -> None:
    """A fault on one would miss some of its traffic, and still fire."""
    names = _services(end, system, ()) if end.label_value else [end.name, end.name.rpartition(".")[0]]
    for name in (service_of(name) for name in names):
        if (holder := holder_of(name, system)) and edge_name(holder) not in names:
            raise ValueError(
                f"{name!r} uses the network of {holder!r}, so its traffic is that service's; "
                f"write {holder!r} in its place"
            )


def _hindrance(caller: str, callee: str, system: System) -> str | None:
    """Why two containers have no edge."""
    if not all(name in system.contracts and system.in_container(name) for name in (caller, callee)):
        return None
    if not networks_of(caller, system) & networks_of(callee, system):
        return f"{caller!r} and {callee!r} share no network of the clone, so nothing passes the hub between them"
    return None


def _inside_emulator(topic: str, subscriber: str) -> str:
    return (
        f"the hop from {topic} to the queue of {subscriber!r} is inside the AWS emulator and cannot be faulted; "
        "aim at the publisher's calls on the topic, or the reader's on the queue"
    )


def _to_product(product: str, wires: list[Wire], system: System) -> list[Wire]:
    """The declared wires to it, and the open ones narrowed to it."""
    owner, _, key = product.rpartition(".")
    declared = [wire for wire in wires if wire.callee == product]
    contract = system.contracts.get(service_of(owner))
    if contract and key not in contract.provides and key.isdecimal():
        key = product_at(contract, int(key)) or key
    protocol = contract and (contract.protocol_of(key) if key in contract.provides else "auto")
    callers = [wire.caller for wire in wires if wire.callee == f"{owner}.*"]
    # A port that only a service in its network declares is counted under that service.
    if contract and key.isdigit() and key not in contract.provides:
        for name, guest in system.contracts.items():
            if holder_of(name, system) == contract.service and key in guest.provides:
                return _to_product(f"{edge_name(name)}.{guest.main_name(key)}", wires, system)
    return declared + [Wire(caller, owner, f"{owner}.{key}", protocol) for caller in callers if protocol]


def _products_named(name: str, products: dict[str, str], wires: list[Wire], system: System) -> list[str]:
    """Of each version of its owner. `stock@v2.1` is a service before it is a port."""
    if name == AWS:
        return [AWS]
    if "@" in name and envers_named(name, system):
        return []
    service, _, key = name.rpartition(".")
    is_open = {wire.owner for wire in wires if wire.is_open} if numbered_port(name) else set()
    named = {f"{owner}.{key}": owner for owner in envers_named(service, system)}
    return [products.get(each, each) for each, owner in named.items() if each in products or owner in is_open]


def _between(caller: End, callee: End, wires: list[Wire], system: System) -> list[Wire]:
    if link := next((link for link in system.links if link.queue and link.callee == caller.name), None):
        raise ValueError(_inside_emulator(link.callee, link.consumer))
    if caller == End(ANY):
        callers = list(map(edge_name, system.contracts))
    else:
        callers = [WORKLOAD] if caller == End(WORKLOAD) else _services(caller, system, (ANY, WORKLOAD))
    wires = [wire for wire in wires if wire.caller in callers]
    products = {
        f"{edge_name(name)}.{key}": f"{edge_name(name)}.{contract.main_name(key)}"
        for name, contract in system.contracts.items()
        for key in contract.provides
    }
    if callee.label_value is None and (meant := _products_named(callee.name, products, wires, system)):
        return [wire for product in meant for wire in _to_product(product, wires, system)]
    if callee == End(ANY):
        return wires
    owners = _services(callee, system, (AWS, *products))
    wires = [wire for wire in wires if wire.owner in owners and (wire.caller != wire.owner or caller == callee)]
    # The workload can reach every resource, but `workload -> orders` means the service's ports.
    return [wire for wire in wires if wire.caller != WORKLOAD or wire.protocol != "aws"] or wires
