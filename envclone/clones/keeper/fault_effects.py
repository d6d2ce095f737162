"""Putting one fault into effect and undoing it, in the hub or on replicas. A step that fails says why."""

import asyncio
import time
from typing import Protocol

from envclone.clones.fault_state import FaultState
from envclone.clones.keeper.acting import ServiceAction
from envclone.clones.keeper.hubs import CloneHub
from envclone.faults.edge import EdgeFault
from envclone.faults.foreign import ForeignEdgeFault
from envclone.faults.rule import Rule
from envclone.faults.service import ServiceFault, Start, Thaw
from envclone.graph.plan import FaultPlan

COUNT_EVERY = 0.01
ASK_EVERY = 0.1


class EffectError(Exception):
    """Its text is the reason."""


class Effect(Protocol):
    outlives_clone: bool
    """Whether it must be undone even when the clone is about to be removed."""
    heals_itself: bool
    """Whether it is over once it has been applied, as a restart is."""

    async def apply(self) -> None: ...

    async def watch(self) -> None:
        """Runs while the fault is in force, and raises if that goes wrong."""

    async def count(self) -> None:
        """Bring the state's counts up to date."""

    async def hurry(self) -> None:
        """Cut short what keeps `apply` from returning."""

    async def undo(self) -> None:
        """It may be called while `apply` is under way, and after that has failed."""


class EdgeEffect:
    outlives_clone = heals_itself = False

    def __init__(self, id: str, plan: FaultPlan, fault: EdgeFault, seed: str, hub: CloneHub, state: FaultState) -> None:
        self._id, self._hub, self._state = id, hub, state
        self._rule = Rule(
            fault, plan.edges, seed, plan.probability, plan.first, plan.match, plan.strands, course=plan.course
        )

    async def apply(self) -> None:
        await self._hub.add_rule(self._id, self._rule)

    async def watch(self) -> None:
        first = None if self._rule.fault.lingers else self._rule.first
        while first and await self._hub.fired(self._id) < first:
            await self._check()
            await asyncio.sleep(COUNT_EVERY)
        if first:
            self._state.spent = time.monotonic()
        while isinstance(self._rule.fault, ForeignEdgeFault):
            await self._check()
            await asyncio.sleep(ASK_EVERY)

    async def count(self) -> None:
        self._state.fired = await self._hub.fired(self._id)
        self._state.lapsed, self._state.unread = await self._hub.unjudged(self._id)
        await self._check()

    async def hurry(self) -> None:
        """The hub never waits for a connection."""

    async def undo(self) -> None:
        await self._hub.remove_rule(self._id)

    async def _check(self) -> None:
        if isinstance(self._rule.fault, ForeignEdgeFault) and (crash := await self._hub.crash_of(self._id)):
            raise EffectError(crash)


class ServiceEffect:
    def __init__(self, action: ServiceAction, fault: ServiceFault, state: FaultState) -> None:
        self._action, self._state = action, state
        self.heals_itself = not fault.heal()
        self.outlives_clone = not all(isinstance(operation, Start | Thaw) for operation in fault.heal())

    async def apply(self) -> None:
        await self._action.begin()
        self._state.spent = time.monotonic() if self.heals_itself else None
        await self.count()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(ASK_EVERY)
            await self.count()

    async def count(self) -> None:
        self._state.fired, self._state.why_idle = self._action.fired, self._action.why_idle
        if self._action.failure:
            raise EffectError(self._action.failure)

    async def hurry(self) -> None:
        await self._action.hurry()

    async def undo(self) -> None:
        await self._action.heal()
        if self._action.is_stuck:
            raise EffectError(self._action.failure)
