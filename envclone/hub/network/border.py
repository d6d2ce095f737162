"""The edge of a clone: which outside hosts a caller may reach, and a record of what was refused."""

import asyncio
import socket
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable

from envclone.hub.network.directory import Caller
from envclone.hub.network.layout import Layout
from envclone.hub.network.outside import may_reach
from envclone.hub.peer import Peer, reset

DialOutside = Callable[[str, int], Awaitable[socket.socket]]
Refusal = tuple[str, str, int | None]

MOST_REFUSALS = 200
# Programs keep an address whatever its TTL: Java for 30 seconds. One that is given away too soon leads them astray.
LEASE_SECONDS = 120.0
READ_SIZE = 256 << 10


class Border(ABC):
    def __init__(self, layout: Layout, dial: DialOutside) -> None:
        self.refusals: dict[Refusal, None] = {}
        self._layout, self._dial = layout, dial
        self._loop = asyncio.get_running_loop()
        self._dialling: set[asyncio.Task[None]] = set()
        self._scratch = memoryview(bytearray(READ_SIZE if layout.allow else 0))

    @abstractmethod
    def address_for(self, caller: Caller, name: str) -> str | None:
        """Where the hub answers for that outside name. None if all the spare addresses are in use."""

    def permits(self, caller: Caller, name: str, port: int | None) -> bool:
        """What it does not permit, it records."""
        if may_reach(name, port, self._layout.allow, self._layout.never):
            return True
        if len(self.refusals) < MOST_REFUSALS:
            self.refusals[caller.member.name, name, port] = None
        return False

    def _let_out(self, accepted: socket.socket, name: str | None, port: int) -> None:
        if name:
            task = self._loop.create_task(self._join(accepted, name, port))
            self._dialling.add(task)
            task.add_done_callback(self._dialling.discard)
        else:
            reset(accepted)

    async def _join(self, accepted: socket.socket, name: str, port: int) -> None:
        try:
            dialled = await self._dial(name, port)
        except (OSError, asyncio.TimeoutError):
            reset(accepted)
            return
        inside, outside = (Peer(sock, self._scratch, lambda: None) for sock in (accepted, dialled))
        for peer, other in ((inside, outside), (outside, inside)):
            peer.other, peer.on_data, peer.on_end = other, other.send, other.end
            peer.adopt()
