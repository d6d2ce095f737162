"""What was seen of one clone while it ran a workload. Times are on the host's monotonic clock.

It can hold secrets, so nothing here has a repr, and none of it is stored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from envclone.graph.plan import Edge


@dataclass(frozen=True, repr=False)
class Message:
    """A request or a reply, as it was delivered."""

    json: Any
    """None if it is not JSON. A model's or a tool's stream is merged into the reply that it amounts to."""
    text: str
    """All of it, with a request's path and query, in which to look for canaries."""


@dataclass(frozen=True)
class Touch:
    """What one fault did to one exchange."""

    fault: int
    """Its place in the experiment."""
    step: int | None = None
    """Of its schedule, from 0, if that has steps."""
    canaries: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Crossing:
    """One exchange on an edge, the workload's own included.

    With an empty `method` it is a connection that a fault hit as a whole, and has no messages and no item.
    """

    edge: Edge
    began: float
    ended: float
    item: int | None
    """The index of the pass that it was for, if that is known."""
    method: str
    path: str
    status: int | None
    request: Message
    reply: Message | None
    """None unless a whole reply reached the caller."""
    touches: tuple[Touch, ...] = ()
    reached_callee: bool = True
    """If not, a fault or a dead callee stopped it, and `request` is what the caller sent."""
    is_aside: bool = False
    """It is known to be for no item: it served a poll, or a pass of another phase."""


@dataclass(frozen=True, repr=False)
class Pass:
    """One item of the workload proper. Its index is the same in the control."""

    item: Mapping[str, Any]
    due: float
    ended: float
    ok: bool
    reply: Any
    """The JSON of its last step's reply, or None if it got none."""
    saved: Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class Poll:
    """One round of asking every polled address. A reply is JSON, or None if there was none."""

    at: float
    replies: Mapping[str, Any]
    """By `Source.address`."""


@dataclass(frozen=True)
class Spell:
    """A time in which a fault was in force. It `ended` at infinity if it still is."""

    fault: int
    began: float
    ended: float


@dataclass(frozen=True, repr=False)
class Run:
    began: float
    ended: float
    """When observing stopped, which is after recovery."""
    passes: Sequence[Pass]
    crossings: Sequence[Crossing]
    """In the order in which they began, from the first of the workload proper."""
    polls: Sequence[Poll]
    spells: Sequence[Spell]
    gaps: Mapping[Edge, str]
    """Why some traffic on an edge has no crossing."""
