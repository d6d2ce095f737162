from dataclasses import dataclass
from functools import cached_property

PROTOCOLS = ("tcp", "grpc", "http", "aws", "auto")


@dataclass(frozen=True)
class Route:
    """One caller's way to one callee: a product such as `stock.api`, or `aws` for the emulator."""

    caller: str
    callee: str
    protocol: str
    replica: int | None = None
    """The callee's, if the caller asked for it by name or a UDP flow has settled on it."""
    caller_replica: int | None = None
    """Known only of containers. Counts make no difference between replicas."""

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            raise ValueError(f"the hub cannot relay {self.protocol!r}; choose from: {', '.join(PROTOCOLS)}")

    @property
    def speaks_http(self) -> bool:
        return self.protocol in ("http", "aws")

    @property
    def edge(self) -> tuple[str, str]:
        return (self.caller, self.callee)

    @cached_property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """What a rule can name to reach it: its own edge, and the one for all of the service's ports."""
        service = service_of(self.callee)
        return (self.edge,) if service == self.callee else (self.edge, (self.caller, f"{service}.*"))


def service_of(callee: str) -> str:
    """The product follows the last dot. `aws` has none."""
    return callee.rpartition(".")[0] or callee
