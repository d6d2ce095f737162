"""Whether the cluster routes a Service yet. That comes a second or so after it is made or changed."""

import asyncio
import socket
from collections.abc import Callable

from envclone.hub.cluster.front import KNOCK_PORT, Front
from envclone.hub.cluster.probes import connects
from envclone.hub.listener import Listener

PATIENCE, GUESS, KNOCK_SECONDS, PAUSE = 8.0, 1.5, 0.1, 0.05


class Routes:
    """The hub calls itself through each. Where a pod cannot do that, it can only give them time."""

    def __init__(self, on_routed: Callable[[], None]) -> None:
        self._on_routed = on_routed
        self._pending: dict[str, asyncio.Task[None]] = {}
        self._patience, self._has_worked = PATIENCE, False
        self._listener = Listener(socket.create_server(("", KNOCK_PORT), backlog=socket.SOMAXCONN), _close_both)

    def has(self, front: Front) -> bool:
        return front.address not in self._pending

    def expect(self, front: Front) -> None:
        if earlier := self._pending.get(front.address):
            earlier.cancel()
        self._pending[front.address] = asyncio.create_task(self._knock(front))

    async def ready(self) -> None:
        while self._pending:
            await asyncio.wait(list(self._pending.values()))

    async def _knock(self, front: Front) -> None:
        loop = asyncio.get_running_loop()
        began = loop.time()
        # Where it works at all, a Service that is late is only waiting its turn.
        while loop.time() - began < (4 * PATIENCE if self._has_worked else self._patience):
            if await connects(front.address, front.knock, KNOCK_SECONDS):
                self._has_worked = True
                break
            await asyncio.sleep(PAUSE)
        else:
            self._patience = GUESS
        if self._pending.get(front.address) is asyncio.current_task():  # A cancellation can be lost in wait_for.
            del self._pending[front.address]
            self._on_routed()


def _close_both(accepted: socket.socket, reserve: socket.socket) -> None:
    accepted.close()
    reserve.close()
