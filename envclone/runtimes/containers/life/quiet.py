"""Telling from a container's CPU that it has finished starting."""

import asyncio
import time

from envclone.runtimes.containers.life.handle import Handle

IDLE_SHARE = 0.03


class Quiet:
    """Watches while it is entered."""

    def __init__(self, handle: Handle, window: float) -> None:
        self._handle, self._window = handle, window
        self.is_quiet = False
        self.seconds = 0.0
        """How long it has been quiet, all told."""

    def __enter__(self) -> "Quiet":
        self._watch = asyncio.create_task(self._sample())
        return self

    def __exit__(self, *_: object) -> None:
        self._watch.cancel()

    async def _sample(self) -> None:
        used, then = None, 0.0
        while True:
            await asyncio.sleep(self._window)
            before, used, now = used, await self._handle.cpu_seconds(), time.monotonic()
            is_known = before is not None and used is not None and self._handle.thawed.is_set()
            self.is_quiet = is_known and (used or 0) - (before or 0) <= IDLE_SHARE * (now - then)
            self.seconds += (now - then) * self.is_quiet
            then = now
