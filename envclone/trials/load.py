"""Open-loop load: passes start when they are due, however long the earlier ones take."""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TextIO

import aiohttp

from envclone.faults.item_clock import traceparent
from envclone.load.items import Item
from envclone.runtimes.process.limits import raise_open_file_limit
from envclone.trials.client import OverloadError, StepTimeoutError, Visit, perform
from envclone.trials.planning import TrialPlan
from envclone.trials.samples import Outcome, Samples, Stretch
from envclone.trials.steps import PreparedStep, StepError

if TYPE_CHECKING:
    from envclone.trials.observing.passes import PassLog

MOST_IN_FLIGHT = 12_000
HOPELESSLY_LATE = 5.0
STARTS_PER_TURN = 20


class Load:
    def __init__(
        self,
        plan: TrialPlan,
        session: aiohttp.ClientSession,
        steps: Sequence[PreparedStep],
        start: Visit,
        results: TextIO,
        seed: int,
        log: "PassLog | None" = None,
    ) -> None:
        self.on_finish: Callable[[int], None] | None = None
        self.stretches: list[Stretch] = []
        self._workload, self._items, self._seed = plan.experiment.workload, plan.items, seed
        self._session, self._steps, self._start, self._results = session, steps, start, results
        # The hub needs two descriptors for each connection, under the same limit as this process.
        self._room = asyncio.Semaphore(min(MOST_IN_FLIGHT, raise_open_file_limit() // 3))
        self._count, self._passes, self._uncounted = plan.count, 0, 0
        self._log, self._names_items = log, log is not None or any(fault.needs_item_clock for fault in plan.faults)

    async def run(
        self, samples: Samples, phase: str, count: int, origin: float, until: Callable[[], bool] = lambda: False
    ) -> None:
        """Start `count` passes, or fewer once `until` holds, and wait for them all. Raises OverloadError."""
        interval = 1 / self._workload.rate
        if phase != "warmup" and not any(stretch.phase == phase for stretch in self.stretches):
            self.stretches.append(Stretch(phase, samples, len(samples)))
        try:
            async with asyncio.TaskGroup() as passes:
                for number in range(count):
                    due = origin + number * interval
                    if (wait := due - time.monotonic()) < -HOPELESSLY_LATE:
                        raise OverloadError(f"it fell {HOPELESSLY_LATE:.0f}s behind after {number} requests")
                    if wait > 0 or number % STARTS_PER_TURN == 0:
                        await asyncio.sleep(max(wait, 0))
                    if until():
                        break
                    await self._room.acquire()
                    passes.create_task(self._pass(samples, samples.open(due), phase))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def _item(self, index: int, phase: str) -> Item:
        """Other phases take items that the workload leaves, if any: they must not do its work for it."""
        if not self._items:
            return {}
        if phase == "workload":
            return self._items[index % len(self._items)]
        self._uncounted += 1
        first = self._count if self._count < len(self._items) else 0
        return self._items[first + (self._uncounted - 1) % (len(self._items) - first)]

    async def _pass(self, samples: Samples, index: int, phase: str) -> None:
        due, outcome, reason = samples.due[index], Outcome.OK, ""
        lateness = max(0.0, time.monotonic() - due)
        self._passes += 1
        item = {"id": f"{self._seed}-{self._passes}"} | self._item(index, phase)
        visit = self._start.with_item(item)
        if self._names_items:
            visit.traceparent = traceparent(phase, index, self._seed)
        visit.keeps_reply = self._log is not None and phase == "workload"
        flight = self._log.begin(phase, index, item, due) if self._log else None
        try:
            await perform(self._session, self._steps, visit, self._workload.time_limit)
        except StepError as error:
            outcome, reason = Outcome.TIMED_OUT if isinstance(error, StepTimeoutError) else Outcome.FAILED, str(error)
        finally:
            self._room.release()
        samples.close(index, outcome, max(0.0, time.monotonic() - due), lateness, reason)
        if self._log and flight:
            self._log.end(flight, visit, ok=not reason)
        self._results.write(json.dumps({"item": item, "phase": phase, "ok": not reason, "saved": visit.saved}) + "\n")
        if self.on_finish:
            self.on_finish(index)
