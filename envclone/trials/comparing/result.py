"""What a comparison found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from envclone.trials.measures import Value

CANNOT_WIN = ("refuted", "incompatible", "refused")


@dataclass(frozen=True)
class CandidateResult:
    name: str
    verdict: str
    """That of a trial; or, of one that had none, `incompatible`, `refused`, `invalid` or `untried`."""
    reason: str
    measures: Mapping[str, Value] = field(default_factory=dict)
    """The median of each, over its confirming trials if it had any."""
    trials: int = 0
    finalist: bool = False
    """Whether it went on from screening to the confirming trials."""


@dataclass(frozen=True)
class LeadResult:
    """The rounds that the best finalist won and lost against another."""

    over: str
    wins: int
    losses: int
    p: float
    """Of the two-sided sign test, after Holm's correction."""


@dataclass(frozen=True)
class Comparison:
    """What `Project.compare` found."""

    experiment: str
    winner: str | None
    """None unless one candidate's lead is more than luck."""
    reason: str
    candidates: tuple[CandidateResult, ...]
    """Best first."""
    leads: tuple[LeadResult, ...]
    fitness: str | None
    seed: int
    complete: bool
    """If not, the same comparison goes on from here when it is run again."""
    trials: int
    resumed: int
    """How many of `trials` an earlier run had done."""
    seconds: float

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return asdict(self) | {key: list(map(asdict, getattr(self, key))) for key in ("candidates", "leads")}
