"""Asking a port whether its service is ready."""

import asyncio
import re
import socket
from collections.abc import Iterator
from contextlib import closing, suppress

from envclone.runtimes.protocol import Address

# A service that binds "localhost" may get either.
LOOPBACKS = ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"))
CONNECT_SECONDS = 0.05
REPLY_SECONDS = 10
STATUS_LINE = re.compile(rb"HTTP/1\.[01] ([0-9]{3})")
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
                return (path and await _complaint(reader, writer, port, path)) or (host, port)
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


async def _complaint(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, port: int, path: str) -> str | None:
    writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost:{port}\r\nConnection: close\r\n\r\n".encode())
    try:
        async with asyncio.timeout(REPLY_SECONDS):
            status = STATUS_LINE.match(await reader.readline())
    except (OSError, ValueError):
        return f"GET {path} got no answer"
    if status is None:
        return f"GET {path} got no HTTP answer"
    # Closing on a reply half read would put a broken pipe in the service's log.
    with suppress(OSError):
        async with asyncio.timeout(CONNECT_SECONDS):
            while await reader.read(65536):
                pass
    return f"GET {path} answered {int(status[1])}" if int(status[1]) >= 400 else None
