"""One TCP port of some virtual addresses. Shut, it keeps SYNs waiting for a decision. Open, the kernel takes them."""

import socket
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from envclone.hub.listener import Listener
from envclone.hub.network import filters
from envclone.hub.network.packets import Handshake
from envclone.hub.network.routing import Routing
from envclone.hub.network.wire import TcpWire

BACKLOG = 4096


class Gate:
    def __init__(
        self,
        routing: Routing,
        wire: TcpWire,
        addresses: Sequence[str],
        port: int,
        on_accepted: Callable[[socket.socket, str, str], None],
    ) -> None:
        """`on_accepted` gets the connection, the address that it is from, and the one that it is to."""
        self.is_open = False
        self.waiting: set[Handshake] = set()
        self._routing = routing
        self._wire = wire
        self._addresses = addresses
        self._port = port
        self._on_accepted = on_accepted
        self._listeners: dict[str, socket.socket] = {}
        self._catching_up = False

    @property
    def was_ever_open(self) -> bool:
        return bool(self._listeners)

    def knock(self, syn: Handshake) -> None:
        if not self.is_open:
            self.waiting.add(syn)
        elif self._catching_up:
            self._wire.repeat(syn)

    def refuse(self, syns: Iterable[Handshake]) -> list[Handshake]:
        """Refuse those of them that still wait, and return them."""
        refused = list(self.waiting.intersection(syns))
        self.waiting.difference_update(refused)
        for syn in refused:
            self._wire.refuse(syn)
        return refused

    def open(self) -> None:
        if self.is_open:
            return
        try:
            for address in self._addresses:
                filters.attach(self._listeners.get(address) or self._listen(address), filters.EVERYTHING)
        except OSError:
            # Short of descriptors. The callers try again, and a refusal would look like a fault that nobody asked for.
            self.waiting.clear()
            return
        self.is_open = True
        while self.waiting:
            self._wire.repeat(self.waiting.pop())
        # A SYN that is still unread may have met the gate shut. If it did not, the kernel ignores its repetition.
        self._catching_up = True
        self._wire.catch_up()
        self._catching_up = False

    def shut(self) -> None:
        """The listeners stay: without one, the kernel would refuse by itself. Open connections are not touched."""
        if self.is_open:
            self.is_open = False
            for listener in self._listeners.values():
                with suppress(OSError):
                    filters.attach(listener, filters.NO_NEW_CONNECTIONS)

    def _listen(self, address: str) -> socket.socket:
        listener = socket.create_server((address, self._port), backlog=BACKLOG)
        try:
            self._routing.let_through(address, self._port)
        except OSError:
            listener.close()
            raise
        self._listeners[address] = listener
        Listener(listener, self._accept)
        return listener

    def _accept(self, accepted: socket.socket, reserve: socket.socket) -> None:
        reserve.close()  # It has kept a descriptor free for the callee's side.
        try:
            source, target = accepted.getpeername()[0], accepted.getsockname()[0]
        except OSError:  # The caller has reset it already.
            accepted.close()
        else:
            self._on_accepted(accepted, source, target)


GateMaker = Callable[[Sequence[str], int, Callable[[socket.socket, str, str], None]], Gate]
