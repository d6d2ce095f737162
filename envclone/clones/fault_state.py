"""How far a fault has come. Times are on the monotonic clock, which all processes of a machine share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from envclone.graph.plan import Edge


@dataclass
class FaultState:
    fired: int = 0
    started: float | None = None
    ended: float | None = None
    spent: float | None = None
    """When it had done all that it ever would, if that was before it ended: a restart, or the last of `first`."""
    calls_at_start: Mapping[Edge, int] = field(default_factory=dict)
    calls_at_end: Mapping[Edge, int] = field(default_factory=dict)
