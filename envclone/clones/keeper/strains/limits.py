"""Limits on CPU and memory. Where several overlap, the tightest holds."""

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress

from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.strains.strain import OnReplica
from envclone.runtimes.protocol import FaultError

LOOK_EVERY = 0.1


class Limit(OnReplica):
    """It has fired only once the service has run into it: one that was never reached has tested nothing."""

    _never_reached: str

    def __init__(self, kind: str, replica: Replica, times_reached: Callable[[], Awaitable[int]]) -> None:
        super().__init__(kind, replica)
        self._times_reached, self._count, self._is_reached = times_reached, 0, False
        self._watching: asyncio.Task[None] | None = None

    @property
    def fired(self) -> int:
        return self._is_reached

    @property
    def why_idle(self) -> str | None:
        return self._never_reached if super().fired else None

    async def _apply(self) -> None:
        self._count = await self._times_reached()
        await self._impose()
        self._watching = asyncio.create_task(self._watch())

    async def _undo(self) -> None:
        if self._watching:
            self._watching.cancel()
        await self._lift()
        if self._watching and not self._is_reached:
            await self._hear_of_its_end()
            await self._look()

    async def _watch(self) -> None:
        while not await self._look():
            await asyncio.sleep(LOOK_EVERY)

    async def _look(self) -> bool:
        with suppress(FaultError):  # A count that cannot be read is no sign of an effect.
            before, self._count = self._count, await self._times_reached()
            self._is_reached = self._count > before
        return self._is_reached

    @abstractmethod
    async def _impose(self) -> None: ...

    @abstractmethod
    async def _lift(self) -> None: ...


class CpuLimit(Limit):
    _never_reached = "the service never needed more than its share; give it a smaller `share`, or more load"
    _harms_a_start = False

    def __init__(self, kind: str, replica: Replica, share: float) -> None:
        super().__init__(kind, replica, lambda: replica.body.times_throttled())
        self._share, self._is_imposed = share, False

    async def _impose(self) -> None:
        self._replica.shares.append(self._share)
        self._is_imposed = True
        await self._replica.body.limit_cpu(min(self._replica.shares))

    async def _lift(self) -> None:
        if self._is_imposed:
            self._replica.shares.remove(self._share)
            await self._replica.body.limit_cpu(min(self._replica.shares, default=None))


class MemoryLimit(Limit):
    _never_reached = "the service never needed more than its limit; give it a smaller `limit`, or more load"

    def __init__(self, kind: str, replica: Replica, limit: int | None) -> None:
        super().__init__(kind, replica, lambda: replica.body.times_out_of_memory())
        self._wanted, self._limit = limit, 0

    async def _impose(self) -> None:
        self._limit = self._wanted or await self._replica.body.memory_held() // 2
        if not self._limit:
            raise FaultError("it holds no memory of which to take half, as it is not running; give a `limit`")
        self._replica.memory_limits.append(self._limit)
        await self._replica.body.limit_memory(min(self._replica.memory_limits))

    async def _lift(self) -> None:
        if self._limit:
            self._replica.memory_limits.remove(self._limit)
            await self._replica.body.limit_memory(min(self._replica.memory_limits, default=None))
