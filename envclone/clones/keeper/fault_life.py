"""One fault from the time that it is added: waiting, in force, undone. Whatever goes wrong, it ends."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from envclone.clones.fault_state import DEFAULT_SECONDS, FaultEntry, FaultState
from envclone.clones.keeper.fault_effects import EdgeEffect, Effect
from envclone.clones.keeper.hubs import CloneHub
from envclone.graph.plan import FaultPlan
from envclone.model.units import show_duration

HURRY_EVERY = 0.05
LATEST_SECONDS, LATEST_SHARE = 0.6, 0.1
"""How late a fault may begin in a hub that is far away: the longer of that time, and that share of its own."""


class FaultLife:
    def __init__(
        self,
        id: str,
        plan: FaultPlan,
        effect: Effect,
        state: FaultState,
        hub: CloneHub,
        redact: Callable[[str], str],
        patience: float,
        *,
        is_far: bool = False,
    ) -> None:
        """`patience` is how long any one step may take."""
        self.id, self.plan, self.effect, self.state = id, plan, effect, state
        self._hub, self._redact, self._patience, self._is_far = hub, redact, patience, is_far
        # The first two are also set if it never will be.
        self._begun, self._applied, self._lifted, self._timed = (asyncio.Event() for _ in range(4))
        self._start = self._end = self._expiry = math.inf
        # The hub picks such a fault's items, so it has the rule all along. The timers only say when they are due.
        self._is_by_item = plan.course is not None and plan.course.items is not None
        self._is_due, self._is_under_load = True, True
        self._overrun: str | None = None
        self._hurrying: asyncio.Task[None] | None = None
        self.task = asyncio.create_task(self._live())

    async def ready(self, *, under_load: bool) -> None:
        """A restart would be over before the first request if a workload waited for it."""
        self._is_under_load = under_load
        if self._is_by_item:
            await self._applied.wait()
        if not self.plan.after:
            await (self._begun if under_load and self.effect.heals_itself else self._applied).wait()

    def set_timers(self, origin: float, workload_seconds: float | None) -> None:
        """A trial's fault that outlasts what its workload can take has failed, since nobody came to lift it."""
        self._start, duration = origin + self.plan.after, self.plan.duration
        self._expiry = origin + (workload_seconds or 0)
        if workload_seconds is None or (duration and self.plan.after + duration <= workload_seconds):
            self._end = self._start + (duration or DEFAULT_SECONDS)
        else:
            self._end, self._is_due = origin + workload_seconds, self.plan.after < workload_seconds
            self._overrun = f"expired after {show_duration(workload_seconds)}, longer than the workload should take"
        self._timed.set()

    def lift(self, *, hurry: bool) -> None:
        self._lifted.set()
        if self.state.phase == "active":
            self.state.phase = "lifting"
        if hurry and not self._applied.is_set():
            self._hurrying = self._hurrying or asyncio.create_task(self._hurry())

    async def entry(self) -> FaultEntry:
        if self.state.phase == "active" and self._applied.is_set():
            await self._step(self.effect.count())
        is_ahead = self.state.phase in ("waiting", "active") and self._timed.is_set()
        return FaultEntry(self.id, self.plan, self.state, max(0.0, self._end - time.monotonic()) if is_ahead else 0.0)

    async def _live(self) -> None:
        is_undone = True
        if self._is_by_item and self.plan.after:
            await self._apply()
        if self.plan.after:
            await self._until(lambda: min(self._start, self._end))
        if self._is_due and not self._lifted.is_set():
            is_undone = await self._take_effect()
        elif self._applied.is_set():
            is_undone = await self._undo()
            await self._step(self.effect.count())
        self.state.phase = "stuck" if not is_undone else "failed" if self.state.failure else "ended"
        self._begun.set()
        self._applied.set()

    async def _take_effect(self) -> bool:
        """Returns whether it could be undone."""
        state = self.state
        state.phase = "active"
        await self._step(self._note_calls_at_start())
        state.started = self._now_or(self._start)
        acting = asyncio.create_task(self._act())
        self._begun.set()
        await self._until(lambda: self._end)
        if not self._lifted.is_set():
            state.failure = state.failure or self._overrun
        if self._is_by_item:
            await self._note_end()
            await self._until(lambda: self._end if self._overrun else self._expiry)
        state.phase = "lifting"
        # The undoing is what cuts a slow beginning short.
        undoing = None if self._applied.is_set() else asyncio.create_task(self._undo())
        await self._applied.wait()
        acting.cancel()
        if state.ended is None:
            await self._note_end()
        is_undone = await (undoing or self._undo())
        await self._step(self.effect.count())
        return is_undone

    def _now_or(self, due: float) -> float:
        """A timer that is late must not move an item out of the time that is measured."""
        return min(due, time.monotonic()) if self._is_by_item else time.monotonic()

    async def _note_end(self) -> None:
        self.state.ended = self._now_or(self._end)
        await self._step(self._note_calls_at_end())

    async def _apply(self) -> None:
        if not self._applied.is_set():
            await self._step(self.effect.apply())
            self._applied.set()

    async def _act(self) -> None:
        self._check_lateness()
        await self._apply()
        if isinstance(self.effect, EdgeEffect):  # A service may take its time to stop.
            self._check_lateness()
        if self.effect.heals_itself and not self._is_under_load:
            self.lift(hurry=False)
        await self._step(self.effect.watch(), is_endless=True)

    def _check_lateness(self) -> None:
        """The workload goes on while the way to the cluster is cut, and the fault would still end on time."""
        if self._is_far and self._is_under_load and self.plan.after and not self._is_by_item:
            late = time.monotonic() - self._start
            if late > max(LATEST_SECONDS, LATEST_SHARE * (self.plan.duration or 0)):
                why = f"began {show_duration(late)} late, since the cluster was slow to reach"
                self.state.failure = self.state.failure or why

    async def _undo(self) -> bool:
        if reason := await self._attempt(self.effect.undo(), self._patience):
            earlier = self.state.failure
            self.state.failure = f"could not be lifted: {reason}"
            if earlier and earlier.startswith("failed: ") and reason not in earlier:
                self.state.failure += f"; before that, it {earlier}"
        return reason is None

    async def _note_calls_at_start(self) -> None:
        self.state.calls_at_start = await self._hub.calls()
        if self.plan.instances:
            self.state.uses_at_start = await self._hub.uses()

    async def _note_calls_at_end(self) -> None:
        self.state.calls_at_end = await self._hub.calls()
        if self.plan.instances:
            self.state.uses_at_end = await self._hub.uses()

    async def _step(self, step: Awaitable[None], *, is_endless: bool = False) -> None:
        """A fault that fails is lifted at once."""
        if reason := await self._attempt(step, None if is_endless else self._patience):
            self.state.failure = self.state.failure or f"failed: {reason}"
            self.lift(hurry=False)

    async def _attempt(self, step: Awaitable[None], seconds: float | None) -> str | None:
        try:
            async with asyncio.timeout(seconds) as limit:
                await step
        except Exception as error:
            if seconds and limit.expired():
                return f"it was given up after {show_duration(seconds)}"
            return self._redact(str(error) or repr(error))
        return None

    async def _until(self, moment: Callable[[], float]) -> None:
        """Or until it is lifted. The moment is known only once the timers are set."""

        async def sleep() -> None:
            await self._timed.wait()
            await asyncio.sleep(max(0, moment() - time.monotonic()))

        waits = [asyncio.create_task(sleep()), asyncio.create_task(self._lifted.wait())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()

    async def _hurry(self) -> None:
        await self._begun.wait()
        while not self._applied.is_set():
            with suppress(Exception):  # What it was to cut short has a limit of its own.
                await self.effect.hurry()
            await asyncio.sleep(HURRY_EVERY)
