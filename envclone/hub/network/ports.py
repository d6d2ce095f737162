"""The TCP ports of members: a gate is open just while the member is known to take connections there."""

import asyncio
import socket
from collections.abc import Callable, Mapping, Sequence

from envclone.hub.backends import Addresses
from envclone.hub.hub import Hub
from envclone.hub.network.directory import Directory, product_at, route_to
from envclone.hub.network.gate import Gate, GateMaker
from envclone.hub.network.layout import Member
from envclone.hub.network.packets import Handshake
from envclone.hub.network.probes import open_ports
from envclone.hub.peer import reset

Serving = Mapping[int, Sequence[str]]
"""The numbers of the replicas that run, each with its real addresses."""


def narrowed(serving: Serving, replica: int | None) -> Serving:
    return {number: addresses for number, addresses in serving.items() if replica in (None, number)}


class Port:
    """A port with nothing to probe: that of a member on the host."""

    def __init__(
        self,
        hub: Hub,
        directory: Directory,
        make_gate: GateMaker,
        member: Member,
        number: int,
        replica: int | None = None,
    ) -> None:
        self.callee, _ = product_at(member, number)
        self._is_known = number in member.products
        self._hub = hub
        self._directory = directory
        self._member = member
        self._number = number
        self._replica = replica
        self._gate: Gate = make_gate(directory.virtual_addresses(member, replica), number, self._admit)

    def hold(self) -> None:
        """Accept, and leave the connections waiting in the hub until it is given backends."""
        self._gate.open()

    def await_member(self) -> None:
        """Until it first serves, a Compose service refuses, and any other keeps its callers waiting."""
        if self._member.holds:
            self.hold()
        else:
            self.set_backends([])

    def set_backends(self, addresses: Addresses) -> None:
        self._hub.set_backends(self.callee, addresses, self._replica)
        if addresses:
            self._gate.open()
        else:
            self._gate.shut()

    def knock(self, syn: Handshake) -> None:
        self._gate.knock(syn)
        self._refuse([syn])

    def _refuse(self, syns: Sequence[Handshake]) -> None:
        for syn in self._gate.refuse(syns):
            caller = self._directory.caller_of(syn.source[0], syn.target[0])
            # Retries against a callee that is down are calls. A scan of ports that were never open is not.
            if caller and (self._is_known or self._gate.was_ever_open):
                self._hub.count(route_to(caller, self._member, self._number))

    def _admit(self, accepted: socket.socket, source: str, target: str) -> None:
        if caller := self._directory.caller_of(source, target):
            self._hub.admit(route_to(caller, self._member, self._number, self._replica), accepted)
        else:
            reset(accepted)


class ContainerPort(Port):
    """It probes only when there is a reason: a SYN at the shut gate, or news from a connection."""

    def __init__(
        self,
        hub: Hub,
        directory: Directory,
        make_gate: GateMaker,
        member: Member,
        number: int,
        replica: int | None,
        serving: Serving,
        on_unused: Callable[[], object],
    ) -> None:
        super().__init__(hub, directory, make_gate, member, number, replica)
        self._serving = narrowed(serving, replica)
        self._on_unused = on_unused
        self._open_at: dict[int, str] = {}
        self._checking: asyncio.Task[None] | None = None

    def set_serving(self, serving: Serving) -> None:
        self._serving = serving = narrowed(serving, self._replica)
        self._open_at = {replica: address for replica, address in self._open_at.items() if replica in serving}
        if self._checking:
            self._checking.cancel()
            self._checking = None
        self._publish()
        # With a choice, the host's connections need the probe too. A port that was never open has to be forgotten.
        has_choice = sum(map(len, serving.values())) > 1
        if has_choice or self._gate.waiting or self._is_new:
            self.check()

    def knock(self, syn: Handshake) -> None:
        self._gate.knock(syn)
        if self._gate.waiting:
            self.check()

    def was_refused_at(self, address: str) -> None:
        if address in self._open_at.values():
            self._open_at = {replica: other for replica, other in self._open_at.items() if other != address}
            self._publish()
        self.check()

    def check(self) -> None:
        """Find out about the replicas on which it is not known to be open."""
        if self._checking is None and (self._gate.waiting or len(self._open_at) < len(self._serving) or self._is_new):
            self._checking = asyncio.create_task(self._check())

    @property
    def _is_new(self) -> bool:
        return not (self._is_known or self._gate.was_ever_open)

    async def _check(self) -> None:
        while True:
            # A SYN that comes during the probes needs its own: the port may have opened in between.
            asking = list(self._gate.waiting)
            unsure = [replica for replica in self._serving if replica not in self._open_at]
            await asyncio.gather(*(self._probe(r, address) for r in unsure for address in self._serving[r]))
            if self._open_at:
                self._publish()  # In case the gate failed to open before.
            self._refuse(asking)
            if not self._gate.waiting:
                break
        self._checking = None
        if self._is_new:
            self._on_unused()

    async def _probe(self, replica: int, address: str) -> None:
        try:
            is_open = await open_ports(address, [self._number])
        except OSError:  # Short of descriptors. The callers try again.
            self._gate.waiting.clear()
            return
        if is_open and replica in self._serving and replica not in self._open_at:
            self._open_at[replica] = address
            self._publish()  # At once, since another replica may be slow to answer.

    def _publish(self) -> None:
        if self._open_at:
            self.set_backends({replica: (address, self._number) for replica, address in self._open_at.items()})
            return
        self._gate.shut()
        if not self._is_new:
            # Connections from the host pass no gate, so they must find backends that have not been probed.
            first = {replica: (addresses[0], self._number) for replica, addresses in self._serving.items() if addresses}
            self._hub.set_backends(self.callee, first, self._replica)
