"""What a trial found."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from envclone.graph.observed import Observation

Verdict = Literal["invalid", "refuted", "inconclusive", "held"]
BY_PRECEDENCE: tuple[Verdict, ...] = ("invalid", "refuted", "inconclusive", "held")


def combine(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=BY_PRECEDENCE.index)


@dataclass(frozen=True)
class ExpectationResult:
    expectation: str
    verdict: Verdict
    observed: float | str | None
    reason: str


@dataclass(frozen=True)
class FaultResult:
    kind: str
    target: str
    fired: int


@dataclass(frozen=True, order=True)
class Violation:
    """One rule of a schema, broken by `count` exchanges or messages. It holds none of their values."""

    consumer: str
    """Who made the call: a service, or `workload`."""
    producer: str
    product: str
    operation: str
    part: str
    """`request`, `message`, or `reply` with its status."""
    problem: str
    count: int


@dataclass(frozen=True)
class TrialResult:
    """One run of an experiment. In `measures`, shares are fractions, times are seconds, and None is unmeasured."""

    id: str
    experiment: str
    hypothesis: str
    verdict: Verdict
    reason: str
    seed: int
    sealed: bool
    started: str
    """In UTC, as ISO 8601."""
    rerun: str
    """The command that runs it again, with the same seed."""
    owner: str | None = None
    seconds: float = 0.0
    measures: Mapping[str, float | str | None] = field(default_factory=dict)
    faults: tuple[FaultResult, ...] = ()
    expectations: tuple[ExpectationResult, ...] = ()
    failures: Mapping[str, int] = field(default_factory=dict)
    """The commonest reasons for which requests failed, each with its count."""
    warnings: tuple[str, ...] = ()
    validated: int = 0
    """How many exchanges and messages were held against a schema."""
    violations: tuple[Violation, ...] = ()
    undeclared_edges: tuple[Observation, ...] = ()
    runtime: str | None = None
    commit: str | None = None
    """The project's own, as a full hash."""
    services: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Of each enver: its `commit` and `ref`, whether it was `dirty`, and the id of its `image`."""
    replaced: Mapping[str, str] = field(default_factory=dict)
    """The ref of each service that `--with` named."""
    refs: Mapping[str, str] = field(default_factory=dict)
    """The commit that each ref stood for."""


def to_record(result: TrialResult) -> dict[str, Any]:
    return asdict(result)


def from_record(record: Mapping[str, Any]) -> TrialResult:
    def known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
        """A later envclone on the same machine may have written more."""
        return {part.name: values[part.name] for part in fields(kind) if part.name in values}

    values = known(TrialResult, record)
    values["faults"] = tuple(FaultResult(**known(FaultResult, part)) for part in record["faults"])
    values["expectations"] = tuple(ExpectationResult(**known(ExpectationResult, p)) for p in record["expectations"])
    for key, kind in (("violations", Violation), ("undeclared_edges", Observation)):
        values[key] = tuple(kind(**known(kind, part)) for part in record.get(key, ()))
    values["warnings"] = tuple(record["warnings"])
    return TrialResult(**values)
