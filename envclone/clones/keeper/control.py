"""The keeper's side of its sockets."""

import asyncio
import inspect
import socket
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from envclone.clones import channel
from envclone.model.errors import CloneError


async def receive(reader: asyncio.StreamReader) -> Any:
    """Raises EOFError if the other side has gone."""
    try:
        (size,) = channel.LENGTH.unpack(await reader.readexactly(channel.LENGTH.size))
        return channel.decode(await reader.readexactly(size))
    except ConnectionError:
        raise EOFError from None


async def serve(path: Path, operations: Mapping[str, Callable[..., Any]]) -> asyncio.Server:
    """One request a connection: an operation's name and its arguments. The reply is its result, or an error."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(EOFError, ConnectionError):
            name, arguments = await receive(reader)
            try:
                result = operations[name](*arguments)
                result = await result if inspect.isawaitable(result) else result
            except CloneError as error:
                result = error
            except ConnectionError as error:
                result = CloneError(f"the clone has lost its hub: {error}")
            except Exception as error:
                result = CloneError(f"the clone's keeper could not do {name!r}: {error!r}")
            writer.write(channel.encode(result))
            await writer.drain()

    listener = socket.socket(socket.AF_UNIX)
    with channel.socket_address(path) as address:
        listener.bind(address)
    path.chmod(0o600)
    return await asyncio.start_unix_server(answer, sock=listener)
