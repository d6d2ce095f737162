"""The hub as the middle of a namespace: every name leads to a Service, and every Service to the hub."""

import asyncio
from collections.abc import Sequence

from envclone.hub.backends import Addresses
from envclone.hub.cluster.datagrams import Datagrams
from envclone.hub.cluster.exits import Exits
from envclone.hub.cluster.front import Front
from envclone.hub.cluster.ports import Port
from envclone.hub.cluster.probes import OpenPorts
from envclone.hub.cluster.roster import Roster
from envclone.hub.cluster.routes import Routes
from envclone.hub.hub import Hub
from envclone.hub.network.border import DialOutside, Refusal
from envclone.hub.network.directory import Directory
from envclone.hub.network.dns_messages import Answer, Question, name_in
from envclone.hub.network.dns_server import serve_dns
from envclone.hub.network.flows import Flows
from envclone.hub.network.intercepted import TlsEnding
from envclone.hub.network.layout import Layout
from envclone.hub.network.ports import Serving
from envclone.hub.network.resolver import REVERSE_ZONE, Resolver

LOOKUP_SECONDS, UNSURE_SECONDS = 20.0, 4.0
"""How long a lookup may wait: for its caller to be known and the Services routed, and for its callee's ports."""


class PodSwitchboard:
    def __init__(self, hub: Hub, layout: Layout, dial_outside: DialOutside) -> None:
        self._hub, self._directory = hub, Directory(layout)
        self.roster = Roster(layout, self._directory)
        self.routes, self.open_ports = Routes(self.roster.look_again), OpenPorts(self._on_open)
        self._members = {member.name: member for member in layout.members}
        self._exits, self._datagrams = Exits(layout, dial_outside), Datagrams(self._directory, self.roster)
        self._resolver = Resolver(hub, self._directory, self._exits)
        self._fronts: dict[tuple[str, int | None], Front] = {}
        self._ports: dict[str, dict[tuple[int, int | None], Port]] = {name: {} for name in self._members}
        self._wanted: dict[str, Sequence[int]] = {}
        self._serving: dict[str, Serving] = {}
        self._is_adrift = False
        self._flows = Flows(hub, self._directory, self._serving, self._datagrams.for_flows)

    async def open(self, address: str, fronts: Sequence[Front]) -> None:
        self._spares = [front for front in fronts if front.member is None]
        self._exits.open(self._spares, self.roster)
        for front in fronts:
            self.set_front(front)
        self._dns = await serve_dns(address, self._resolve, self._delay)

    def set_front(self, front: Front) -> None:
        """It is new, or has more ports."""
        before = self._fronts.get((front.member, front.replica)) if front.member else None
        if not before or before.knock != front.knock:
            self.routes.expect(front)
        if front.member is None:
            return
        self._fronts[front.member, front.replica] = front
        member, ports = self._members[front.member], self._ports[front.member]
        for number, own_port in front.tcp.items():
            if (key := (number, front.replica)) not in ports:
                ports[key] = Port(self._hub, self.roster, member, *key, own_port)
                ports[key].await_member()
        for number, own_port in front.udp.items():
            self._datagrams.listen(self._directory.virtual_addresses(member, front.replica), number, own_port)
        self._route(member.name)
        self.roster.look_again()

    def place(self, member: str, replica: int, address: str | None) -> None:
        last = self.roster.caller_at(address) if address else None
        for stale in filter(None, (self.roster.place(member, replica, address), address)):
            self.open_ports.forget(stale)
        for name in {member, last.member.name if last else member}:
            self._route(name)

    def count_every_call(self) -> None:
        """From now on no port is left for the kernel to refuse."""
        for ports in self._ports.values():
            for port in ports.values():
                port.door.open()

    def set_adrift(self, is_adrift: bool) -> None:
        """With no keeper to say that a pod has ended, its address may become a stranger's. So none is called."""
        self._is_adrift = is_adrift
        for member in self._wanted:
            self._route(member)

    def renew(self) -> None:
        for member in self._members:
            self.set_serving(member, [])
        self._wanted.clear()
        self._flows.end_all()
        self._exits.refusals.clear()
        self._hub.renew()
        for ports in self._ports.values():
            for port in ports.values():
                port.await_member()

    def set_serving(self, member: str, replicas: Sequence[int]) -> None:
        if member in self._members:
            self._wanted[member] = replicas
            self._route(member)

    def set_host_backends(self, callee: str, addresses: Addresses) -> None:
        self._hub.set_backends(callee, addresses)
        for name, ports in self._ports.items():
            for port in () if self._members[name].replicas else ports.values():
                if port.callee == callee:
                    port.set_backends(addresses)

    def intercept(self, member: str, number: int, identity: str) -> None:
        port = self._ports[member][number, None]
        port.tls = TlsEnding(self._hub, self._members[member], identity)
        port.await_member()

    def refused(self) -> list[Refusal]:
        return list(self._exits.refusals)

    def _route(self, member: str) -> None:
        if member not in self._wanted or not self._members[member].replicas:
            return
        pods = ((number, self.roster.address_of(member, number)) for number in self._wanted[member])
        serving = {number: pod for number, pod in pods if pod and not self._is_adrift}
        self._serving[member] = {number: [pod] for number, pod in serving.items()}
        for port in self._ports[member].values():
            port.set_serving(serving, self.open_ports)

    def _on_open(self, address: str) -> None:
        if (caller := self.roster.caller_at(address)) and caller.member.name in self._wanted:
            for port in self._ports[caller.member.name].values():
                port.publish(self.open_ports)

    def _delay(self, source: str, query: bytes) -> "asyncio.Future[None] | None":
        """An address is given out only once it leads somewhere: a connection that comes too early hangs."""

        def fronts() -> list[Front] | None:
            """Those that the answer may name. None while the caller is not known."""
            if (caller := self.roster.caller_at(source)) is None:
                return None
            found = self._directory.find(caller, name_in(query))
            places = (self._directory.places[address] for _, address in found)
            return [self._fronts[place.member.name, place.replica] for place in places] or self._spares

        def is_answerable() -> bool:
            return (those := fronts()) is not None and all(map(self.routes.has, those))

        def is_sure() -> bool:
            return is_answerable() and not any(front.is_unsure for front in fronts() or ())

        return self.roster.until(is_sure, UNSURE_SECONDS if is_answerable() else LOOKUP_SECONDS)

    def _resolve(self, source: str, question: Question) -> Answer:
        caller = self.roster.caller_at(source)
        if question.name.endswith(REVERSE_ZONE):
            asked = self._in_layout(_reversed(question.name.removesuffix(REVERSE_ZONE)))
            question = question._replace(name=_reversed(asked) + REVERSE_ZONE)
        answer = self._resolver.resolve(caller.own_address if caller else "", question)
        return answer._replace(addresses=[self._in_cluster(address) for address in answer.addresses])

    def _in_cluster(self, address: str) -> str:
        if place := self._directory.places.get(address):
            return self._fronts[place.member.name, place.replica].address
        return self.roster.pod_meant(address) or address

    def _in_layout(self, address: str) -> str:
        for (member, replica), front in self._fronts.items():
            if front.address == address:
                return self._directory.virtual_addresses(self._members[member], replica)[0]
        return caller.own_address if (caller := self.roster.caller_at(address)) else address


def _reversed(address: str) -> str:
    return ".".join(reversed(address.split(".")))
