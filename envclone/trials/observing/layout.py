"""What the measures need to know of a constellation."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from envclone.graph.plan import NOT_HTTP, Edge, edge_name
from envclone.graph.system import System
from envclone.model.target import Target


@dataclass(frozen=True)
class Layout:
    """Services are spelled as in edges."""

    sources: Mapping[str, frozenset[Edge]] = field(default_factory=dict)
    """The edges behind each target that `observe` names."""
    links: frozenset[tuple[str, str]] = frozenset()
    """Each consumer with each of its producers."""
    not_http: frozenset[str] = frozenset()
    """The products that are declared to speak something else."""

    def covers(self, target: Target, edge: Edge) -> bool:
        edges, (caller, callee) = self.sources[str(target)], edge
        service, _, product = callee.rpartition(".")
        return edge in edges or (product.isdigit() and (caller, f"{service}.*") in edges)

    def may_be_http(self, edge: Edge) -> bool:
        return edge[1] not in self.not_http and edge[1].rpartition(".")[2] not in map(str, NOT_HTTP)


def layout_of(system: System, sources: Mapping[str, frozenset[Edge]]) -> Layout:
    links = frozenset((edge_name(link.consumer), edge_name(link.producer)) for link in system.links)
    not_http = frozenset(
        f"{edge_name(name)}.{product}"
        for name, contract in system.contracts.items()
        for product, protocol in contract.ports.items()
        if protocol in ("tcp", "grpc")
    )
    return Layout(sources, links, not_http)


def callee_of(edge: Edge) -> str:
    """Empty for an AWS call that names no service's resource."""
    return edge[1].rpartition(".")[0]
