"""How far a fault has come. Times are on the monotonic clock, which all processes of a machine share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from envclone.graph.plan import Edge, FaultPlan

Phase = Literal["waiting", "active", "lifting", "ended", "failed", "stuck"]
"""A `failed` fault has been undone. A `stuck` one could not be."""
OVER: tuple[Phase, ...] = ("ended", "failed")
DEFAULT_SECONDS = 300.0
"""How long a fault lasts if nothing else says."""


@dataclass
class FaultState:
    fired: int = 0
    started: float | None = None
    ended: float | None = None
    spent: float | None = None
    """When it had done all that it ever would, if that was before it ended: a restart, or the last of `first`."""
    calls_at_start: Mapping[Edge, int] = field(default_factory=dict)
    calls_at_end: Mapping[Edge, int] = field(default_factory=dict)
    uses_at_start: Mapping[tuple[str, int], int] = field(default_factory=dict)
    uses_at_end: Mapping[tuple[str, int], int] = field(default_factory=dict)
    """The hub's `uses`, around a fault on services."""
    lapsed: int = 0
    """Connections that may have carried requests which it could not see or answer: TLS, h2c, malformed HTTP."""
    unread: int = 0
    """Other connections that it could not act on, such as WebSockets."""
    why_idle: str | None = None
    """Why a fault on services may not have fired."""
    phase: Phase = "waiting"
    failure: str | None = None
    """Why it did not do what was asked. It completes "the fault KIND on TARGET ..."."""


@dataclass(frozen=True)
class FaultEntry:
    """A fault that a clone has, or lately had."""

    id: str
    plan: FaultPlan
    state: FaultState
    seconds_left: float

    @property
    def failure(self) -> str | None:
        return failure_of(self.plan, self.state)


def failure_of(plan: FaultPlan, state: FaultState) -> str | None:
    return state.failure and f"the fault {plan.kind} on {plan.target} {state.failure}"
