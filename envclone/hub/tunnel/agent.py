"""The hub's end of the wire: it does what `RemoteHub` says."""

import asyncio
import json
import pickle
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from envclone.faults.foreign import Guests
from envclone.faults.rule import Rule
from envclone.hub.aws.resources import Resources
from envclone.hub.backends import Address
from envclone.hub.http.heads import parse_request
from envclone.hub.hub import Hub
from envclone.hub.network import probes
from envclone.hub.network.layout import Layout
from envclone.hub.network.switchboard import Switchboard
from envclone.hub.route import Route
from envclone.hub.tunnel.inlet import Inlet
from envclone.hub.tunnel.wire import Kind, Wire

if TYPE_CHECKING:
    from envclone.hub.cluster.switchboard import PodSwitchboard
    from envclone.hub.workload.desk import Desk


class Agent:
    """Each public method is an order. Orders take effect in turn, and only those that wait run side by side."""

    _hub: Hub
    _desk: "Desk | None" = None
    _switchboard: "Switchboard | PodSwitchboard"

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._inlet = Inlet(wire)
        self._guests = Guests()
        self._waiting: set[asyncio.Task[None]] = set()
        wire.on_frame = self._receive

    async def open(self, layout: Layout, aws_resources: Resources) -> None:
        self._hub = Hub(aws_resources)
        await self._open_switchboard(layout)
        # Loads h11 once the answer is on its way, rather than in the time of somebody's request.
        asyncio.get_running_loop().call_soon(parse_request, b"GET / HTTP/1.0\r\n\r\n")

    def renew(self) -> None:
        if self._desk:
            self._desk.end_load()
        self._guests = Guests()
        self._switchboard.renew()

    def admit(self, number: int, caller: str, callee: str, protocol: str) -> None:
        if accepted := self._inlet.accept(number):
            self._hub.admit(Route(caller, callee, protocol), accepted)

    def set_serving(self, member: str, replicas: Sequence[int]) -> None:
        self._switchboard.set_serving(member, replicas)

    def set_backends(self, callee: str, addresses: Mapping[int, Address]) -> None:
        stand_ins = self._inlet.stand_ins(callee, list(addresses.values()))
        self._switchboard.set_host_backends(callee, dict(zip(addresses, stand_ins, strict=True)))

    def intercept(self, member: str, port: int, identity: str) -> None:
        self._switchboard.intercept(member, port, identity)

    def add_rule(self, id: str, rule: Rule) -> None:
        self._hub.add_rule(id, self._guests.admit(id, rule))

    def crash_of(self, id: str) -> str | None:
        return self._guests.crash_of(id)

    def remove_rule(self, id: str) -> int:
        return self._hub.remove_rule(id)

    def fired(self, id: str) -> int:
        return self._hub.fired(id)

    def unjudged(self, id: str) -> tuple[int, int]:
        return self._hub.unjudged(id)

    def calls(self) -> list[tuple[str, str, int]]:
        return [(*edge, calls) for edge, calls in self._hub.calls().items()]

    def hidden(self) -> list[tuple[str, str, int]]:
        return [(*edge, number) for edge, number in self._hub.hidden().items()]

    def uses(self) -> list[tuple[str, int, int]]:
        return [(*place, number) for place, number in self._hub.uses().items()]

    def operations(self) -> list[Any]:
        return self._hub.operations()

    def record(self, edges: Sequence[tuple[str, str]]) -> None:
        self._hub.record(edges)

    def take_recording(self, only_backlog: bool) -> dict[str, Any]:
        return self._hub.take_recording(only_backlog)

    def end_recording(self) -> None:
        self._hub.end_recording()

    def trace(self, edges: Sequence[tuple[str, str]] | None) -> None:
        self._hub.trace(edges)

    def take_trace(self) -> dict[str, Any]:
        return self._hub.take_trace()

    def end_trace(self) -> None:
        self._hub.end_trace()

    def order_load(self, order: bytes, routes: Mapping[int, Route]) -> dict[str, Any]:
        from envclone.hub.workload.desk import Desk

        self._desk = self._desk or Desk(self._hub.admit)
        return self._desk.obey(order, routes)

    def refused(self) -> list[tuple[str, str, int | None]]:
        return self._switchboard.refused()

    async def open_ports(self, address: str, ports: Sequence[int]) -> list[int]:
        return await probes.open_ports(address, ports)

    async def ask(self, address: str, port: int, path: str) -> str | None:
        return await probes.ask(address, port, path)

    async def _open_switchboard(self, layout: Layout) -> None:
        self._switchboard = Switchboard(self._hub, layout, self._inlet.dial_outside)
        await self._switchboard.open()

    def _receive(self, kind: Kind, number: int, payload: bytes) -> None:
        if kind is not Kind.CONTROL:
            self._inlet.receive(kind, number, payload)
            return
        method, arguments = pickle.loads(payload)
        try:
            result = getattr(self, method)(*arguments)
        except Exception as error:
            if not number:
                raise  # Nobody waits to hear of it, and a hub that went on would be wrong in silence.
            self._complain(number, error)
            return
        if asyncio.iscoroutine(result):
            task = asyncio.create_task(self._answer_later(number, result))
            self._waiting.add(task)
            task.add_done_callback(self._waiting.discard)
        elif number:
            self._answer(number, value=result)

    async def _answer_later(self, number: int, result: Any) -> None:
        try:
            self._answer(number, value=await result)
        except Exception as error:
            self._complain(number, error)

    def _complain(self, number: int, error: Exception) -> None:
        is_plain = isinstance(error, OSError | ValueError)
        text = (getattr(error, "strerror", None) or str(error)) if is_plain else repr(error)
        self._answer(number, error=text, bad_value=isinstance(error, ValueError))

    def _answer(self, number: int, **answer: object) -> None:
        self._wire.send(Kind.CONTROL, number, json.dumps(answer).encode())
