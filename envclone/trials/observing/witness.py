"""Seeing what one clone does with a workload: its passes, its exchanges and its polled state, as a `Run`."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

import aiohttp
from yarl import URL

from envclone.clones.live import LiveClone
from envclone.graph.plan import Edge
from envclone.model.observe_needs import needs_of
from envclone.model.observe_sources import PollSource
from envclone.trials.judging import UPPER_LIMITS
from envclone.trials.observing.crossings import Crossings
from envclone.trials.observing.measured import NotMeasurableError
from envclone.trials.observing.passes import PassLog
from envclone.trials.observing.polling import POLL_EVERY, Poller
from envclone.trials.observing.room import MOST_BYTES, Room
from envclone.trials.observing.run import Run, Spell
from envclone.trials.observing.values import find, same
from envclone.trials.planning import TrialPlan

FETCH_EVERY = 0.5
SETTLING_SECONDS = 0.25
"""An exchange may end a little after its pass, as when a client hangs up on a stream that has given it enough."""
AWAITED, LONGEST_WAIT = "state_reconciliation_latency", 300.0


class Witness:
    def __init__(self, plan: TrialPlan, clone: LiveClone, seed: int) -> None:
        self._plan, self._clone, self._seed = plan, clone, seed
        self._needs, self._room = needs_of(plan.experiment.observe, plan.wanted), Room()
        self.passes = PassLog(self._room)
        self._crossings = Crossings(clone, self.passes)
        self._poller = Poller({}, {}, seed, self._room)

    @property
    def flaw(self) -> str | None:
        if not self._room.is_overrun:
            return None
        return f"the replies to be observed came to over {MOST_BYTES >> 20} MiB; send fewer items, or poll less state"

    def warnings(self) -> Iterator[str]:
        return self._poller.silences()

    @asynccontextmanager
    async def watching(self, session: aiohttp.ClientSession, cookies: Mapping[str, str]) -> AsyncIterator[None]:
        """Faults must be added within the block. There is a poll just before it, and one just after."""
        urls = {source.address: url for source in self._needs.polls if (url := self._url(source))}
        poller = self._poller = Poller(urls, cookies, self._seed, self._room)
        if urls:
            await poller.poll(session)
        self._clone.trace(self._edges())
        chores = [asyncio.ensure_future(self._keep_fetching())]
        chores += [asyncio.ensure_future(poller.keep_polling(session))] if urls else []
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            endings = await asyncio.gather(*chores, return_exceptions=True)
        for ending in endings:
            if isinstance(ending, Exception):
                raise ending
        self._clone.end_trace()
        if urls:
            await poller.poll(session)

    async def await_agreement(self, healed: float) -> None:
        """Go on polling while replicas differ, for long enough to refute a limit on how long they may."""
        expectations = self._plan.experiment.expect
        limits = [
            float(each.limit) for each in expectations if each.name == AWAITED and each.comparison in UPPER_LIMITS
        ]
        deadline = healed + min(max(limits), LONGEST_WAIT) + 2 * POLL_EVERY if limits else healed
        while time.monotonic() < deadline and self._states_differ():
            await asyncio.sleep(POLL_EVERY)

    def run(self, began: float, fault_ids: Sequence[str], *, is_over: bool = True) -> Run:
        """What has been seen so far. It blocks, and may be called from another thread."""
        polls, now = list(self._poller.polls), time.monotonic()
        finished = self.passes.finished(by=now if is_over else now - SETTLING_SECONDS)
        states = [entry.state for entry in self._clone.faults(fault_ids)]
        crossings, gaps = self._crossings.read(fault_ids)
        return Run(
            began=began,
            ended=now,
            passes=[flight.as_pass for flight in finished],
            crossings=[each for each in crossings if each.item is None or each.item < len(finished)],
            polls=polls,
            spells=[
                Spell(place, state.started, state.ended or math.inf)
                for place, state in enumerate(states)
                if state.started is not None
            ],
            gaps=gaps,
        )

    def _edges(self) -> list[Edge] | None:
        """The same in the control, so that tracing slows both alike."""
        if self._needs.every_edge:
            return None
        named = (self._plan.sources[str(target)] for target in self._needs.edges)
        return sorted(frozenset[Edge]().union(*named, *(fault.edges for fault in self._plan.faults)))

    def _url(self, source: PollSource) -> str | None:
        service, _, key = self._plan.polled[source.product].rpartition(".")
        if (endpoint := self._clone.record.services[service]["endpoints"].get(key)) is None:
            return None
        url = URL(endpoint)
        return f"http://{url.host}:{self._clone.polling_port(url.port or 0)}{url.raw_path.rstrip('/')}{source.path}"

    async def _keep_fetching(self) -> None:
        while True:
            await asyncio.to_thread(self._crossings.fetch)
            await asyncio.sleep(FETCH_EVERY)

    def _states_differ(self) -> bool:
        observe, polls = self._plan.experiment.observe, self._poller.polls
        if not (observe and observe.state and polls):
            return False
        with suppress(NotMeasurableError):
            states = [find(each.json_path, polls[-1].replies.get(each.address))[1] for each in observe.state]
            return states[0] is None or not all(same(states[0], state) for state in states[1:])
        return False
