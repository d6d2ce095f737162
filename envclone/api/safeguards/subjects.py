"""Trials and live faults as attempts, each with what an approval of it is bound to."""

import hashlib
import json
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from envclone.clones.fault_state import DEFAULT_SECONDS
from envclone.graph.colours import added_colour, faulted
from envclone.graph.plan import FaultPlan
from envclone.graph.system import System
from envclone.ledger.clones import CloneRecord
from envclone.model.settings import Policy
from envclone.policy.attempt import Attempt

if TYPE_CHECKING:
    from envclone.trials.planning import TrialPlan


@dataclass(frozen=True)
class Subject:
    attempt: Attempt
    identify: Callable[[], str]
    """It may read files, so it is called only for an approval."""
    approve_command: str

    @property
    def digest(self) -> str:
        """A label may come to mean other services, and a service may lose its spare replica."""
        parts = [self.identify(), self.attempt.severity, faulted(self.attempt.faults)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def trial_subject(trial: "TrialPlan") -> Subject:
    from envclone.trials.length import workload_seconds

    def identify() -> str:
        from envclone.trials.knowledge.terms import fingerprint

        return fingerprint(trial)

    experiment, seconds = trial.experiment, workload_seconds(trial)
    name, location = experiment.origin.file, experiment.origin.at("faults")
    attempt = Attempt(
        name, trial.constellation, trial.faults, trial.severity, seconds, location, hypothesis=experiment.hypothesis
    )
    return Subject(attempt, identify, shlex.join(["envclone", "approve", name]))


def with_duration(fault: FaultPlan, policy: Policy) -> FaultPlan:
    default = min(DEFAULT_SECONDS, policy.limits.duration or DEFAULT_SECONDS)
    return replace(fault, duration=fault.duration or default)


def fault_subject(
    clone: CloneRecord, constellation: System, fault: FaultPlan, beside: Sequence[FaultPlan], storing: Collection[str]
) -> Subject:
    severity = added_colour(fault, beside, constellation, storing)
    name, seconds = f"{fault.kind} on {fault.target}", fault.after + (fault.duration or 0)
    attempt = Attempt(name, constellation, [fault], severity, seconds, beside=beside, clone=clone.name)
    words = shlex.join(["envclone", "approve", "--fault", clone.name, fault.kind, fault.target])
    # A set's order differs from one process to the next, and the target stands for these anyway.
    identity = f"{clone.id} {replace(fault, edges=frozenset(), strands=frozenset())!r}"
    return Subject(attempt, lambda: identity, f"{words} [KEY=VALUE...]")
