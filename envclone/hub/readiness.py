"""The GET that tells whether a service is ready, be it a process or a container."""

import asyncio
import re
from contextlib import suppress

STATUS_LINE = re.compile(rb"HTTP/\d(?:\.\d)? (\d{3})")


async def complaint(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, port: int, path: str, *, patience: float, linger: float
) -> str | None:
    """None for a status under 400. It waits `patience` seconds for that, and `linger` for the rest of the reply."""
    writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost:{port}\r\nConnection: close\r\n\r\n".encode())
    try:
        status = STATUS_LINE.match(await asyncio.wait_for(reader.readline(), patience))
    except (OSError, ValueError, asyncio.TimeoutError):
        return f"GET {path} got no answer"
    if status is None:
        return f"GET {path} got no HTTP answer"
    # Closing on a reply half read would put a broken pipe in the service's log.
    with suppress(OSError, asyncio.TimeoutError):
        await asyncio.wait_for(_discard(reader), linger)
    return f"GET {path} answered {int(status[1])}" if int(status[1]) >= 400 else None


async def _discard(reader: asyncio.StreamReader) -> None:
    while await reader.read(65536):
        pass
