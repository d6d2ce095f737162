"""A clone's hub starts once, and replicas wait for it from before anyone has asked for it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from envclone.hub.tunnel.remote import RemoteHub
from envclone.runtimes.containers.background import shared

H = TypeVar("H", bound=RemoteHub)


class HubOpening(Generic[H]):
    def __init__(self) -> None:
        self.has_begun = asyncio.Event()
        self._hub: asyncio.Task[H]

    async def open(self, begin: Callable[[], Coroutine[Any, Any, H]]) -> H:
        if not self.has_begun.is_set():
            self._hub = shared(begin())
            self.has_begun.set()
        return await self._hub

    async def running(self) -> H:
        await self.has_begun.wait()
        return await asyncio.shield(self._hub)
