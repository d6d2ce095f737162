"""What all strains have in common."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Protocol

from envclone.clones.keeper.replica import Replica

LOOK_EVERY, LATEST_NEWS = 0.01, 5.0
LOOKS_FOR_REMARK = 10


class InForce(Protocol):
    """`begin` and `end` raise with the reason. `end` follows `begin` on every path, and never overlaps it."""

    @property
    def fired(self) -> int: ...

    @property
    def failure(self) -> str | None:
        """What went wrong between the two."""

    @property
    def why_idle(self) -> str | None: ...

    async def begin(self) -> None: ...

    def interrupt(self) -> None:
        """Make `begin` return soon."""

    async def end(self) -> None: ...


class OnReplica(ABC):
    """A replica that ends under it has not crashed, and is started again when it is lifted."""

    _harms_a_start = True

    def __init__(self, kind: str, replica: Replica) -> None:
        self._kind, self._replica = kind, replica
        self._is_applied = self._has_met = self._is_over = self._had_crashed = False
        self._starts = replica.starts

    @property
    def fired(self) -> int:
        """One that another fault held down meets it only if it starts again in time."""
        return self._is_applied and (self._has_met or (not self._is_over and self._replica.starts > self._starts))

    @property
    def failure(self) -> str | None:
        return None

    @property
    def why_idle(self) -> str | None:
        return None

    async def begin(self) -> None:
        replica = self._replica
        self._has_met, self._starts, self._had_crashed = replica.is_alive, replica.starts, replica.trouble is not None
        replica.strains.append(self._kind)
        await self._apply()
        self._is_applied = True

    def interrupt(self) -> None:  # noqa: B027
        """Most begin in a moment."""

    async def end(self) -> None:
        self._has_met, self._is_over = self._has_met or self._replica.starts > self._starts, True
        try:
            await self._undo()
        finally:
            try:
                if not self._had_crashed:
                    await self._hear_of_its_end()
                    await self._replica.revive(is_patient=not self._harms_a_start)
            finally:
                self._replica.strains.remove(self._kind)

    async def _hear_of_its_end(self) -> None:
        """News of an end that came after the lift would count as a crash, and nothing would start it again."""
        replica = self._replica
        with suppress(TimeoutError):
            async with asyncio.timeout(LATEST_NEWS):
                while replica.is_alive and await replica.body.is_dying():
                    await asyncio.sleep(LOOK_EVERY)
        # How it ended is noted a few turns of the loop later, unless its `restart` policy takes it in hand.
        for _ in range(LOOKS_FOR_REMARK):
            if replica.is_running and not replica.is_alive:
                await asyncio.sleep(LOOK_EVERY)

    @abstractmethod
    async def _apply(self) -> None: ...

    @abstractmethod
    async def _undo(self) -> None: ...
