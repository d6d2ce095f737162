"""UDP between members. A flow is one caller's socket talking to one port, and it stays with one replica."""

import asyncio
import socket
from collections import Counter, OrderedDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from envclone.faults.edge import Delay, Moment
from envclone.hub.backends import Address
from envclone.hub.hub import Hub
from envclone.hub.network.directory import Directory, route_to
from envclone.hub.network.packets import Datagram
from envclone.hub.network.ports import Serving, narrowed
from envclone.hub.network.wire import UdpWire, roomy
from envclone.hub.route import Route

MOST_FLOWS = 512
IDLE_SECONDS = 120.0
MOST_DELAYED_BYTES = 32 << 20
BYTES_PER_TIMER = 512
LONGEST_DATAGRAM = 65535


@dataclass
class Flow:
    first: Datagram
    route: Route
    replica: int
    address: str
    socket: socket.socket
    used: float = 0.0

    @property
    def ends(self) -> tuple[Address, Address]:
        return (self.first.source, self.first.target)


class DatagramWire(Protocol):
    def send(self, source: Address, target: Address, data: bytes) -> None: ...

    def refuse(self, datagram: Datagram) -> None: ...


class Flows:
    def __init__(
        self,
        hub: Hub,
        directory: Directory,
        serving: Mapping[str, Serving],
        make_wire: Callable[[Callable[[Datagram], None]], DatagramWire] = UdpWire,
    ) -> None:
        self._hub = hub
        self._directory = directory
        self._serving = serving
        self._loop = asyncio.get_running_loop()
        self._flows: OrderedDict[tuple[Address, Address], Flow] = OrderedDict()
        """The one that has been idle longest is first."""
        self._turns: Counter[str] = Counter()
        self._delayed_bytes = self._round = 0
        self._expiry: asyncio.TimerHandle | None = None
        self._wire = make_wire(self._from_caller)

    def end_all(self) -> None:
        """Also what a fault still delays is lost."""
        for flow in list(self._flows.values()):
            self._end(flow)
        self._turns.clear()
        self._round += 1

    def _from_caller(self, datagram: Datagram) -> None:
        place = self._directory.places.get(datagram.target[0])
        if place is None:
            if self._directory.is_virtual(datagram.target[0]):
                self._wire.refuse(datagram)
            return
        serving = narrowed(self._serving.get(place.member.name, {}), place.replica)
        flow = self._flows.get((datagram.source, datagram.target))
        if flow is not None and flow.address not in serving.get(flow.replica, ()):
            self._end(flow)
            flow = None
        if flow is None:
            caller = self._directory.caller_of(datagram.source[0], datagram.target[0])
            if caller is None or not serving:
                self._wire.refuse(datagram)
                return
            replica = list(serving)[self._turns[place.member.name] % len(serving)]
            self._turns[place.member.name] += place.replica is None
            route = route_to(caller, place.member, datagram.target[1], replica)
            try:
                flow = self._begin(datagram, route, replica, serving[replica][0])
            except OSError:
                return
        self._pass_on(flow, partial(self._to_callee, flow), datagram.data)

    def _begin(self, first: Datagram, route: Route, replica: int, address: str) -> Flow:
        if len(self._flows) >= MOST_FLOWS:
            self._make_room()
        flow = Flow(
            first._replace(data=b""), route, replica, address, roomy(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        )
        try:
            flow.socket.connect((address, first.target[1]))
        except OSError:
            flow.socket.close()
            raise
        self._flows[flow.ends] = flow
        self._loop.add_reader(flow.socket, self._from_callee, flow)
        self._hub.count(route)
        self._expiry = self._expiry or self._loop.call_later(IDLE_SECONDS, self._expire)
        return flow

    def _make_room(self) -> None:
        """A client that takes a new socket for each datagram, as statsd's do, must not cost others their flows."""
        [(greediest, _)] = Counter(flow.route.caller for flow in self._flows.values()).most_common(1)
        self._end(next(flow for flow in self._flows.values() if flow.route.caller == greediest))

    def _to_callee(self, flow: Flow, data: bytes) -> None:
        with suppress(OSError):
            try:
                flow.socket.send(data)
            except ConnectionRefusedError:  # It was an earlier datagram that met a closed port. This one is unsent.
                self._wire.refuse(flow.first)
                flow.socket.send(data)

    def _from_callee(self, flow: Flow) -> None:
        try:
            data = flow.socket.recv(LONGEST_DATAGRAM)
        except ConnectionRefusedError:
            self._wire.refuse(flow.first)
        except OSError:
            pass
        else:
            self._pass_on(flow, partial(self._wire.send, flow.first.target, flow.first.source), data)

    def _pass_on(self, flow: Flow, send: Callable[[bytes], None], data: bytes) -> None:
        flow.used = self._loop.time()
        self._flows.move_to_end(flow.ends)
        action = self._hub.judge(flow.route, Moment.DATAGRAM)
        if action is None:
            send(data)
        elif isinstance(action, Delay) and self._delayed_bytes < MOST_DELAYED_BYTES:
            self._delayed_bytes += len(data) + BYTES_PER_TIMER
            self._loop.call_later(action.seconds, self._send_late, send, data, self._round)

    def _send_late(self, send: Callable[[bytes], None], data: bytes, of_round: int) -> None:
        self._delayed_bytes -= len(data) + BYTES_PER_TIMER
        if of_round == self._round:
            send(data)

    def _expire(self) -> None:
        self._expiry = None
        for flow in list(self._flows.values()):
            if (due := flow.used + IDLE_SECONDS) > self._loop.time():
                self._expiry = self._loop.call_at(due, self._expire)
                return
            self._end(flow)

    def _end(self, flow: Flow) -> None:
        del self._flows[flow.ends]
        self._loop.remove_reader(flow.socket)
        flow.socket.close()
