"""Who was in a trial's clone, who called whom, and where the faults were aimed."""

from collections.abc import Iterator, Mapping, Sequence

from envclone.graph.observed import undeclared
from envclone.graph.plan import AWS, WORKLOAD, Edge, FaultPlan, edge_name
from envclone.graph.system import System
from envclone.ledger.details import MOST_EDGES, MOST_NODES, Node, Traffic
from envclone.model.contract import Contract

Calls = Mapping[Edge, int]


def traffic_of(system: System, faults: Sequence[FaultPlan], start: Calls, end: Calls, last: Calls) -> list[Traffic]:
    """The counts are the hub's at the start of the faults, at their end, and at the trial's end."""
    resources = _resources(system)
    edges = dict.fromkeys(edge for edge, count in last.items() if count) | dict.fromkeys(_declared(system))
    named = {(caller, callee.rpartition(".")[0]) for caller, callee in edges if not callee.endswith(".*")}
    edges = {edge: None for edge in edges if not edge[1].endswith(".*") or (edge[0], edge[1][:-2]) not in named}
    # `any -> db` is aimed at every neighbour of db. Those that never call it are shown only if nothing else would be.
    for fault in faults:
        if not any(_is_aimed_at(fault, edge, resources) for edge in edges):
            edges |= dict.fromkeys(sorted(fault.edges))
    strays = {(edge_name(s.consumer), f"{edge_name(s.producer)}.{s.product}") for s in undeclared(last, system)}
    rows = []
    for edge in edges:
        caller, callee = edge
        owner, _, product = (callee, "", "") if callee in resources or "." not in callee else callee.rpartition(".")
        before, by_end = start.get(edge, 0), max(start.get(edge, 0), end.get(edge, 0))
        counts = before, by_end - before, max(0, last.get(edge, 0) - by_end)
        aimed = tuple(index for index, fault in enumerate(faults) if _is_aimed_at(fault, edge, resources))
        is_subscription = caller in resources
        rows.append(Traffic(caller, owner, product.strip("*"), *counts, edge not in strays, aimed, is_subscription))
    rows.sort(key=lambda row: (not row.faults, -row.during, -row.before - row.after, row.caller, row.callee))
    return rows[:MOST_EDGES]


def nodes_of(system: System, traffic: Sequence[Traffic]) -> list[Node]:
    """Each resource is a node of its own, so a service that only owns resources is none."""
    known = {name: Node(name, name) for name in (WORKLOAD, AWS)}
    known |= {name: Node(name, kind) for name, kind in _resources(system).items()}
    known |= {edge_name(name): _service(name, contract) for name, contract in system.contracts.items()}
    names = [name for row in traffic for name in (row.caller, row.callee)]
    names += [edge_name(name) for name, contract in system.contracts.items() if contract.run or contract.stack]
    return [known.get(name, Node(name)) for name in dict.fromkeys(names)][:MOST_NODES]


def _service(name: str, contract: Contract) -> Node:
    roles = {"external": contract.external, "job": contract.is_job, "stack": contract.stack, "service": contract.run}
    role = next((role for role, applies in roles.items() if applies), "not run")
    return Node(edge_name(name), role, contract.run.replicas if contract.run else 1)


def _resources(system: System) -> dict[str, str]:
    return {
        f"{edge_name(name)}.{key}": product.aws
        for name, contract in system.contracts.items()
        for key, product in contract.provides.items()
        if product.aws
    }


def _declared(system: System) -> Iterator[Edge]:
    """`db.*` stands for a link that names no port, and a subscription leads from the topic to the queue."""
    for link in system.links:
        consumer, producer = edge_name(link.consumer), edge_name(link.producer)
        if link.queue:
            yield f"{producer}.{link.product}", f"{consumer}.{link.queue}"
        elif system.aws_kind(link) or system.protocol(link):
            yield consumer, f"{producer}.{system.contracts[link.producer].main_name(link.product or '')}"
        elif consumer != producer:
            yield consumer, f"{producer}.*"


def _is_aimed_at(fault: FaultPlan, edge: Edge, resources: Mapping[str, str]) -> bool:
    caller, callee = edge
    wider = AWS if callee in resources else f"{callee.rpartition('.')[0]}.*"
    return edge in fault.edges or (caller, wider) in fault.edges
