"""A constellation as a tree, Mermaid or DOT."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx

from envclone.graph.system import System


@dataclass(frozen=True)
class Sketch:
    services: Sequence[str]
    edges: Mapping[tuple[str, str], Sequence[str]]
    """The labels of each edge, by consumer and producer."""


def edge_products(system: System) -> dict[tuple[str, str], list[str]]:
    """The products on each edge, by consumer and producer."""
    edges: dict[tuple[str, str], list[str]] = {}
    for link in sorted(system.links, key=lambda link: (link.consumer, link.callee)):
        if link.consumer != link.producer:
            products = edges.setdefault((link.consumer, link.producer), [])
            if link.product and link.product not in products:
                products.append(link.product)
    return edges


def sketch_of(system: System) -> Sketch:
    return Sketch(list(system.contracts), edge_products(system))


def _tree(sketch: Sketch, roots: Sequence[str]) -> Iterator[str]:
    edges = sketch.edges
    graph: nx.DiGraph[str] = nx.DiGraph(list(edges))
    graph.add_nodes_from(sketch.services)
    drawn: set[str] = set()
    for top in (*roots, *sorted(graph, key=lambda name: (graph.in_degree(name) > 0, name))):
        if top in drawn:
            continue
        # A stack in place of recursion, since a chain of services can be deeper than Python's.
        stack: list[tuple[str, str, str, tuple[str, ...]]] = [(top, "", "", ())]
        while stack:
            name, lead, indent, trail = stack.pop()
            products = edges[trail[-1], name] if trail else []
            producers = sorted(graph.successors(name))
            note = " (cycle)" if name in trail else " (see above)" if name in drawn and producers else ""
            yield f"{lead}{name}{' [' + ', '.join(products) + ']' if products else ''}{note}"
            if name not in drawn:
                drawn.add(name)
                for producer in reversed(producers):
                    branch, below = ("└── ", "    ") if producer == producers[-1] else ("├── ", "│   ")
                    stack.append((producer, indent + branch, indent + below, (*trail, name)))


def _mermaid(sketch: Sketch, roots: Sequence[str]) -> Iterator[str]:
    # Numbered nodes, since a service may be named `end` or `graph`.
    nodes = {name: f"n{index}" for index, name in enumerate(sketch.services)}
    yield "flowchart LR"
    yield from (f'  {node}["{name}"]' for name, node in nodes.items())
    for (consumer, producer), products in sketch.edges.items():
        label = f'|"{", ".join(products)}"|' if products else ""
        yield f"  {nodes[consumer]} -->{label} {nodes[producer]}"


def _dot(sketch: Sketch, roots: Sequence[str]) -> Iterator[str]:
    yield "digraph envclone {"
    yield "  rankdir=LR;"
    yield from (f'  "{name}";' for name in sketch.services)
    for (consumer, producer), products in sketch.edges.items():
        yield f'  "{consumer}" -> "{producer}" [label="{", ".join(products)}"];'
    yield "}"


DRAWINGS: Mapping[str, Callable[[Sketch, Sequence[str]], Iterator[str]]] = {
    "tree": _tree,
    "mermaid": _mermaid,
    "dot": _dot,
}
