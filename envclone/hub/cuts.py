"""How much a `Cut` lets through. No I/O."""

from collections.abc import Sequence

from envclone.faults.edge import Cut
from envclone.hub.hits import Hit


def bytes_allowed(hits: Sequence[Hit], size: int) -> int:
    """Of the callee's next `size` bytes. With fewer than that a cut has landed, and the connection must end."""
    room = [(hit, hit.action.size - hit.passed) for hit in hits if isinstance(hit.action, Cut) and hit.rule.in_force]
    allowed = min([size, *(left for _, left in room)])
    for hit, left in room:
        hit.passed += allowed
        if left == allowed < size:
            hit.land()
    return allowed
