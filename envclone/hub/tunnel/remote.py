"""The keeper's handle on a hub that runs in a container.

That container shares networks with the clone's services, so what it sends is only ever read as JSON or passed on.
"""

import asyncio
import json
import pickle
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, TypeVar

from envclone.faults.rule import Rule
from envclone.hub.aws.resources import Resources
from envclone.hub.backends import Addresses, numbered
from envclone.hub.listener import Listener
from envclone.hub.network.layout import Layout
from envclone.hub.route import Route
from envclone.hub.tunnel.channels import Channels
from envclone.hub.tunnel.outlet import Outlet
from envclone.hub.tunnel.wire import Kind, Wire
from envclone.hub.watch.operations import SeenOperations, read_operations

ANSWER_SECONDS = 120
PICKLE_PROTOCOL = 4  # The hub's Python may be older than ours.
T = TypeVar("T")


class HubFailedError(OSError):
    """The hub is there, but could not do what it was asked."""


class RemoteHub:
    def __init__(self, wire: Wire, layout: Layout, account: Callable[[], Awaitable[str]]) -> None:
        """`account` says how the hub went, once the wire has closed."""
        self._wire = wire
        self._layout = layout
        self._channels = Channels(wire)
        self._outlet = Outlet(self._channels, layout)
        self._listeners: list[Listener] = []
        self._numbers = count(1, 2)
        self._answers: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._ending = asyncio.create_task(self._see_off(account))
        wire.on_frame = self._receive

    async def open(self, aws_resources: Resources) -> None:
        """Return when the hub answers on the clone's networks."""
        await self._ask(_nothing, "open", self._layout, dict(aws_resources))

    async def listen(self, route: Route, sock: socket.socket) -> None:
        """Serve `route` on a socket that is listening on the host. It is ours from now on."""
        if self._wire.closed.is_set():
            sock.close()
            raise await self._gone()
        self._listeners.append(Listener(sock, partial(self._admit, route)))

    async def renew(self) -> None:
        for listener in self._listeners:
            listener.turn_away()
        self._outlet.failures.clear()
        await self._ask(_nothing, "renew")

    def set_serving(self, member: str, replicas: Sequence[int]) -> None:
        self._tell(0, "set_serving", member, list(replicas))

    def set_backends(self, callee: str, addresses: Addresses) -> None:
        """These addresses are on the host."""
        plain = numbered(addresses)
        self._outlet.register(callee, list(plain.values()))
        self._tell(0, "set_backends", callee, plain)

    async def intercept(self, member: str, port: int, identity: str) -> None:
        await self._ask(_nothing, "intercept", member, port, identity)

    async def add_rule(self, id: str, rule: Rule) -> None:
        await self._ask(_nothing, "add_rule", id, rule)

    async def crash_of(self, id: str) -> str | None:
        return await self._ask(lambda text: None if text is None else printable(text), "crash_of", id)

    async def remove_rule(self, id: str) -> int:
        return await self._ask(int, "remove_rule", id)

    async def fired(self, id: str) -> int:
        return await self._ask(int, "fired", id)

    async def unjudged(self, id: str) -> tuple[int, int]:
        return await self._ask(lambda counts: _two_counts(*counts), "unjudged", id)

    async def calls(self) -> dict[tuple[str, str], int]:
        return await self._ask(_by_edge, "calls")

    async def hidden(self) -> dict[tuple[str, str], int]:
        return await self._ask(_by_edge, "hidden")

    async def uses(self) -> dict[tuple[str, int], int]:
        return await self._ask(_by_replica, "uses")

    async def operations(self) -> dict[tuple[str, str], SeenOperations]:
        return await self._ask(read_operations, "operations")

    async def record(self, edges: Sequence[tuple[str, str]]) -> None:
        await self._ask(_nothing, "record", list(edges))

    async def take_recording(self, only_backlog: bool) -> object:
        return await self._ask(dict, "take_recording", only_backlog)

    async def end_recording(self) -> None:
        await self._ask(_nothing, "end_recording")

    async def trace(self, edges: Sequence[tuple[str, str]] | None) -> None:
        await self._ask(_nothing, "trace", edges)

    async def take_trace(self) -> object:
        return await self._ask(dict, "take_trace")

    async def end_trace(self) -> None:
        await self._ask(_nothing, "end_trace")

    async def order_load(self, order: bytes, routes: Mapping[int, Route]) -> object:
        return await self._ask(dict, "order_load", order, dict(routes))

    async def refused(self) -> list[tuple[str, str, int | None]]:
        return await self._ask(lambda rows: [_refusal(*row) for row in rows], "refused")

    def unreachable(self) -> dict[str, str]:
        """Outside hosts that the host could not connect to, each with the reason."""
        return dict(self._outlet.failures)

    async def open_ports(self, address: str, ports: Sequence[int]) -> list[int]:
        return await self._ask(lambda found: [int(port) for port in found], "open_ports", address, list(ports))

    async def ask(self, address: str, port: int, path: str) -> str | None:
        return await self._ask(lambda text: None if text is None else printable(text), "ask", address, port, path)

    async def ended(self) -> str:
        """Wait until the hub has gone, and say how."""
        return await asyncio.shield(self._ending)

    async def close(self) -> None:
        """End the hub, and reset its connections."""
        self._wire.close()
        await self.ended()

    def _tell(self, number: int, method: str, *arguments: object) -> None:
        self._wire.send(Kind.CONTROL, number, pickle.dumps((method, arguments), PICKLE_PROTOCOL))

    async def _ask(self, read: Callable[[Any], T], method: str, *arguments: object) -> T:
        if self._wire.closed.is_set():
            raise await self._gone()
        number = next(self._numbers)
        loop = asyncio.get_running_loop()
        future = self._answers[number] = loop.create_future()
        timer = loop.call_later(ANSWER_SECONDS, self._wire.close, f"no answer in {ANSWER_SECONDS} s")
        try:
            self._tell(number, method, *arguments)
            answer = await future
        finally:
            timer.cancel()
            del self._answers[number]
        if "error" in answer:
            raise (ValueError if answer.get("bad_value") else HubFailedError)(printable(answer["error"]))
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            return read(answer["value"])
        self._wire.close(f"a malformed answer to {method}")
        raise await self._gone()

    def _admit(self, route: Route, accepted: socket.socket, spare: socket.socket) -> None:
        spare.close()
        number = next(self._numbers)
        self._tell(0, "admit", number, route.caller, route.callee, route.protocol)
        self._channels.add(number, accepted).adopt()

    def _receive(self, kind: Kind, number: int, payload: bytes) -> None:
        if kind is not Kind.CONTROL:
            self._channels.receive(kind, number, payload)
            return
        match json.loads(payload):
            case ["backend", str(callee), str(host), int(port)]:
                self._outlet.to_backend(number, callee, (host, port))
            case ["outside", str(name), int(port)]:
                self._outlet.to_outside(number, name, port)
            case dict(answer):
                if (future := self._answers.get(number)) and not future.done():
                    future.set_result(answer)
            case _:
                raise ValueError("an unknown message")

    async def _see_off(self, account: Callable[[], Awaitable[str]]) -> str:
        try:
            await self._wire.closed.wait()
        finally:
            self._wire.close()
            while self._listeners:
                self._listeners.pop().close()
            self._outlet.close()
            self._channels.reset_all()
            for future in self._answers.values():
                if not future.done():
                    future.set_result({})
        if self._wire.complaint:
            return f"the hub was cut off ({printable(self._wire.complaint)})"
        return await account()

    async def _gone(self) -> ConnectionError:
        return ConnectionError(await self.ended())


def printable(text: object) -> str:
    """Words from the container end up on a terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text)[:2000])


def _refusal(caller: object, name: object, port: Any) -> tuple[str, str, int | None]:
    return printable(caller), printable(name), None if port is None else int(port)


def _by_edge(rows: Any) -> dict[tuple[str, str], int]:
    return {(str(caller), str(callee)): int(number) for caller, callee, number in rows}


def _by_replica(rows: Any) -> dict[tuple[str, int], int]:
    return {(str(callee), int(replica)): int(number) for callee, replica, number in rows}


def _two_counts(first: Any, second: Any) -> tuple[int, int]:
    return int(first), int(second)


def _nothing(value: object) -> None:
    return None
