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
    lapsed: int = 0
    """Connections that fell out of HTTP and went on being used, while it needed to see their requests."""
    unread: int = 0
    """Other connections that it could not look into: TLS, HTTP/2, upgraded ones and other protocols."""
