"""One replica as a pod. Only ports that its Service lists can be called, so those that no file names are looked for."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Set
from contextlib import suppress

from envclone.runtimes.containers.background import shared
from envclone.runtimes.containers.instance import ContainerInstance
from envclone.runtimes.containers.life.ports import listening
from envclone.runtimes.protocol import Address, StartError

FIRST_PAUSE, GROWTH, LOOKS = 0.2, 1.5, 14
Widen = Callable[[Set[int], bool], Awaitable[None]]
"""Gets ports that are open, and whether the service is ready. It returns once they can be called."""


class PodInstance(ContainerInstance):
    widen: Widen
    has_unknown_ports = False
    _looking: asyncio.Task[None] | None = None

    async def start(self) -> None:
        await super().start()
        if self.has_unknown_ports and not self._looking:
            self._looking = shared(self._keep_looking())

    async def ready(self) -> Mapping[str, Address]:
        addresses = await super().ready()
        await self._settle()
        return addresses

    async def healthy(self) -> None:
        await super().healthy()
        await self._settle()

    async def _settle(self) -> None:
        try:
            await self.widen(await self._open_ports(), True)
        except OSError as error:
            raise StartError(f"could not be given its ports in the cluster: {error}") from None

    async def _keep_looking(self) -> None:
        """For about two minutes: a port may open before the service is ready, or long after it seemed to be."""
        for look in range(LOOKS):
            with suppress(OSError):
                await self.widen(await self._open_ports(), False)
            await asyncio.sleep(FIRST_PAUSE * GROWTH**look)
            if self._is_retired:
                return

    async def _open_ports(self) -> set[int]:
        found = await listening(self._handle) if self.has_unknown_ports and self.is_alive else ()
        return {port for port, is_local in found if not is_local}
