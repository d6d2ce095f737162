"""A project's configuration and graph, for a terminal and as JSON."""

from typing import Any

from envclone.graph.drawing import edge_products
from envclone.graph.planning import wired_environment
from envclone.graph.system import System
from envclone.load.compose.summary import summary
from envclone.model.container import Container
from envclone.model.contract import Contract


def config_json(system: System) -> dict[str, Any]:
    """A contract's references stay as they were written. Compose's variables are filled in, as Compose shows them."""
    definition = system.definition
    services = {name: _service_json(contract, system) for name, contract in system.contracts.items()}
    return {"name": definition.name, "runtime": system.runtime, "services": services}


def _service_json(contract: Contract, system: System) -> dict[str, Any]:
    run = contract.run
    written = run and run.command
    command = ["/bin/sh", "-c", written] if isinstance(written, str) else list(written or ())
    base = summary(contract.compose or Container(contract.origin.at()))
    ports = (product.port for key, product in contract.provides.items() if contract.promises(key))
    uses = {link.producer for link in system.links_from[contract.service] if not link.from_compose}
    own_image = {"image": run.image, "built": bool(run.build)} if run and (run.image or run.build) else {}
    return (
        base
        | own_image
        | {
            "command": command or base["command"],
            "environment": base["environment"] | wired_environment(contract, system),
            "ports": sorted({*base["ports"], *(f"{port}/tcp" for port in ports if port)}),
            "depends_on": sorted({*base["depends_on"], *uses} - {contract.service}),
            "owner": contract.owner,
            "file": contract.origin.file,
        }
    )


def graph_json(system: System) -> dict[str, Any]:
    edges = [
        {"consumer": consumer, "producer": producer, "products": products}
        for (consumer, producer), products in edge_products(system).items()
    ]
    return {"envers": list(system.contracts), "edges": edges, "cycles": system.cycles()}
