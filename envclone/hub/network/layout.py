"""Who is where on a clone's networks. It is all decided before any container starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Segment:
    """One network. Containers have the lower half of the subnet; the hub answers for all of the upper half."""

    subnet: str
    hub: str
    """The hub container's own address, in the lower half. It serves DNS there."""


@dataclass(frozen=True)
class Member:
    """A service, as its callers find it."""

    name: str
    """As it is spelled in edges."""
    names: Mapping[str, tuple[str, ...]]
    """The segments that it is on, each with the names that it has there."""
    replicas: tuple[Mapping[str, str], ...] = ()
    """Each container's real address on each segment. Empty for what runs on the host."""
    products: Mapping[int, tuple[str, str]] = field(default_factory=dict)
    """The callee and protocol of each known port. Any other port N is the callee NAME.N, with the protocol `auto`."""
    links: Mapping[str, str] = field(default_factory=dict)
    """Names that only it knows, each with the member that it means."""
    holds: bool = False
    """Until it is first ready, connections to its known ports wait. Otherwise they are refused."""
    replica_names: tuple[Mapping[str, tuple[str, ...]], ...] = ()
    """Where there are several replicas, the names that mean just one, on each segment."""
    aws_port: int | None = None
    """If it is the clone's cloud, the port on which calls to it are AWS calls."""

    def all_names(self) -> list[tuple[int | None, Mapping[str, tuple[str, ...]]]]:
        """Its own, under None, and then each replica's, under its number."""
        return [(None, self.names), *enumerate(self.replica_names, 1)]


@dataclass(frozen=True)
class Layout:
    segments: Mapping[str, Segment]
    members: tuple[Member, ...]
    allow: tuple[str, ...] = ()
    """Outside hosts that members may reach: a name, with * as a wildcard, and perhaps :PORT."""
    never: tuple[str, ...] = ()
    host_aliases: tuple[str, ...] = ()
    """Other names for host.docker.internal."""
