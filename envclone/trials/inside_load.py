"""The load as sent from beside the clone's hub. Items go in ahead of time, and outcomes come out, both in batches."""

import asyncio
import json
import math
import os
import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from envclone.clones.live import LiveClone
from envclone.hub.workload.failures import OverloadError
from envclone.hub.workload.orders import LEASE_SECONDS, PAGE_BYTES, Close, Drive, Open, Phase, Script
from envclone.model.errors import CloneError
from envclone.model.references import references_in
from envclone.model.units import show_duration
from envclone.trials.inside_pages import Beginning, Ending, Events, Page, failure_in, malformed, read_page
from envclone.trials.load import Job, Load
from envclone.trials.samples import Outcome, Samples

if TYPE_CHECKING:
    from envclone.trials.observing.passes import Flight

ASK_EVERY = 0.05
FEWEST_AHEAD, MOST_AHEAD = 20, 100_000
CLOCK_READINGS = 3
LATEST_START = 0.5
"""How long after the faults' origin, beyond a round trip, the workload may begin."""
PICKLE_PROTOCOL = 4  # The hub's Python may be older than ours.


@dataclass
class _Run:
    samples: Samples
    phase: Phase
    is_announced: bool = False
    sent: int = 0
    begun: int = 0
    """How many items have gone in, and how many of those it has used."""
    began: float = 0.0
    origin: float = 0.0
    """When its first pass was due on this machine's clock: in truth, and as its samples have it."""
    aloft: "dict[int, tuple[float, Flight | None]]" = field(default_factory=dict)
    """The lateness of each pass under way."""


