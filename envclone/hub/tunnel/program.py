"""The hub's main program in its container. It serves the wire on its standard streams, and ends with it."""

import asyncio
import gc
import os
import resource
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

from envclone.hub.tunnel.agent import Agent
from envclone.hub.tunnel.wire import Wire

MAX_FILES = 1 << 20


def main(serve: Callable[[], Awaitable[Wire]] | None = None) -> None:
    """`serve` returns the wire once that has closed."""
    # Raised here, since a rootless engine refuses to start a container that asks for more than it has itself.
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 < hard < MAX_FILES else MAX_FILES, hard))
    gc.freeze()
    gc.enable()
    asyncio.run(_end_after(serve or _serve_streams))


async def _end_after(serve: Callable[[], Awaitable[Wire]]) -> None:
    wire = await serve()
    if wire.complaint:
        print(wire.complaint, file=sys.stderr, flush=True)
    os._exit(1 if wire.complaint else 0)


async def _serve_streams() -> Wire:
    output = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # A stray print must not land on the wire.
    wire = Wire()
    Agent(wire)
    loop = asyncio.get_running_loop()
    await loop.connect_write_pipe(lambda: wire, output)
    await loop.connect_read_pipe(lambda: wire, os.fdopen(0, "rb", buffering=0))
    await wire.closed.wait()
    return wire
