"""What a pool and its workers say to each other, over a socket pair that only they hold."""

import io
import pickle
from dataclasses import dataclass
from typing import Any, Literal

from envclone.clones.channel import LENGTH
from envclone.graph.system import System
from envclone.ledger.halts import HaltWatch
from envclone.model.fault import FaultSpec, spec_named
from envclone.trials.evidence import Evidence
from envclone.trials.planning import TrialPlan
from envclone.trials.result import TrialResult


@dataclass(frozen=True)
class Job:
    kind: Literal["trial", "prestart"]
    system: System
    trial: TrialPlan
    seed: int
    watch: HaltWatch
    record: bool = False
    wants_evidence: bool = False


@dataclass(frozen=True)
class Answer:
    result: TrialResult | None = None
    error: Exception | None = None
    evidence: Evidence | None = None
    was_crowded: bool = False
    """At some time in the trial, no core was idle."""
    is_repeat: bool = False
    """Its clone had the same plan as the one before, so the next may well have it too."""
    had_clone: bool = True
    """If not, nothing was broken."""


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FaultSpec):  # Its class is made at run time, and has no name to be imported by.
            return _blank_spec, (value.kind,), value.__getstate__()
        if isinstance(value, System):  # Without what it has cached, which would need networkx.
            return System, (value.definition, value.links)
        return NotImplemented


def _blank_spec(kind: str) -> FaultSpec:
    return object.__new__(spec_named(kind))


def encode(message: Job | Answer) -> bytes:
    """`channel.receive` reads it."""
    body = io.BytesIO()
    _Pickler(body, protocol=5).dump(message)
    return LENGTH.pack(body.tell()) + body.getvalue()
