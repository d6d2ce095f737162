"""The hub as the middle of a clone's networks: every name leads to it, and it passes on TCP and UDP for any port.

Each member has a virtual address, on which the hub answers. A policy rule drops TCP to those addresses, while a packet
socket still sees the SYN. The hub probes the callee, and then either refuses the SYN or opens a gate for that port and
repeats the SYN to its own kernel. Later connections pass the open gate like any others.
"""

import asyncio
from collections.abc import Sequence
from functools import partial

from envclone.hub.backends import Addresses
from envclone.hub.hub import Hub
from envclone.hub.network.addresses import upper_half
from envclone.hub.network.border import DialOutside, Refusal
from envclone.hub.network.directory import Directory
from envclone.hub.network.dns_server import serve_dns
from envclone.hub.network.exits import Exits
from envclone.hub.network.filters import ACK, RST, SYN
from envclone.hub.network.flows import Flows
from envclone.hub.network.gate import Gate
from envclone.hub.network.intercepted import InterceptedPort
from envclone.hub.network.layout import Layout, Member
from envclone.hub.network.packets import Handshake
from envclone.hub.network.ports import ContainerPort, Port, Serving
from envclone.hub.network.probes import PROBE_PORTS
from envclone.hub.network.resolver import Resolver
from envclone.hub.network.routing import Routing, forget_neighbour
from envclone.hub.network.wire import TcpWire

NEEDS = "the capabilities NET_ADMIN, NET_RAW and NET_BIND_SERVICE, and Linux 4.17 or later with policy routing"
PortKey = tuple[int, int | None]
"""A port's number, and the replica if it is on the address of just one."""


class Switchboard:
    """Runs on the hub's event loop, and lasts as long as its container. Call `open` before anything else."""

    def __init__(self, hub: Hub, layout: Layout, dial_outside: DialOutside) -> None:
        self._hub = hub
        self._layout = layout
        self._dial_outside = dial_outside
        self._members = {member.name: member for member in layout.members}
        self._serving: dict[str, Serving] = {}
        self._host_ports: dict[tuple[str, int], Port] = {}
        self._container_ports: dict[str, dict[PortKey, ContainerPort]] = {name: {} for name in self._members}
        self._declared: list[Port] = []
        self._intercepted: list[Port] = []
        self._dns_servers: list[asyncio.AbstractServer] = []

    async def open(self) -> None:
        try:
            self._directory = Directory(self._layout)
            await self._open()
        except ValueError as error:
            raise OSError(f"the hub cannot lay out the clone's networks: {error}") from None
        except OSError as error:
            raise OSError(f"the hub cannot set up its networks ({error.strerror or error}); it needs {NEEDS}") from None

    def renew(self) -> None:
        """Renew the hub, and be as when no member had started yet."""
        for member in self._members:
            self.set_serving(member, [])
        self._flows.end_all()
        self._exits.refusals.clear()
        self._hub.renew()
        for port in self._declared:
            port.await_member()
        for port in self._intercepted:
            port.hold()

    def set_serving(self, member: str, replicas: Sequence[int]) -> None:
        """Say which of a member's containers run, by their numbers from 1."""
        known = self._members.get(member)
        if known is None:
            return
        addresses = {number: list(replica.values()) for number, replica in enumerate(known.replicas, 1)}
        serving = {number: real for number, real in addresses.items() if number in replicas and real}
        for number in serving.keys() ^ self._serving.get(member, {}).keys():
            for address in addresses[number]:
                forget_neighbour(address)
        self._serving[member] = serving
        for port in list(self._container_ports[member].values()):
            port.set_serving(serving)

    def set_host_backends(self, callee: str, addresses: Addresses) -> None:
        """Say where a product of a member on the host is, as the hub can dial it."""
        self._hub.set_backends(callee, addresses)
        for port in self._host_ports.values():
            if port.callee == callee:
                port.set_backends(addresses)

    def intercept(self, member: str, number: int, identity: str) -> None:
        """Take TLS on that port of a member on the host, with `identity` as the key and certificate."""
        port = InterceptedPort(self._hub, self._directory, self._make_gate, self._members[member], number, identity)
        self._host_ports[member, number] = port
        self._intercepted.append(port)
        port.hold()

    def refused(self) -> list[Refusal]:
        """Each caller and outside name that policy did not allow, with the port if only that was refused."""
        return list(self._exits.refusals)

    async def _open(self) -> None:
        routing = Routing()
        for segment in self._layout.segments.values():
            routing.claim(*upper_half(segment))
        self._wire = TcpWire(self._on_handshake)
        self._make_gate = partial(Gate, routing, self._wire)
        self._exits = Exits(self._layout, self._directory, self._make_gate, self._dial_outside)
        self._flows = Flows(self._hub, self._directory, self._serving)
        for member in self._layout.members:
            for number in member.products:
                port = self._container_port(member, number) if member.replicas else self._host_port(member, number)
                self._declared.append(port)
                port.await_member()
        resolver = Resolver(self._hub, self._directory, self._exits)
        for segment in self._layout.segments.values():
            self._dns_servers.append(await serve_dns(segment.hub, resolver.resolve))

    def _host_port(self, member: Member, number: int) -> Port:
        port = self._host_ports[member.name, number] = Port(self._hub, self._directory, self._make_gate, member, number)
        return port

    def _container_port(self, member: Member, number: int, replica: int | None = None) -> ContainerPort:
        ports, key = self._container_ports[member.name], (number, replica)
        if key not in ports:
            serving, forget = self._serving.get(member.name, {}), partial(ports.pop, key)
            ports[key] = ContainerPort(self._hub, self._directory, self._make_gate, member, *key, serving, forget)
        return ports[key]

    def _on_handshake(self, packet: Handshake) -> None:
        if packet.flags == SYN:
            if self._directory.is_virtual(packet.target[0]) and not self._knock(packet):
                self._wire.refuse(packet)
        elif packet.target[1] not in PROBE_PORTS:
            self._on_dial_answered(packet)

    def _knock(self, syn: Handshake) -> bool:
        """Whether there is a port to deal with it."""
        address, number = syn.target
        if address not in self._directory.places:
            return self._exits.knock(syn)
        member, _, replica = self._directory.places[address]
        if number == 0 or self._directory.caller_of(syn.source[0], address) is None:
            return False
        on_host = self._host_ports.get((member.name, number))
        port = self._container_port(member, number, replica) if member.replicas else on_host
        if port is not None:
            port.knock(syn)
        return port is not None

    def _on_dial_answered(self, answer: Handshake) -> None:
        address, number = answer.source
        for member in self._directory.residents.get(address, ()):
            keys = ((number, None), (number, self._directory.callers[address].replica))
            for port in filter(None, map(self._container_ports[member.name].get, keys)):
                if answer.flags == RST | ACK:
                    port.was_refused_at(address)
                elif answer.flags == SYN | ACK:
                    port.check()
