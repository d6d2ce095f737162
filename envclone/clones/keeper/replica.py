"""One replica through its life: started, serving, broken by faults, healed, or crashed."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from envclone.faults.service import Freeze, Operation, Start, Stop
from envclone.runtimes.protocol import Address, Instance, StartError

Each = TypeVar("Each")


def by_label(service: str, replicas: Sequence[Each]) -> dict[str, Each]:
    """`stock` is the first, and of several each is also `stock/N`."""
    numbered = {f"{service}/{number}": each for number, each in enumerate(replicas, 1) if len(replicas) > 1}
    return ({service: replicas[0]} if replicas else {}) | numbered


class Replica:
    def __init__(self, instance: Instance, on_change: Callable[[], None]) -> None:
        self.addresses: Mapping[str, Address] | None = None
        """Where it serves; None while it does not."""
        self.trouble: str | None = None
        """How it ended or failed to come back, when no fault asked for that."""
        self.is_running = False
        """It has been started, and has not ended."""
        self._instance, self._on_change = instance, on_change
        self._life: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._turn = asyncio.Lock()
        # Faults may overlap, so it runs again only when the last of them has let go.
        self._stops = self._freezes = 0

    async def start(self) -> None:
        self.trouble = None
        self._settled.clear()
        try:
            await self._instance.start()
        except StartError as error:
            self._become(None, str(error))
        else:
            self.is_running = True
            self._on_change()
            self._life = asyncio.create_task(self._live())

    async def settled(self) -> None:
        """Wait until it serves, has failed, or is held down by a fault."""
        if not self._freezes:
            await self._settled.wait()

    async def perform(self, operation: Operation) -> bool:
        """Returns whether there was a living process for it to act on."""
        async with self._turn:
            was_alive = self._instance.is_alive
            if isinstance(operation, Stop):
                self._stops += 1
                if self._life:
                    self._life.cancel()
                # One that is asked to end may go on serving for a while.
                self._become(None, None, is_running=self.is_running and operation.signal != "SIGKILL")
                await self._instance.stop(operation.signal)
                self._become(None, None)
            elif isinstance(operation, Start):
                self._stops -= 1
                if not self._stops:
                    await self.start()
                    if self._freezes:
                        await self._instance.freeze()
            elif isinstance(operation, Freeze):
                self._freezes += 1
                await self._instance.freeze()
            else:
                self._freezes -= 1
                if not self._freezes:
                    await self._instance.thaw()
            return was_alive

    async def _live(self) -> None:
        try:
            self._become(await self._instance.ready(), None)
        except StartError as error:
            self._become(None, str(error))
        else:
            self._become(None, await self._instance.ended())

    def _become(
        self, addresses: Mapping[str, Address] | None, trouble: str | None, *, is_running: bool = False
    ) -> None:
        self.addresses, self.trouble = addresses, trouble or self.trouble
        self.is_running = is_running or addresses is not None
        self._settled.set()
        self._on_change()
