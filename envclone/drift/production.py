"""Production, as far as one export shows it. All names are production's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Settings = dict[str, str | None]
"""None is a value that is secret, or that the export does not hold."""


@dataclass(frozen=True, order=True)
class Gap:
    """Something that could not be compared."""

    aspect: str
    subject: str
    why: str


@dataclass
class Service:
    name: str
    aliases: list[str] = field(default_factory=list)
    """Other names, by which it is matched and its address is recognised."""
    image: str | None = None
    replicas: int | None = None
    settings: Settings = field(default_factory=dict, repr=False)
    arguments: str = field(default="", repr=False)
    needs: set[str] = field(default_factory=set)
    unknown: dict[str, str] = field(default_factory=dict)
    """Why the export does not tell its `image`, its `replicas`, or all of its `settings`."""
    is_outside: bool = False
    """It is managed by someone else, so only its being there can be compared."""


@dataclass(frozen=True)
class Resource:
    kind: str
    name: str
    aliases: tuple[str, ...]
    addresses: frozenset[str]
    """What a setting that names it holds: its URL, ARN or name."""
    traits: Mapping[str, str]


@dataclass(slots=True)
class Call:
    caller: str | None
    """None is the world outside."""
    callee: str
    start: int
    end: int
    """In nanoseconds, on the caller's clock."""
    failed: bool
    is_plain: bool = False
    """Its protocol is neither HTTP nor gRPC."""
    beneath: "list[Call]" = field(default_factory=list)
    """The calls that the callee made for it."""
    served: tuple[int, int] = (0, 0)
    """When the callee worked on it, on the callee's clock."""


@dataclass
class Production:
    format: str
    services: list[Service] = field(default_factory=list)
    resources: list[Resource] | None = None
    calls: list[Call] | None = None
    """Each is None where the format has none."""
    gaps: list[Gap] = field(default_factory=list)
