"""Free ports without races."""

import random
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

from envclone.model.errors import CloneError

LOOPBACK = "127.0.0.1"
# Below the range from which the system picks ports for outgoing connections, which could take one meanwhile.
LEASED_PORTS = range(20000, 32000)
ATTEMPTS = 2000
Key = TypeVar("Key")


class PortLeases:
    """Ports for services to bind later. Holding the UDP port of the same number keeps other clones off each."""

    def __init__(self) -> None:
        self._held: list[socket.socket] = []
        self._random = random.Random()

    def take(self) -> int:
        for port in (self._random.choice(LEASED_PORTS) for _ in range(ATTEMPTS)):
            lease = socket.socket(type=socket.SOCK_DGRAM)
            try:
                lease.bind((LOOPBACK, port))
                with socket.socket() as probe:
                    probe.bind(("", port))
            except OSError:
                lease.close()
            else:
                self._held.append(lease)
                return port
        raise CloneError(f"no free port from {LEASED_PORTS[0]} to {LEASED_PORTS[-1]}")


def listening_socket(port: int = 0) -> socket.socket:
    """For the hub, which keeps the socket and so needs no lease."""
    # This sets SO_REUSEADDR, without which a predecessor's closed connections would hold the port for a minute.
    return socket.create_server((LOOPBACK, port), backlog=4096)


def listening_sockets(wanted: Mapping[Key, int | None]) -> dict[Key, socket.socket]:
    """Each on the port that is wanted for it, if that is free. Those come first, so that no other is given one."""
    kept = {}
    for key, port in wanted.items():
        if port:
            with suppress(OSError):
                kept[key] = listening_socket(port)
    return {key: kept.get(key) or listening_socket() for key in wanted}
