"""The load as sent by the trial's own process, to the hub's ports on this machine."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

import aiohttp

from envclone.faults.item_clock import traceparent
from envclone.hub.workload.failures import StepError
from envclone.hub.workload.schedule import await_turn
from envclone.hub.workload.visits import perform
from envclone.load.items import Item
from envclone.runtimes.process.limits import raise_open_file_limit
from envclone.trials.client import send
from envclone.trials.load import Job, Load
from envclone.trials.samples import Samples


class HostLoad(Load):
    def __init__(self, job: Job, session: aiohttp.ClientSession) -> None:
        super().__init__(job)
        self._session = session
        # The hub needs two descriptors for each connection, under the same limit as this process.
        self._room = asyncio.Semaphore(min(self._most_in_flight, raise_open_file_limit() // 3))

    async def _send(self, samples: Samples, phase: str, count: int, origin: float, until: Callable[[], bool]) -> None:
        interval = 1 / self._workload.rate
        try:
            async with asyncio.TaskGroup() as passes:
                for number in range(count):
                    due = origin + number * interval
                    await await_turn(number, due)
                    if until():
                        break
                    await self._room.acquire()
                    passes.create_task(self._pass(samples, samples.open(due), phase, self._item(phase, number)))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _pass(self, samples: Samples, index: int, phase: str, item: Item) -> None:
        job, due, began = self._job, samples.due[index], time.monotonic()
        visit = job.start.with_item(item)
        if self._names_items:
            visit.traceparent = traceparent(phase, index, job.seed)
        visit.keeps_reply = self._keeps_replies(phase)
        flight = job.log.begin(phase, index, item, due, began) if job.log else None
        outcome, reason = self._judged(None)
        try:
            await perform(partial(send, self._session), job.steps, visit, self._limit)
        except StepError as error:
            outcome, reason = self._judged(error)
        finally:
            self._room.release()
        ended = time.monotonic()
        samples.close(index, outcome, max(0.0, ended - due), max(0.0, began - due), reason)
        if job.log and flight:
            job.log.end(flight, visit.reply, visit.saved, ended, ok=not reason)
        self._report(index, phase, item, visit.saved, ok=not reason)
