"""Asking a port whether its service is ready."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import closing

from envclone.runtimes.protocol import Address

# A service that binds "localhost" may get either.
LOOPBACKS = ("127.0.0.1", "::1")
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
    for host in LOOPBACKS:
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                reader, writer = await asyncio.open_connection(host, port)
        except OSError:
            continue
        with closing(writer):
            return (path and await _complaint(reader, writer, port, path)) or (host, port)
    return NOT_LISTENING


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
    try:
        async with asyncio.timeout(0.05):
            while await reader.read(65536):
                pass
    except OSError:
        pass
    return f"GET {path} answered {int(status[1])}" if int(status[1]) >= 400 else None
