"""The edges that `observe` reads."""

from envclone.graph.plan import AWS, Edge
from envclone.graph.system import System
from envclone.graph.targets import edges_of
from envclone.graph.wires import all_wires
from envclone.model.target import Target

UNREADABLE = {"tcp": "plain TCP", "grpc": "gRPC"}


def readable_edges(target: Target, system: System) -> frozenset[Edge]:
    """Those of its edges that can carry JSON. Raises ValueError if none can."""
    edges = edges_of(target, system)
    protocols = {(wire.caller, wire.callee): wire.protocol for wire in all_wires(system) if wire.callee != AWS}
    if readable := frozenset(edge for edge in edges if protocols.get(edge) not in UNREADABLE):
        return readable
    carried = " and ".join(sorted({UNREADABLE[protocols[edge]] for edge in edges})) or "nothing"
    raise ValueError(f"{target} carries {carried}, and `observe` reads only JSON over HTTP")