class InsideLoad(Load):
    """Its methods raise UnsendableError too."""

    def __init__(self, job: Job, clone: LiveClone) -> None:
        super().__init__(job)
        self._clone, self._id, self._is_open = clone, os.urandom(8).hex(), False
        names = set(
            references_in([[*dict(step.request).values(), step.ok.json_checks] for step in self._workload.all_steps])
        )
        self._fields = {name.removeprefix("item.") for name in names if name.startswith("item.")}
        self._outside_names = sorted(name for name in names if not name.startswith(("item.", "saved.")))
        self._outside: dict[str, str] = {}
        self._ahead = min(max(FEWEST_AHEAD, math.ceil(self._workload.rate * LEASE_SECONDS)), MOST_AHEAD)
        self._offset, self._round_trip = 0.0, math.inf
        self._ready: _Run | None = None

    async def open(self, *, reuse: bool) -> None:
        job, rate = self._job, self._workload.rate
        script = Script(
            job.steps,
            job.start.saved,
            job.start.cookies,
            self._limit,
            rate,
            job.seed,
            reuse,
            self._names_items,
            self._most_in_flight,
        )
        ports = sorted({urlsplit(step.base_url).port or 0 for step in job.steps})
        self._is_open = True
        if failure := failure_in(
            await asyncio.to_thread(self._clone.order_load, _packed(Open(self._id, script)), ports)
        ):
            raise failure
        for _ in range(CLOCK_READINGS):
            page, asked, answered = await asyncio.to_thread(self._drive, Drive(self._id))
            if answered - asked < self._round_trip:
                self._round_trip, self._offset = answered - asked, (asked + answered) / 2 - page.now
        if job.log:
            job.log.hub_offset = self._offset

    async def close(self) -> None:
        """If this order is lost, the sender's lease runs out."""
        if self._is_open:
            self._is_open = False
            with suppress(CloneError):
                await asyncio.to_thread(self._clone.order_load, _packed(Close(self._id)), patience=LEASE_SECONDS)

    async def get_ready(self, samples: Samples, phase: str, count: int) -> None:
        run = self._ready = self._new_run(samples, phase, count)
        while self._lacks_items(run):
            await self._exchange(run)

    async def _send(self, samples: Samples, phase: str, count: int, origin: float, until: Callable[[], bool]) -> None:
        run, self._ready = self._ready or self._new_run(samples, phase, count), None
        try:
            await self._follow(run, origin, until)
        except BaseException:
            await self.close()
            raise
        finally:
            if self._job.log:
                self._job.log.known_until = math.inf

    def _new_run(self, samples: Samples, phase: str, count: int) -> _Run:
        return _Run(samples, Phase(phase, len(samples), count, self._keeps_replies(phase)))

    async def _follow(self, run: _Run, origin: float, until: Callable[[], bool]) -> None:
        events, log, stops = Events(), self._job.log, until()
        if log:
            log.known_until = origin
        page, asked, answered = await self._exchange(run, start=True, stop=stops)
        self._place(run, origin, min(max(page.origin + self._offset, asked), answered))
        while True:
            for event in events.read(page):
                if isinstance(event, Beginning):
                    self._begin(run, event)
                else:
                    self._end(run, event)
                    stops = stops or until()
            if page.failure:
                raise page.failure
            if log and not page.has_more:
                log.known_until = page.now + self._offset
            if not page.is_busy and not page.has_more:
                break
            if not page.has_more and run.sent - run.begun >= min(self._ahead // 2, run.phase.passes - run.begun):
                await asyncio.sleep(asked + ASK_EVERY - time.monotonic())
            stops = stops or until()
            page, asked, _ = await self._exchange(run, stop=stops)
        told = len(run.samples) - run.phase.first
        if run.aloft or told != page.begun or (told < run.phase.passes and not stops):
            raise malformed()

    def _place(self, run: _Run, origin: float, began: float) -> None:
        """The schedule begins when the order arrives, so that its delay is no pass's lateness."""
        faults = self._job.plan.faults if run.phase.name == "workload" else ()
        if faults and began - origin > self._round_trip + LATEST_START:
            raise OverloadError(f"the order to start took {show_duration(began - origin)} to reach the clone")
        # The keeper works out when an item was due from `origin`, and the samples must agree with it to the item.
        is_by_item = any(fault.course and fault.course.items is not None for fault in faults)
        run.began, run.origin = began, origin if is_by_item else max([began, *run.samples.due[-1:]])

    def _lacks_items(self, run: _Run) -> bool:
        return run.sent < min(run.phase.passes, run.begun + self._ahead)

    async def _exchange(self, run: _Run, *, start: bool = False, stop: bool = False) -> tuple[Page, float, float]:
        items, size = [], 0
        while not stop and size < PAGE_BYTES and self._lacks_items(run):
            item = self._item(run.phase.name, run.sent)
            items.append(json.dumps({name: item[name] for name in self._fields if name in item}))
            run.sent, size = run.sent + 1, size + len(items[-1]) + 4
        order = Drive(self._id, None if run.is_announced else run.phase, items, start=start, stop=stop)
        page, asked, answered = await asyncio.to_thread(self._drive, order)
        run.is_announced, run.begun = True, min(max(run.begun, page.begun), run.sent)
        return page, asked, answered

    def _drive(self, order: Drive) -> tuple[Page, float, float]:
        """It blocks. The values are looked up each time, since a secret may be rotated."""
        outside = {name: self._job.start.outside(name) for name in self._outside_names}
        if outside != self._outside:
            self._outside, order = outside, order._replace(outside=outside)
        packed, asked = _packed(order), time.monotonic()
        return read_page(self._clone.order_load(packed)), asked, time.monotonic()

    def _begin(self, run: _Run, event: Beginning) -> None:
        if (number := len(run.samples) - run.phase.first) >= run.sent:
            raise malformed()
        after, phase, flight = number * (1 / self._workload.rate), run.phase.name, None
        index = run.samples.open(due := run.origin + after)
        if log := self._job.log:
            flight = log.begin(phase, index, self._item(phase, number), due, run.began + after + event.lateness)
        run.aloft[number] = event.lateness, flight

    def _end(self, run: _Run, event: Ending) -> None:
        if event.number not in run.aloft:
            raise malformed()
        lateness, flight = run.aloft.pop(event.number)
        index, saved = run.phase.first + event.number, self._job.start.saved | event.saved
        outcome, reason = self._judged(event.error)
        run.samples.close(index, outcome, event.latency, min(lateness, event.latency), reason)
        ok = outcome == Outcome.OK
        if self._job.log and flight:
            self._job.log.end(flight, event.reply, saved, flight.began - lateness + event.latency, ok=ok)
        self._report(index, run.phase.name, self._item(run.phase.name, event.number), saved, ok=ok)


def _packed(order: Open | Drive | Close) -> bytes:
    """The keeper passes it on unread."""
    return pickle.dumps(order, PICKLE_PROTOCOL)
