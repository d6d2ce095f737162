"""The container's side of the connections that cross to or from the host."""

import asyncio
import json
import socket
from collections.abc import Sequence
from functools import partial
from itertools import count

from envclone.hub.backends import Address
from envclone.hub.listener import Listener
from envclone.hub.tunnel.channels import Channels
from envclone.hub.tunnel.loopback import LOOPBACK, Pairs
from envclone.hub.tunnel.wire import Kind, Wire


class Inlet:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._channels = Channels(wire)
        self._pairs = Pairs()
        self._numbers = count(2, 2)
        self._stand_ins: dict[str, dict[Address, tuple[Address, Listener]]] = {}
        self._dials: dict[int, asyncio.Future[socket.socket]] = {}

    def accept(self, number: int) -> socket.socket | None:
        """The near end of a connection that the host has, or None if it had to be reset."""
        try:
            ours, theirs = self._pairs.make()
        except OSError:
            self._wire.send(Kind.RESET, number)
            return None
        self._channels.add(number, ours).adopt()
        return theirs

    def stand_ins(self, callee: str, backends: Sequence[Address]) -> list[Address]:
        """An address here for each of the callee's backends on the host. Those that it no longer has are closed."""
        old = self._stand_ins.get(callee, {})
        new = {each: old.pop(each) if each in old else self._listen(callee, each) for each in set(backends)}
        self._stand_ins[callee] = new
        for _, listener in old.values():
            listener.close()
        return [new[backend][0] for backend in backends]

    async def dial_outside(self, name: str, port: int) -> socket.socket:
        number = self._request("outside", name, port)
        self._dials[number] = asyncio.get_running_loop().create_future()
        return await self._dials[number]

    def receive(self, kind: Kind, number: int, payload: bytes) -> None:
        dial = self._dials.pop(number, None)
        if dial is None:
            self._channels.receive(kind, number, payload)
        elif dial.cancelled():
            self._wire.send(Kind.RESET, number)
        elif kind is Kind.OPENED and (sock := self.accept(number)):
            sock.setblocking(False)
            dial.set_result(sock)
        else:
            dial.set_exception(ConnectionRefusedError(payload.decode() or "the hub is out of sockets"))

    def _listen(self, callee: str, backend: Address) -> tuple[Address, Listener]:
        sock = socket.create_server((LOOPBACK, 0), backlog=socket.SOMAXCONN)
        return sock.getsockname(), Listener(sock, partial(self._forward, callee, backend))

    def _forward(self, callee: str, backend: Address, accepted: socket.socket, spare: socket.socket) -> None:
        spare.close()
        self._channels.add(self._request("backend", callee, *backend), accepted).adopt()

    def _request(self, *message: object) -> int:
        number = next(self._numbers)
        self._wire.send(Kind.CONTROL, number, json.dumps(message).encode())
        return number
