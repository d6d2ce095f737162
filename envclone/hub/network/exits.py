"""Ways out of the clone: a spare address for each allowed name, and a record of what was refused."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from envclone.hub.network.addresses import as_text, spare_addresses
from envclone.hub.network.directory import Caller, Directory
from envclone.hub.network.gate import Gate, GateMaker
from envclone.hub.network.layout import Layout
from envclone.hub.network.outside import may_reach
from envclone.hub.network.packets import Handshake
from envclone.hub.peer import Peer, reset

DialOutside = Callable[[str, int], Awaitable[socket.socket]]
Refusal = tuple[str, str, int | None]

MOST_REFUSALS = 200
# Programs keep an address whatever its TTL: Java for 30 seconds. One that is given away too soon leads them astray.
LEASE_SECONDS = 120.0
READ_SIZE = 256 << 10


@dataclass
class Lease:
    name: str
    segment: str
    address: str
    used: float


class Exits:
    def __init__(self, layout: Layout, directory: Directory, make_gate: GateMaker, dial: DialOutside) -> None:
        self.refusals: dict[Refusal, None] = {}
        self.leases: dict[str, Lease] = {}
        self._layout = layout
        self._directory = directory
        self._make_gate = make_gate
        self._dial = dial
        self._loop = asyncio.get_running_loop()
        self._unused = {segment: iter(spare_addresses(layout, segment)) for segment in layout.segments}
        self._gates: dict[tuple[str, int], Gate] = {}
        self._dialling: set[asyncio.Task[None]] = set()
        self._scratch = memoryview(bytearray(READ_SIZE if layout.allow else 0))

    def permits(self, caller: Caller, name: str, port: int | None) -> bool:
        """What it does not permit, it records."""
        if may_reach(name, port, self._layout.allow, self._layout.never):
            return True
        if len(self.refusals) < MOST_REFUSALS:
            self.refusals[caller.member.name, name, port] = None
        return False

    def address_for(self, caller: Caller, name: str) -> str | None:
        """None if all the spare addresses are in use."""
        now = self._loop.time()
        leases = [lease for lease in self.leases.values() if lease.segment == caller.segment]
        lease = next((lease for lease in leases if lease.name == name), None)
        if lease is None and (number := next(self._unused[caller.segment], None)):
            lease = self.leases[as_text(number)] = Lease(name, caller.segment, as_text(number), now)
        elif lease is None:
            lease = min(leases, key=lambda lease: lease.used, default=None)
            if lease is None or now - lease.used < LEASE_SECONDS:
                return None
            lease.name = name
            for (address, _), gate in self._gates.items():
                if address == lease.address:
                    gate.shut()
        lease.used = now
        return lease.address

    def knock(self, syn: Handshake) -> bool:
        """Whether it is let in."""
        address, port = syn.target
        if self._name_for(syn.source[0], address, port) is None:
            return False
        if syn.target not in self._gates:
            self._gates[syn.target] = self._make_gate([address], port, partial(self._admit, port))
        gate = self._gates[syn.target]
        gate.knock(syn)
        self._loop.call_soon(gate.open)
        return True

    def _name_for(self, source: str, target: str, port: int) -> str | None:
        caller, lease = self._directory.callers.get(source), self.leases.get(target)
        if not (caller and lease and lease.segment in caller.member.names and self.permits(caller, lease.name, port)):
            return None
        lease.used = self._loop.time()
        return lease.name

    def _admit(self, port: int, accepted: socket.socket, source: str, target: str) -> None:
        if name := self._name_for(source, target, port):
            task = self._loop.create_task(self._join(accepted, name, port))
            self._dialling.add(task)
            task.add_done_callback(self._dialling.discard)
        else:
            reset(accepted)

    async def _join(self, accepted: socket.socket, name: str, port: int) -> None:
        try:
            dialled = await self._dial(name, port)
        except (OSError, asyncio.TimeoutError):  # noqa: UP041  The hub's image may have Python 3.10, where they differ.
            reset(accepted)
            return
        inside, outside = (Peer(sock, self._scratch, lambda: None) for sock in (accepted, dialled))
        for peer, other in ((inside, outside), (outside, inside)):
            peer.other, peer.on_data, peer.on_end = other, other.send, other.end
            peer.adopt()
