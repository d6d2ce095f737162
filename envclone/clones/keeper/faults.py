"""Faults' timers. They run in the keeper, so a fault ends on time whatever becomes of whoever asked for it."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

from envclone.clones.fault_state import FaultState
from envclone.clones.keeper.fleet import Fleet
from envclone.clones.keeper.replica import Replica
from envclone.faults.rule import Rule
from envclone.faults.service import Operation, ServiceFault
from envclone.graph.plan import FaultPlan

COUNT_EVERY = 0.01


class _Fault:
    def __init__(self, fault_id: str, plan: FaultPlan, seed: str, fleet: Fleet) -> None:
        self.plan, self.lifted = plan, asyncio.Event()
        self.timer: asyncio.Task[None]
        self._id, self._seed, self._hub = fault_id, seed, fleet.hub
        self._replicas = [fleet.replicas[instance] for instance in plan.instances]
        self._state = FaultState()
        self._acting: asyncio.Future[list[bool]] | None = None

    async def state(self) -> FaultState:
        if self.plan.edges:
            self._state.fired = await self._hub.fired(self._id)
            self._state.lapsed, self._state.unread = await self._hub.unjudged(self._id)
        return self._state

    async def begin(self) -> None:
        plan, fault = self.plan, self.plan.fault
        self._state.calls_at_start = await self._hub.calls()
        self._state.started = time.monotonic()
        if isinstance(fault, ServiceFault):
            self._acting = asyncio.gather(*(_perform(replica, fault.begin()) for replica in self._replicas))
            # One that heals itself, as a restart does, would be over before the first request if it were awaited.
            await (self.acted() if fault.heal() else asyncio.sleep(0))
        else:
            rule = Rule(fault, plan.edges, self._seed, plan.probability, plan.first, plan.match)
            await self._hub.add_rule(self._id, rule)

    async def run(self, origin: float) -> None:
        start = origin + self.plan.after
        if self._state.started is None:
            if await self._lifted_before(start):
                return
            await self.begin()
        await self.acted()
        counting = asyncio.create_task(self._count_to_first())
        await self._lifted_before(None if self.plan.duration is None else start + self.plan.duration)
        counting.cancel()
        self._state.ended, self._state.calls_at_end = time.monotonic(), await self._hub.calls()
        if isinstance(fault := self.plan.fault, ServiceFault):
            await asyncio.gather(*(_perform(replica, fault.heal()) for replica in self._replicas))
        else:
            await self._hub.remove_rule(self._id)

    async def acted(self) -> None:
        if self._acting and isinstance(fault := self.plan.fault, ServiceFault):
            self._state.fired = sum(await self._acting)
            self._state.spent = None if fault.heal() else time.monotonic()

    async def _count_to_first(self) -> None:
        if self.plan.first and not isinstance(self.plan.fault, ServiceFault) and not self.plan.fault.lingers:
            while await self._hub.fired(self._id) < self.plan.first:
                await asyncio.sleep(COUNT_EVERY)
            self._state.spent = time.monotonic()

    async def _lifted_before(self, moment: float | None) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.lifted.wait(), None if moment is None else max(0, moment - time.monotonic()))
        return self.lifted.is_set()


async def _perform(replica: Replica, operations: Sequence[Operation]) -> bool:
    return any([await replica.perform(operation) for operation in operations])


class Faults:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._faults: dict[str, _Fault] = {}

    async def add(self, plans: Sequence[FaultPlan], seed: int, under_load: bool) -> tuple[list[str], float]:
        """Returns their ids, and the moment from which `after` counts. Those with no `after` are in force by then.

        `under_load` says that a workload starts at that moment, and should meet a restart that is still under way.
        """
        added = {}
        for index, plan in enumerate(plans):
            fault_id = str(len(self._faults) + 1)
            added[fault_id] = self._faults[fault_id] = _Fault(fault_id, plan, f"{seed}:{index}", self._fleet)
        await asyncio.gather(*(fault.begin() for fault in added.values() if not fault.plan.after))
        if not under_load:
            await asyncio.gather(*(fault.acted() for fault in added.values()))
        origin = time.monotonic()
        for fault in added.values():
            fault.timer = asyncio.create_task(fault.run(origin))
        return list(added), origin

    async def lift(self, ids: Sequence[str]) -> list[FaultState]:
        for fault_id in ids:
            self._faults[fault_id].lifted.set()
        await asyncio.gather(*(self._faults[fault_id].timer for fault_id in ids))
        return await self.states(ids)

    async def lift_all(self) -> None:
        await self.lift(list(self._faults))

    async def states(self, ids: Sequence[str]) -> list[FaultState]:
        return [await self._faults[fault_id].state() for fault_id in ids]
