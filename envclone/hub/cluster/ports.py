"""The TCP ports of members. One refuses until it is first open, so that wait loops work.

From then on the hub accepts even for a callee that is down, and resets. A refusal by the kernel could not be counted.
"""

import asyncio
import socket
from collections.abc import Mapping

from envclone.hub.backends import Addresses
from envclone.hub.cluster.doors import Door
from envclone.hub.cluster.probes import OpenPorts
from envclone.hub.cluster.roster import Roster
from envclone.hub.hub import Hub
from envclone.hub.network.directory import Caller, product_at, route_to
from envclone.hub.network.intercepted import TlsEnding
from envclone.hub.network.layout import Member
from envclone.hub.peer import reset

FIRST_PAUSE, GROWTH, LONGEST_PAUSE = 0.02, 1.05, 2.0


class Port:
    def __init__(
        self, hub: Hub, roster: Roster, member: Member, number: int, replica: int | None, own_port: int
    ) -> None:
        self.callee, _ = product_at(member, number)
        self.tls: TlsEnding | None = None
        self._hub, self._member, self._number, self._replica = hub, member, number, replica
        self.door = Door(own_port, roster, self._admit)
        self._serving: Mapping[int, str] = {}
        self._probing: asyncio.Task[None] | None = None

    def await_member(self) -> None:
        """Until it first serves, a Compose service refuses, and any other keeps its callers waiting."""
        self.door.shut()
        if self.tls or (self._member.holds and self._number in self._member.products):
            self.door.open()
        else:
            self.set_backends([])

    def set_backends(self, addresses: Addresses) -> None:
        self._hub.set_backends(self.callee, addresses, self._replica)
        if addresses:
            self.door.open()

    def set_serving(self, serving: Mapping[int, str], ports: OpenPorts) -> None:
        """`serving` has the pod's address of each replica that runs."""
        self._serving = {number: pod for number, pod in serving.items() if self._replica in (None, number)}
        if self._probing:
            self._probing.cancel()
        self._probing = asyncio.create_task(self._probe(ports))
        self.publish(ports)

    def publish(self, ports: OpenPorts) -> None:
        every = {number: (pod, self._number) for number, pod in self._serving.items()}
        if listening := {number: address for number, address in every.items() if ports.has(*address)}:
            self.set_backends(listening)
        else:  # Connections from the host pass no door.
            self._hub.set_backends(self.callee, every, self._replica)

    async def _probe(self, ports: OpenPorts) -> None:
        pause = FIRST_PAUSE
        while unsure := [pod for pod in self._serving.values() if not ports.has(pod, self._number)]:
            await asyncio.gather(*(ports.among(pod, [self._number]) for pod in unsure))
            await asyncio.sleep(pause := min(pause * GROWTH, LONGEST_PAUSE))

    def _admit(self, caller: Caller, accepted: socket.socket) -> None:
        if caller.member.names.keys().isdisjoint(self._member.names):
            reset(accepted)
        elif self.tls:
            self.tls.admit(caller, accepted)
        else:
            self._hub.admit(route_to(caller, self._member, self._number, self._replica), accepted)
