"""A trial, or a fault on a live clone, as the safeguards see it."""

from collections.abc import Sequence
from dataclasses import dataclass

from envclone.graph.plan import FaultPlan
from envclone.graph.system import System
from envclone.model.errors import Location


@dataclass(frozen=True)
class Attempt:
    name: str
    """The experiment's file, or the fault with its clone."""
    constellation: System
    faults: Sequence[FaultPlan]
    severity: str | None
    seconds: float
    """How long from its start a fault or its workload can still be running."""
    location: Location | None = None
    beside: Sequence[FaultPlan] = ()
    """The faults that the clone already has."""
    hypothesis: str | None = None
    clone: str | None = None
    """The name of a live clone."""

    def span_of(self, fault: FaultPlan) -> float:
        """With no duration, it lasts as long as the workload can."""
        return max(0.0, self.seconds - fault.after) if fault.duration is None else fault.duration
