"""Ways out of the clone: a spare address for each allowed name."""

import socket
from dataclasses import dataclass
from functools import partial

from envclone.hub.network.addresses import as_text, spare_addresses
from envclone.hub.network.border import LEASE_SECONDS, Border, DialOutside
from envclone.hub.network.directory import Caller, Directory
from envclone.hub.network.gate import Gate, GateMaker
from envclone.hub.network.layout import Layout
from envclone.hub.network.packets import Handshake


@dataclass
class Lease:
    name: str
    segment: str
    address: str
    used: float


class Exits(Border):
    def __init__(self, layout: Layout, directory: Directory, make_gate: GateMaker, dial: DialOutside) -> None:
        super().__init__(layout, dial)
        self.leases: dict[str, Lease] = {}
        self._directory = directory
        self._make_gate = make_gate
        self._unused = {segment: iter(spare_addresses(layout, segment)) for segment in layout.segments}
        self._gates: dict[tuple[str, int], Gate] = {}

    def address_for(self, caller: Caller, name: str) -> str | None:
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
        self._let_out(accepted, self._name_for(source, target, port), port)
