"""What becomes of a candidate before any clone is made."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from envclone.graph.system import System
from envclone.trials.planning import TrialPlan

Kind = Literal["incompatible", "forbidden", "refused", "unappliable", "invalid"]
"""`forbidden` alters the experiment, `refused` is the policy's word, and `invalid` leaves the project unsound."""


@dataclass(frozen=True)
class Prepared:
    system: System
    trial: TrialPlan
    release: Callable[[], None] = field(default=lambda: None, repr=False)
    """Removes its private copy, once its trials are over."""


@dataclass(frozen=True)
class Dropped:
    kind: Kind
    reason: str


class DroppedError(Exception):
    def __init__(self, kind: Kind, reason: str) -> None:
        super().__init__(reason)
        self.dropped = Dropped(kind, reason)
