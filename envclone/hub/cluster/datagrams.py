"""The UDP ports that members declare."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from envclone.hub.backends import Address
from envclone.hub.cluster.roster import Roster
from envclone.hub.network.directory import Directory
from envclone.hub.network.flows import LONGEST_DATAGRAM
from envclone.hub.network.packets import Datagram
from envclone.hub.network.wire import roomy


class Datagrams:
    """To `Flows` it speaks of the layout's addresses."""

    def __init__(self, directory: Directory, roster: Roster) -> None:
        self._directory, self._roster = directory, roster
        self._sockets: dict[Address, socket.socket] = {}

    def for_flows(self, on_datagram: Callable[[Datagram], None]) -> "Datagrams":
        self._on_datagram = on_datagram
        return self

    def listen(self, addresses: list[str], port: int, own_port: int) -> None:
        if (addresses[0], port) not in self._sockets:
            sock = roomy(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            sock.bind(("", own_port))
            self._sockets.update({(address, port): sock for address in addresses})
            asyncio.get_running_loop().add_reader(sock, self._read, sock, addresses, port)

    def send(self, source: Address, target: Address, data: bytes) -> None:
        if pod := self._roster.pod_meant(target[0]):
            with suppress(OSError):  # Datagrams may be lost.
                self._sockets[source].sendto(data, (pod, target[1]))

    def refuse(self, datagram: Datagram) -> None:
        """That would take a raw socket, so it is only lost."""

    def _read(self, sock: socket.socket, addresses: list[str], port: int) -> None:
        try:
            data, (pod, source_port) = sock.recvfrom(LONGEST_DATAGRAM)
        except OSError:
            return
        if caller := self._roster.caller_at(pod):
            shared = (address for address in addresses if self._directory.caller_of(caller.own_address, address))
            if target := next(shared, None):
                self._on_datagram(Datagram((caller.own_address, source_port), (target, port), data, b""))
