"""One replica through its life: started, serving, broken by faults, healed, or crashed."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import TypeVar

from envclone.faults.service import Freeze, Operation, Start, Stop, Thaw
from envclone.runtimes.body import Body, Embodied
from envclone.runtimes.protocol import Address, FaultError, Instance, StartError

Each = TypeVar("Each")
HURRY_EVERY = 0.05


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
        self.starts = 0
        self.strains: list[str] = []
        """The kinds of the faults under which it may end without having crashed."""
        self.shares: list[float] = []
        self.memory_limits: list[int] = []
        self.remarks: list[str] = []
        """What is worth a warning, in sentences that continue its name."""
        self._is_excused = False
        self._owed: list[Callable[[], Coroutine[None, None, None]]] = []
        self._instance, self._on_change = instance, on_change
        self._life: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()
        self._turn = asyncio.Lock()
        # Faults may overlap, so it runs again only when the last of them has let go.
        self._stops = self._freezes = 0

    @property
    def is_alive(self) -> bool:
        return self._instance.is_alive

    @property
    def is_unharmed(self) -> bool:
        """It serves, and has done so ever since its first start."""
        return self.starts == 1 and self.addresses is not None and self.is_alive and not (self.trouble or self.remarks)

    @property
    def body(self) -> Body:
        if not isinstance(self._instance, Embodied):
            raise FaultError("it has no process of its own")
        return self._instance.body

    async def start(self) -> None:
        self.trouble, self._is_excused = None, False
        self.starts += 1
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
                await self._stop(operation.signal)
            elif isinstance(operation, Start):
                self._stops -= 1
                if not self._stops:
                    await self._start_again()
            elif isinstance(operation, Freeze):
                self._freezes += 1
                await self._instance.freeze()
            elif isinstance(operation, Thaw):
                self._freezes -= 1
                if not self._freezes:
                    await self._instance.thaw()
            else:
                raise FaultError(f"{type(operation).__name__} must be the only operation that a fault begins with")
            while self._owed and self.body.can_run:
                await self._owed.pop(0)()
            return was_alive

    async def hurry(self) -> None:
        """Cut short a stop that waits for it to go."""
        if isinstance(self._instance, Embodied):
            await self._instance.hurry()

    async def restart(self, grace: float) -> bool:
        """Returns whether it was running. One that a fault holds down stays so."""
        async with self._turn:
            if self._stops or not (self.is_alive or self.is_running):
                return False
            stopping = asyncio.create_task(self._stop("SIGTERM"))
            await asyncio.wait([stopping], timeout=grace)
            while not stopping.done():
                await self.hurry()
                await asyncio.wait([stopping], timeout=HURRY_EVERY)
            stopping.result()
            await self._start_again()
            return True

    async def revive(self, *, is_patient: bool = False) -> None:
        """Start it afresh if it has ended. Unless `is_patient`, also if it is starting, as that may be doomed."""
        if self._stops:
            return
        async with self._turn:
            is_harmed = self._is_excused or not self.is_alive or (self.addresses is None and not is_patient)
            if is_harmed and not self._stops:
                await self._stop("SIGKILL")
                await self._start_again()

    async def pause(self) -> None:
        """Until `resume`, which must follow even a failure. Faults wait for that."""
        await self._turn.acquire()
        if not self._freezes:
            await self._instance.freeze()

    async def resume(self) -> None:
        try:
            if not self._freezes:
                await self._instance.thaw()
        finally:
            self._turn.release()

    def abandon(self) -> None:
        """Stop watching it, as it may be about to be ended along with the others."""
        self._settled.set()
        if self._life:
            self._life.cancel()

    def watch_again(self) -> None:
        """It was abandoned while it served, and has been kept after all."""
        self._life = asyncio.create_task(self._watch())

    def when_running(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        """Do it once the faults that hold it down or paused have let go."""
        self._owed.append(work)

    async def _stop(self, signal_name: str) -> None:
        if self._life:
            self._life.cancel()
        # One that is asked to end may go on serving for a while.
        self._become(None, None, is_running=self.is_running and signal_name != "SIGKILL")
        await self._instance.stop(signal_name)
        self._become(None, None)

    async def _start_again(self) -> None:
        await self.start()
        if self._freezes:
            await self._instance.freeze()

    async def _live(self) -> None:
        try:
            self._become(await self._instance.ready(), None)
        except StartError as error:
            self._become(None, str(error))
        else:
            await self._watch()

    async def _watch(self) -> None:
        self._become(None, await self._instance.ended())

    def _become(
        self, addresses: Mapping[str, Address] | None, trouble: str | None, *, is_running: bool = False
    ) -> None:
        if trouble and self.strains:
            self.remarks.append(f"{trouble} under the fault {self.strains[-1]}")
            trouble, self._is_excused = None, True
        self.addresses, self.trouble = addresses, trouble or self.trouble
        self.is_running = is_running or addresses is not None
        self._settled.set()
        self._on_change()
