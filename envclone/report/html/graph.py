"""Which of a trial's services and edges are drawn, and what each says."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import networkx as nx

from envclone.graph.plan import WORKLOAD
from envclone.ledger.details import Details, Node, Traffic
from envclone.report.html.layers import Pair
from envclone.report.html.picture import Mark, Picture, draw, shortened
from envclone.trials.result import FaultResult

MOST_AT_A_GLANCE, NEAR = 16, 12
MOST_NODES, MOST_EDGES = 120, 300
PAGE_WIDTH = 1100
BROKEN = "✕"


@dataclass(frozen=True)
class Graph:
    wide: Picture
    narrow: Picture
    """The same, for a small screen."""
    whole: Picture | None
    """If those two show only the surroundings of the faults."""
    left_out: int
    """The edges for which not even that has room."""


def graph_of(details: Details, faults: Sequence[FaultResult]) -> Graph | None:
    rows: dict[Pair, list[Traffic]] = defaultdict(list)
    for row in details.traffic:
        # What only the probes called, afterwards, is no part of the system.
        if row.caller != WORKLOAD or row.before or row.during or row.faults:
            rows[row.caller, row.callee].append(row)
    hits: dict[str, list[int]] = defaultdict(list)
    for index, window in enumerate(details.faults):
        for name in window.services:
            hits[name].append(index)
    for pair in [pair for pair in rows if pair[0] == pair[1]]:
        hits[pair[0]] += [index for row in rows.pop(pair) for index in row.faults]
    known = {name: Node(name) for pair in rows for name in pair}
    known |= {node.name: node for node in details.nodes if node.name in known or _stands_alone(node)}
    if not known:
        return None
    nodes = {name: _node_mark(node, _kinds(hits[name], faults)) for name, node in known.items()}
    edges = {pair: _edge_mark(pair, those, faults) for pair, those in rows.items()}
    broken = [name for pair, mark in edges.items() if "broken" in mark.looks for name in pair]
    nearest = _by_distance([*(name for name in nodes if hits[name]), *broken], list(nodes), edges)
    is_large = len(nodes) > MOST_AT_A_GLANCE
    wide, narrow = _pictures(nearest[:NEAR] if is_large else nearest, nodes, edges)
    whole = _pictures(nearest[:MOST_NODES], nodes, edges)[0] if is_large else None
    return Graph(wide, narrow, whole, len(edges) - len((whole or wide).edges))


def _stands_alone(node: Node) -> bool:
    return node.role in ("service", "job", "stack")


def _by_distance(centre: Sequence[str], names: Sequence[str], pairs: Iterable[Pair]) -> list[str]:
    graph: nx.Graph[str] = nx.Graph(list(pairs))
    graph.add_nodes_from(names)
    starts = list(dict.fromkeys(centre)) or [WORKLOAD if WORKLOAD in names else names[0]]
    reached = (name for layer in nx.bfs_layers(graph, starts) for name in sorted(layer))
    return list(dict.fromkeys([*starts, *reached, *names]))


def _pictures(names: Sequence[str], nodes: Mapping[str, Mark], edges: Mapping[Pair, Mark]) -> tuple[Picture, Picture]:
    """For a wide screen and for a narrow one."""
    shown = {name: nodes[name] for name in sorted(names, key=lambda name: (name != WORKLOAD, name))}
    inside = (pair for pair in edges if shown.keys() >= set(pair))
    lines = {pair: edges[pair] for pair in sorted(islice(inside, MOST_EDGES))}
    across, down = draw(shown, lines, downwards=False), draw(shown, lines, downwards=True)
    narrow = min(across, down, key=lambda picture: picture.width)
    return across if across.width <= PAGE_WIDTH else narrow, narrow


def _kinds(indexes: Iterable[int], faults: Sequence[FaultResult]) -> str:
    return ", ".join(dict.fromkeys(faults[index].kind for index in indexes if index < len(faults)))


def _node_mark(node: Node, kinds: str) -> Mark:
    role = (
        f"{node.replicas} replicas" if node.replicas > 1 else "" if node.role in ("service", node.name) else node.role
    )
    looks = "broken" if kinds else "" if node.role == "service" else "other"
    title = ", ".join(filter(None, (node.name, role, kinds and f"fault: {kinds}")))
    return Mark(shortened(node.name), shortened(f"{BROKEN} {kinds}" if kinds else role), title, looks)


def _edge_mark(pair: Pair, rows: Sequence[Traffic], faults: Sequence[FaultResult]) -> Mark:
    if all(row.is_subscription and not row.faults for row in rows):
        return Mark("delivers", "", f"{' -> '.join(pair)}, a subscription, which is not counted", "")
    kinds, calls = _kinds((index for row in rows for index in row.faults), faults), sum(row.during for row in rows)
    is_idle = not any(row.before or row.during or row.after for row in rows)
    title = f"{' -> '.join(pair)}, calls: {calls:,}" + (f", fault: {kinds}" if kinds else "")
    text = f"{BROKEN} {kinds}" if kinds else "" if is_idle else f"{calls:,}"
    return Mark(shortened(text), "", title, "broken" if kinds else "idle" if is_idle else "")
