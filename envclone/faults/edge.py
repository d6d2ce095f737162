"""What a fault on an edge is shown, and what it can ask the hub to do."""

from dataclasses import dataclass
from enum import Enum, auto
from random import Random
from typing import ClassVar, Protocol, runtime_checkable


class Moment(Enum):
    """When a fault is asked."""

    CONNECTING = auto()  # A connection was accepted, and nothing has been read from it.
    SENDING = auto()  # A request, or bytes on a plain connection, are about to pass.
    BEGINNING = auto()  # The fault begins, and finds a connection of any kind, in any state.
    UNDER_WAY = auto()  # It had no answer to that, and the connection is a plain one or has a request unanswered.
    RESOLVING = auto()  # The caller looks up the callee's name.
    DATAGRAM = auto()  # One UDP datagram is about to pass, in either direction.


@dataclass(frozen=True)
class Exchange:
    """A request where the hub can read the protocol, and otherwise a whole connection."""

    edges: tuple[tuple[str, str], ...]
    moment: Moment = Moment.SENDING
    is_request: bool = False
    method: str | None = None
    path: str | None = None
    operation: str | None = None


@dataclass(frozen=True)
class Delay:
    """Make each round trip this much longer."""

    seconds: float


@dataclass(frozen=True)
class Break:
    """Reset the connection at both ends. A datagram is dropped, and a lookup fails."""


@dataclass(frozen=True)
class Swallow:
    """Discard whatever either end sends."""


@dataclass(frozen=True)
class Answer:
    """Reply in place of the callee."""

    status: int


@dataclass(frozen=True)
class DropReply:
    """Deliver the request, discard the reply, then reset the caller."""


Action = Delay | Break | Swallow | Answer | DropReply


@runtime_checkable
class EdgeFault(Protocol):
    """It decides; the hub does the I/O. `None` means that it has nothing to do at this moment."""

    needs_http: ClassVar[bool]
    needs_names: ClassVar[bool]
    """Whether it acts on name lookups, which the hub sees only from containers."""
    lingers: ClassVar[bool]
    """Whether what it has hit stays affected until the fault ends."""

    def decide(self, exchange: Exchange, rng: Random) -> Action | None: ...
