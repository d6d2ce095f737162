"""Asking a port whether its service is ready."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import closing

from envclone.hub.readiness import complaint
from envclone.runtimes.protocol import Address

# A service that binds "localhost" may get either.
LOOPBACKS = ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"))
CONNECT_SECONDS = 0.05
REPLY_SECONDS = 10
NOT_LISTENING = "nothing listens on its port"


def pauses() -> Iterator[float]:
    """Milliseconds at first, so that a quick service is not kept waiting, and longer for a slow one."""
    elapsed = 0.0
    while True:
        yield (pause := min(max(0.01, elapsed / 50), 0.1))
        elapsed += pause


async def ask(port: int, path: str | None) -> Address | str:
    """The address at which it is ready, or why it is not."""
    for family, host in LOOPBACKS:
        if connection := _connect(family, host, port):
            reader, writer = await asyncio.open_connection(sock=connection)
            with closing(writer):
                if not path:
                    return host, port
                flaw = await complaint(reader, writer, port, path, patience=REPLY_SECONDS, linger=CONNECT_SECONDS)
                return flaw or (host, port)
    return NOT_LISTENING


def _connect(family: socket.AddressFamily, host: str, port: int) -> socket.socket | None:
    """Loopback answers at once, and asyncio's own way costs enough CPU to slow the services that are starting."""
    try:
        connection = socket.socket(family)
    except OSError:
        return None  # This machine has no IPv6.
    connection.settimeout(CONNECT_SECONDS)
    if connection.connect_ex((host, port)) == 0:
        return connection
    connection.close()
    return None
