"""A fault, together with the traffic that it is meant for."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from envclone.faults.edge import EdgeFault, Exchange


@dataclass(frozen=True)
class Match:
    """Every field that is given must agree. `path` is a glob on the path without its query."""

    method: str | None = None
    path: str | None = None
    operation: str | None = None

    def accepts(self, exchange: Exchange) -> bool:
        if self.method is not None and self.method.upper() != (exchange.method or "").upper():
            return False
        if self.path is not None and (exchange.path is None or not fnmatchcase(exchange.path, self.path)):
            return False
        return self.operation is None or self.operation == exchange.operation


@dataclass(frozen=True)
class Rule:
    """An edge is `(caller, product)`, and `(caller, "aws")` stands for all of that caller's AWS calls."""

    fault: EdgeFault
    edges: frozenset[tuple[str, str]]
    seed: str
    probability: float = 1.0
    first: int | None = None
    match: Match | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.probability <= 1:
            raise ValueError(f"probability is {self.probability}; it must be from 0 to 1")
        if self.first is not None and self.first < 0:
            raise ValueError(f"first is {self.first}; it cannot be negative")

    @property
    def is_certain(self) -> bool:
        """Whether it hits everything that it covers."""
        return self.probability == 1 and self.first is None

    def covers(self, exchange: Exchange) -> bool:
        if self.edges.isdisjoint(exchange.edges) or (self.fault.needs_http and not exchange.is_request):
            return False
        return self.match is None or self.match.accepts(exchange)
