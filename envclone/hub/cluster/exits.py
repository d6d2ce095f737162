"""Ways out of the clone: spare Services, each of which stands for one allowed name at a time."""

import socket
from functools import partial

from envclone.hub.cluster.doors import Door
from envclone.hub.cluster.front import Front
from envclone.hub.cluster.roster import Roster
from envclone.hub.network.border import LEASE_SECONDS, Border
from envclone.hub.network.directory import Caller


class Exits(Border):
    _leases: dict[str, tuple[str | None, float]]
    """By address: the name, and when it was last used."""

    def open(self, spares: list[Front], roster: Roster) -> None:
        self._leases = {front.address: (None, -LEASE_SECONDS) for front in spares}
        for front in spares:
            for port, own_port in front.tcp.items():
                Door(own_port, roster, partial(self._admit, front.address, port)).open()

    def address_for(self, caller: Caller, name: str) -> str | None:
        now = self._loop.time()
        held = (address for address, (holder, _) in self._leases.items() if holder == name)
        idle = (address for address, (_, used) in self._by_use() if now - used >= LEASE_SECONDS)
        if address := next(held, None) or next(idle, None):
            self._leases[address] = name, now
        return address

    def _by_use(self) -> list[tuple[str, tuple[str | None, float]]]:
        return sorted(self._leases.items(), key=lambda lease: lease[1][1])

    def _admit(self, address: str, port: int, caller: Caller, accepted: socket.socket) -> None:
        name, _ = self._leases[address]
        self._leases[address] = name, self._loop.time()
        self._let_out(accepted, name if name and self.permits(caller, name, port) else None, port)
