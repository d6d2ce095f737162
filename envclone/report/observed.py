"""What a running clone has seen, for a drawing and as JSON."""

from collections.abc import Sequence, Set
from typing import Any

from envclone.graph.drawing import Sketch
from envclone.graph.observed import Observation
from envclone.graph.plan import service_of
from envclone.report.tables import counted

Pair = tuple[str, str]


def observed_sketch(services: Sequence[str], seen: Sequence[Observation], declared: Set[Pair]) -> Sketch:
    labels = {
        pair: [f"{one.product}: {counted(one.calls, 'call')}" for one in on_edge]
        + ["undeclared"] * (pair not in declared)
        for pair, on_edge in _by_edge(seen).items()
    }
    return Sketch(services, labels)


def observed_json(
    services: Sequence[str],
    seen: Sequence[Observation],
    declared: Set[Pair],
    refused: Sequence[tuple[str, str, int | None]],
) -> dict[str, Any]:
    edges = [
        {
            "consumer": consumer,
            "producer": producer,
            "products": [one.product for one in on_edge],
            "calls": sum(one.calls for one in on_edge),
            "declared": (consumer, producer) in declared,
        }
        for (consumer, producer), on_edge in _by_edge(seen).items()
    ]
    kept_from = [{"consumer": service_of(caller), "host": host, "port": port} for caller, host, port in refused]
    return {"envers": list(services), "edges": edges, "refused": kept_from}


def _by_edge(seen: Sequence[Observation]) -> dict[Pair, list[Observation]]:
    edges: dict[Pair, list[Observation]] = {}
    for one in seen:
        edges.setdefault((one.consumer, one.producer), []).append(one)
    return edges
