"""A fault, together with the traffic that it is meant for."""

from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

from envclone.faults.course import Course
from envclone.faults.edge import EdgeFault, Exchange


@dataclass(frozen=True)
class Match:
    """Every field that is given must agree. `path` is a glob on the path without its query."""

    method: str | None = None
    path: str | None = None
    operation: str | None = None
    tool: str | None = None

    def accepts(self, exchange: Exchange) -> bool:
        if self.method is not None and self.method.upper() != (exchange.method or "").upper():
            return False
        if self.path is not None and (exchange.path is None or not fnmatchcase(exchange.path, self.path)):
            return False
        if self.tool is not None and self.tool != exchange.tool:
            return False
        operation = exchange.operation or ""  # For gRPC it is `package.Service/Method`, and the method alone will do.
        return self.operation is None or self.operation in (operation, operation.rpartition("/")[2])


@dataclass(frozen=True)
class Strand:
    """The part of an edge that joins two replicas, numbered from 1. None stands for all of that end's."""

    edge: tuple[str, str]
    caller: int | None = None
    callee: int | None = None


@dataclass(frozen=True)
class Rule:
    """An edge is `(caller, product)`, and `(caller, "aws")` stands for all of that caller's AWS calls."""

    fault: EdgeFault
    edges: frozenset[tuple[str, str]]
    seed: str
    probability: float = 1.0
    first: int | None = None
    match: Match | None = None
    strands: frozenset[Strand] = frozenset()
    """With any, the rule is only for these parts of its edges."""
    is_background: bool = False
    """It comes from an edge profile, and must not cost a fault any of its hits."""
    course: Course | None = None
    """With one, `fault` and `probability` have the first value of each schedule."""

    def __post_init__(self) -> None:
        if not 0 <= self.probability <= 1:
            raise ValueError(f"probability is {self.probability}; it must be from 0 to 1")
        if self.first is not None and self.first < 0:
            raise ValueError(f"first is {self.first}; it cannot be negative")

    @property
    def is_certain(self) -> bool:
        """Whether it hits everything that it covers."""
        if self.course and (self.course.items is not None or self.course.varies_probability):
            return False
        return self.probability == 1 and self.first is None

    @property
    def needs_http(self) -> bool:
        """A connection is drawn for only once, so it could not follow a probability that changes."""
        return self.fault.needs_http or (self.course is not None and self.course.varies_probability)

    def joins(self, edges: Collection[tuple[str, str]], caller: int | None, callee: int | None) -> bool:
        """Whether it is meant for these replicas. None is one that is not known."""
        return not self.strands or any(
            strand.edge in edges and strand.caller in (None, caller) and strand.callee in (None, callee)
            for strand in self.strands
        )

    def covers(self, exchange: Exchange) -> bool:
        if self.edges.isdisjoint(exchange.edges) or (self.needs_http and not exchange.is_request):
            return False
        return self.match is None or self.match.accepts(exchange)
