"""One Service, as the hub and the keeper both know it."""

from collections.abc import Mapping
from dataclasses import dataclass

LINE_PORT, KNOCK_PORT, FIRST_PORT = 1024, 1025, 1026
"""The hub's own. The keeper comes to the first by port-forward. Those for members follow the last."""
LAST_PORT = 32767


@dataclass(frozen=True)
class Front:
    member: str | None
    """None for one that stands for outside hosts."""
    replica: int | None
    tcp: Mapping[int, int]
    """Each port, with the hub's that it leads to."""
    udp: Mapping[int, int]
    knock: int
    """A port that leads to KNOCK_PORT. It changes with the others, so that an answer shows that they too are routed."""
    address: str = ""
    is_unsure: bool = False
    """The member's ports are still to be found out."""
