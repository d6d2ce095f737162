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
    fired: int | None
    """None if the trial was cut short, so that nobody counted."""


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
class Mention:
    """A finding, as it stood when a trial ended."""

    id: str
    experiment: str
    status: str
    owner: str | None
    change: str | None
    is_overdue: bool
    event: str | None
    """What that trial did to it, if anything."""
    remark: str | None


@dataclass(frozen=True)
class StandIn:
    """A part of a clone that is not the real thing."""

    name: str
    what: str
    faulted: bool
    """Whether a fault that fired was aimed at it."""


@dataclass(frozen=True)
class CurvePoint:
    """A step, a day, a window, or a bin of confidence."""

    label: str
    x: float
    """Its number from 1; of a bin, its mean confidence."""
    value: float
    count: int


@dataclass(frozen=True)
class Observed:
    """What goes with the value of a measure of AI systems. With either of the first two, it has none."""

    not_measurable: str | None = None
    longer_than: float | None = None
    """The awaited event had not come after this long."""
    control: float | None = None
    is_lower_bound: bool = False
    basis: str | None = None
    """The declared policy or the recorded signal that stood for a person."""
    curve: tuple[CurvePoint, ...] = ()
    control_curve: tuple[CurvePoint, ...] = ()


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
    severity: str | None = None
    """`green`, `yellow` or `red`. None with neither faults nor a `severity:`."""
    fault_colour: str | None = None
    """The colour of its faults alone, which is the rung of the ladder that it earns."""
    faulted: tuple[str, ...] = ()
    """The services that its faults broke."""
    approver: str | None = None
    stand_ins: tuple[StandIn, ...] = ()
    findings: tuple[Mention, ...] = ()
    """Those that it had a part in, and the unfixed ones of its constellation."""
    fork_of: str | None = None
    """The clone whose state it started from. Such a trial has no fingerprint, and counts for nothing later."""
    committed: int | None = None
    """Private. When `commit` was made, in seconds since 1970."""
    forked: int | None = None
    """Private. The same of the newest commit that it shares with the main branch."""
    fingerprint: str | None = None
    """Of the experiment as parsed, with its items and the files that its commands name."""
    terms: Mapping[str, list[dict[str, float | str]]] = field(default_factory=dict, repr=False)
    """Private. What the fingerprint was made from, by which a later version is found weaker or not."""
    observed: Mapping[str, Observed] = field(default_factory=dict)
    """For each measure of AI systems in `measures`."""


def to_record(result: TrialResult) -> dict[str, Any]:
    return asdict(result)


def to_json(result: TrialResult) -> dict[str, Any]:
    """As commands print it: without what only the journal needs, since a printed key is promised."""
    return {key: value for key, value in to_record(result).items() if key not in ("terms", "committed", "forked")}


def from_record(record: Mapping[str, Any]) -> TrialResult:
    def known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
        """A later envclone on the same machine may have written more."""
        return {part.name: values[part.name] for part in fields(kind) if part.name in values}

    def observed(part: Mapping[str, Any]) -> Observed:
        about = known(Observed, part)
        for key in ("curve", "control_curve"):
            about[key] = tuple(CurvePoint(**known(CurvePoint, point)) for point in part.get(key, ()))
        return Observed(**about)

    values = known(TrialResult, record)
    values["observed"] = {name: observed(part) for name, part in record.get("observed", {}).items()}
    values["faults"] = tuple(FaultResult(**known(FaultResult, part)) for part in record["faults"])
    values["expectations"] = tuple(ExpectationResult(**known(ExpectationResult, p)) for p in record["expectations"])
    for key, kind in (("violations", Violation), ("findings", Mention), ("undeclared_edges", Observation)):
        values[key] = tuple(kind(**known(kind, part)) for part in record.get(key, ()))
    values["stand_ins"] = tuple(StandIn(**known(StandIn, part)) for part in record.get("stand_ins", ()))
    values["warnings"] = tuple(record["warnings"])
    values["faulted"] = tuple(record.get("faulted", ()))
    return TrialResult(**values)
