"""A trial's passes, wherever they are sent from: which item each has, and what is kept of it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TextIO

from envclone.hub.workload.failures import StepError, StepTimeoutError, spelled
from envclone.hub.workload.steps import PreparedStep
from envclone.hub.workload.visits import TimeLimit, Visit
from envclone.load.items import Item
from envclone.model.units import show_duration
from envclone.model.workload import Workload
from envclone.trials.planning import TrialPlan
from envclone.trials.samples import Outcome, Samples, Stretch

if TYPE_CHECKING:
    from envclone.trials.observing.passes import PassLog

MOST_IN_FLIGHT = 12_000


def time_limit(workload: Workload) -> TimeLimit:
    return TimeLimit(workload.time_limit, show_duration(workload.time_limit))


@dataclass(frozen=True)
class Job:
    plan: TrialPlan
    steps: Sequence[PreparedStep]
    start: Visit
    results: TextIO
    seed: int
    redact: Callable[[str], str]
    log: "PassLog | None" = None


class Load(ABC):
    def __init__(self, job: Job) -> None:
        self.on_finish: Callable[[int], None] | None = None
        self.stretches: list[Stretch] = []
        self._job, self._workload = job, job.plan.experiment.workload
        self._limit, self._most_in_flight = time_limit(self._workload), MOST_IN_FLIGHT
        self._names_items = job.log is not None or any(fault.needs_item_clock for fault in job.plan.faults)
        self._passes = self._uncounted = 0
        """Those of the earlier runs."""

    async def get_ready(self, samples: Samples, phase: str, count: int) -> None:  # noqa: B027
        """Do now what would delay the start of this run."""

    async def run(
        self, samples: Samples, phase: str, count: int, origin: float, until: Callable[[], bool] = lambda: False
    ) -> None:
        """Start `count` passes, or fewer once `until` holds, and wait for them all. Raises OverloadError."""
        first = len(samples)
        if phase != "warmup" and not any(stretch.phase == phase for stretch in self.stretches):
            self.stretches.append(Stretch(phase, samples, first))
        await self._send(samples, phase, count, origin, until)
        self._passes += len(samples) - first
        self._uncounted += 0 if phase == "workload" else len(samples) - first

    @abstractmethod
    async def _send(
        self, samples: Samples, phase: str, count: int, origin: float, until: Callable[[], bool]
    ) -> None: ...

    def _item(self, phase: str, number: int) -> Item:
        """That of this run's pass. Other phases take items that the workload leaves: they must not do its work."""
        items, count, named = (
            self._job.plan.items,
            self._job.plan.count,
            f"{self._job.seed}-{self._passes + number + 1}",
        )
        if not items:
            return {"id": named}
        if phase == "workload":
            return {"id": named} | items[number % len(items)]
        first = count if count < len(items) else 0
        return {"id": named} | items[first + (self._uncounted + number) % (len(items) - first)]

    def _keeps_replies(self, phase: str) -> bool:
        return self._job.log is not None and phase == "workload"

    def _judged(self, error: StepError | None) -> tuple[Outcome, str]:
        if error is None:
            return Outcome.OK, ""
        outcome = Outcome.TIMED_OUT if isinstance(error, StepTimeoutError) else Outcome.FAILED
        return outcome, spelled(error.parts, self._job.redact)

    def _report(self, index: int, phase: str, item: Item, saved: Mapping[str, Any], *, ok: bool) -> None:
        self._job.results.write(json.dumps({"item": item, "phase": phase, "ok": ok, "saved": saved}) + "\n")
        if self.on_finish:
            self.on_finish(index)
