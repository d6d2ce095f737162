"""A project's configuration and edges, for a terminal and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from envclone.graph.drawing import edge_products
from envclone.graph.planning import wired_environment
from envclone.graph.proof import WORST_FIRST, EdgeCheck
from envclone.graph.system import System
from envclone.model.contract import Contract
from envclone.report.tables import coloured, counted, table


def config_json(system: System) -> dict[str, Any]:
    """References stay as they were written, so that no secret is shown."""
    definition = system.definition
    services = {name: _service_json(contract, system) for name, contract in system.contracts.items()}
    return {"name": definition.name, "runtime": definition.settings.runtime, "services": services}


def _service_json(contract: Contract, system: System) -> dict[str, Any]:
    run = contract.run
    command = run and run.command
    return {
        "image": run and run.image,
        "built": bool(run and run.build),
        "command": ["/bin/sh", "-c", command] if isinstance(command, str) else list(command) if command else None,
        "entrypoint": None,
        "environment": wired_environment(contract, system),
        "ports": sorted({f"{product.port}/tcp" for product in contract.provides.values() if product.port}),
        "depends_on": sorted(system.graph.successors(contract.service)),
        "owner": contract.owner,
        "file": contract.origin.file,
    }


def graph_json(system: System) -> dict[str, Any]:
    edges = [
        {"consumer": consumer, "producer": producer, "products": products}
        for (consumer, producer), products in edge_products(system).items()
    ]
    return {"envers": list(system.contracts), "edges": edges, "cycles": system.cycles()}


def edges_json(edges: Sequence[EdgeCheck]) -> list[dict[str, Any]]:
    return [asdict(edge) for edge in edges]


def edge_lines(edges: Sequence[EdgeCheck]) -> Iterator[str]:
    undecided = ("unknown", "unchecked")
    yield from table([(coloured(e.verdict), str(e), e.reasons[-1] if e.verdict in undecided else "") for e in edges])
    counts = Counter(edge.verdict for edge in edges)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in reversed(WORST_FIRST) if counts[verdict])
    yield counted(len(edges), "edge") + (f": {tally}" if tally else "")
