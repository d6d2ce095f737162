"""The host's side of the connections that the hub asks for."""

import asyncio
import socket
from collections.abc import Sequence

from envclone.hub.backends import Address, Backends
from envclone.hub.network.layout import Layout
from envclone.hub.network.outside import is_host_name
from envclone.hub.tunnel.channels import Channels
from envclone.hub.tunnel.dialing import dial_outside
from envclone.hub.tunnel.wire import Kind

MOST_FAILURES = 20


class Outlet:
    """Leads only to backends that the host has registered, and to what policy allows."""

    def __init__(self, channels: Channels, layout: Layout) -> None:
        self.failures: dict[str, str] = {}
        """Outside hosts that were asked for and could not be reached, each with the last reason."""
        self._channels = channels
        self._wire = channels.wire
        self._layout = layout
        self._backends: dict[str, set[Address]] = {}
        self._dials: set[asyncio.Task[None]] = set()
        self._last_number = 0

    def register(self, callee: str, addresses: Sequence[Address]) -> None:
        self._backends[callee] = set(addresses)

    def to_backend(self, number: int, callee: str, address: Address) -> None:
        self._claim(number)
        try:
            if address not in self._backends.get(callee, ()):
                raise PermissionError("it is not a backend")
            unconnected = socket.socket()
        except OSError:
            self._wire.send(Kind.RESET, number)
            return
        backends = Backends()
        backends.replace([address])
        self._channels.add(number, unconnected).dial(backends)

    def to_outside(self, number: int, name: str, port: int) -> None:
        self._claim(number)
        dial = asyncio.create_task(self._dial(number, name, port))
        self._dials.add(dial)
        dial.add_done_callback(self._dials.discard)

    def close(self) -> None:
        for dial in self._dials:
            dial.cancel()

    async def _dial(self, number: int, name: str, port: int) -> None:
        try:
            sock = await dial_outside(name, port, self._layout)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or str(error) or "it did not answer"
            if len(self.failures) < MOST_FAILURES and is_host_name(name):
                self.failures[f"{name}:{port}"] = reason
            self._wire.send(Kind.RESET, number, reason.encode())
        else:
            self._wire.send(Kind.OPENED, number)
            self._channels.add(number, sock).adopt()

    def _claim(self, number: int) -> None:
        if number % 2 or number <= self._last_number:
            raise ValueError(f"channel {number} is not the hub's to open")
        self._last_number = number
