"""A directed graph in layers, after Sugiyama. Graphviz would do it better, but pip cannot install it."""

from bisect import bisect_right
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean

import networkx as nx

SWEEPS = 8
Pair = tuple[str, str]
Size = tuple[float, float]
"""Along the direction of the edges, and across it."""


@dataclass(eq=False)
class Box:
    """A node, an edge's label, or a place where an edge passes a layer. `along` and `across` are its centre."""

    size: Size
    along: float = 0.0
    across: float = 0.0
    before: list["Box"] = field(default_factory=list)
    after: list["Box"] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    size: Size
    nodes: Mapping[str, Box]
    labels: Mapping[Pair, Box]
    routes: Mapping[Pair, Sequence[Box]]
    """From caller to callee, both included."""


def lay_out(nodes: Mapping[str, Size], labels: Mapping[Pair, Size], gap: Size) -> Layout:
    """Nodes take the even layers, and labels the odd ones. Cycles are allowed, but no edge from a node to itself."""
    ranks = _ranks(list(nodes), list(labels))
    layers: list[list[Box]] = [[] for _ in range(max(ranks.values()) + 1)]
    boxes, label_boxes, routes = {name: Box(size) for name, size in nodes.items()}, {}, {}
    for name, rank in ranks.items():
        layers[rank].append(boxes[name])
    for pair, size in labels.items():
        first, last = sorted(pair, key=ranks.__getitem__)
        between = [Box((0, 0)) for _ in range(ranks[first] + 1, ranks[last])]
        label_boxes[pair] = between[0] = Box(size)
        for rank, box in enumerate(between, ranks[first] + 1):
            layers[rank].append(box)
        route = [boxes[first], *between, boxes[last]]
        for one, other in pairwise(route):
            one.after.append(other)
            other.before.append(one)
        routes[pair] = route if first == pair[0] else route[::-1]
    return Layout((_place_along(layers, gap[0]), _place_across(layers, gap[1])), boxes, label_boxes, routes)


def _ranks(names: Sequence[str], pairs: Sequence[Pair]) -> dict[str, int]:
    graph: nx.DiGraph[Hashable] = nx.DiGraph(pairs)
    graph.add_nodes_from(names)
    graph.add_edges_from([(0, name) for name in sorted(names, key=lambda name: graph.in_degree(name) > 0)])
    # In this order only the edges that close a cycle lead backwards.
    order = {str(name): index for index, name in enumerate(list(nx.dfs_postorder_nodes(graph, 0))[-2::-1])}
    forward: nx.DiGraph[str] = nx.DiGraph([(a, b) if order[a] < order[b] else (b, a) for a, b in pairs])
    forward.add_nodes_from(names)
    ranks: dict[str, int] = {}
    for name in order:
        ranks[name] = max((ranks[caller] + 2 for caller in forward.predecessors(name)), default=0)
    for name in order:
        if not forward.in_degree(name):
            ranks[name] = min((ranks[callee] - 2 for callee in forward.successors(name)), default=0)
    return ranks


def _place_along(layers: Sequence[Sequence[Box]], gap: float) -> float:
    start = 0.0
    for layer in layers:
        depth = max((box.size[0] for box in layer), default=0)
        for box in layer:
            box.along = start + depth / 2
        start += depth + gap
    return start - gap


def _place_across(layers: Sequence[list[Box]], gap: float) -> float:
    """Each box moves towards its neighbours in the last layer, to and fro, which also undoes most crossings."""
    boxes, attempts = [box for layer in layers for box in layer], []
    for sweep in range(SWEEPS):
        for layer in layers[:: -1 if sweep % 2 else 1]:
            wishes = {}
            for box in layer:
                neighbours = (box.after if sweep % 2 else box.before) or box.before or box.after
                wishes[box] = fmean(other.across for other in neighbours) if neighbours else box.across
            layer.sort(key=wishes.__getitem__)
            _spread(layer, [wishes[box] for box in layer], gap)
        slopes = sum((box.across - other.across) ** 2 for box in boxes for other in box.after)
        attempts.append((sum(map(_crossings, layers)), slopes, [box.across for box in boxes]))
    *_, places = min(attempts)
    least = min(place - box.size[1] / 2 for box, place in zip(boxes, places, strict=True))
    for box, place in zip(boxes, places, strict=True):
        box.across = place - least
    return max(box.across + box.size[1] / 2 for box in boxes)


def _crossings(layer: Sequence[Box]) -> int:
    """Of the lines to the next layer."""
    ends: list[float] = []
    count = 0
    for _, end in sorted((box.across, other.across) for box in layer for other in box.after):
        place = bisect_right(ends, end)
        count += len(ends) - place
        ends.insert(place, end)
    return count


def _spread(layer: Sequence[Box], wishes: Sequence[float], gap: float) -> None:
    """As near to their wishes as they can be without touching: neighbours that would touch move as one."""
    offsets = list(accumulate(((a.size[1] + b.size[1]) / 2 + gap for a, b in pairwise(layer)), initial=0.0))
    groups: list[tuple[float, int]] = []
    for wish, offset in zip(wishes, offsets, strict=False):
        total, count = wish - offset, 1
        while groups and groups[-1][0] / groups[-1][1] > total / count:
            more, members = groups.pop()
            total, count = total + more, count + members
        groups.append((total, count))
    shifts = (total / count for total, count in groups for _ in range(count))
    for box, shift, offset in zip(layer, shifts, offsets, strict=False):
        box.across = shift + offset
