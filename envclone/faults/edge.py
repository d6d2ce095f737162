"""What a fault on an edge is shown, and what it can ask the hub to do."""

from dataclasses import dataclass
from enum import Enum, auto
from random import Random
from typing import ClassVar, Literal, Protocol, runtime_checkable

from envclone.faults.places import Place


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
    api: Literal["openai", "anthropic", "mcp"] | None = None
    tool: str | None = None
    """The MCP tool that it calls. The hub looks for it only on behalf of a fault that needs it."""
    lists_tools: bool = False
    item: int | None = None
    """The item of the workload that its `traceparent` names."""

    @property
    def is_in_use(self) -> bool:
        """Whether it is sending, or awaits a reply. A fault that picked idle connections would waste its `first`."""
        return self.moment is Moment.SENDING or (self.is_request and self.moment is Moment.UNDER_WAY)


@dataclass(frozen=True)
class Delay:
    """Make each round trip this much longer."""

    seconds: float
    spares_head: bool = False


@dataclass(frozen=True)
class Narrow:
    """Send it over a link of this speed in each direction, which all that the fault hits on the edge shares."""

    bytes_per_second: float


@dataclass(frozen=True)
class Chop:
    """Deliver both directions in pieces of `size` bytes, `gap` seconds apart. With no size, in small ones."""

    size: int | None
    gap: float


@dataclass(frozen=True)
class Break:
    """Reset the connection at both ends. A datagram is dropped, and a lookup fails."""


@dataclass(frozen=True)
class Swallow:
    """Discard whatever either end sends."""


class Cause(Enum):
    """A refusal that each protocol has its own status and words for."""

    THROTTLED = auto()
    DENIED = auto()
    OVERLOADED = auto()
    CONTEXT_OVERFLOW = auto()
    TOOL_ERROR = auto()
    RPC_ERROR = auto()
    MISSING_TOOL = auto()


@dataclass(frozen=True)
class Answer:
    """Reply in place of the callee."""

    status: int | str
    """HTTP's number or gRPC's name. With a `cause`, AWS uses its own."""
    json: str | None = None
    """The body, as JSON text. Without it, the body is an error in the request's protocol."""
    cause: Cause | None = None
    retry_after: float | None = None


@dataclass(frozen=True)
class Ration:
    """Let this many requests a second pass, and answer the rest as throttled."""

    per_second: float


@dataclass(frozen=True)
class DropReply:
    """Deliver the request, discard the reply, then reset the caller."""


@dataclass(frozen=True)
class Repeat:
    """Deliver the request a second time, and discard the second reply."""


@dataclass(frozen=True)
class Cut:
    """Let the caller have `size` bytes. If the callee sends more, end the connection in their place."""

    size: int


@dataclass(frozen=True)
class EndStream:
    """Let the caller have this many events of a reply's body. If there are more, end the reply in their place."""

    events: int
    ending: Literal["abort", "silent", "error"] = "abort"
    """What tells the caller that the reply is not whole: its transport, nothing, or a last event."""


@dataclass(frozen=True)
class Rewrite:
    """Change the JSON of the request or of its reply. The fields are those of `Mutate`."""

    side: str
    path: Place
    op: str
    value: float | str | None = None
    of: str | None = None
    canary: Place | None = None


Action = Delay | Narrow | Chop | Break | Swallow | Answer | Ration | DropReply | Repeat | Cut | EndStream | Rewrite


@runtime_checkable
class EdgeFault(Protocol):
    """It decides; the hub does the I/O. `None` means that it has nothing to do at this moment."""

    needs_http: ClassVar[bool]
    needs_names: ClassVar[bool]
    """Whether it acts on name lookups, which the hub sees only from containers."""
    lingers: ClassVar[bool]
    """Whether what it has hit stays affected until the fault ends."""

    def decide(self, exchange: Exchange, rng: Random) -> Action | None: ...
