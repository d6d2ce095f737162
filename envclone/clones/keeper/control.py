"""The keeper's side of its sockets."""

import asyncio
import inspect
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from envclone.clones import channel
from envclone.clones.keeper.caller import Caller
from envclone.model.errors import CloneError, EnvcloneError


async def receive(reader: asyncio.StreamReader) -> Any:
    """Raises EOFError if the other side has gone."""
    try:
        (size,) = channel.LENGTH.unpack(await reader.readexactly(channel.LENGTH.size))
        return channel.decode(await reader.readexactly(size))
    except ConnectionError:
        raise EOFError from None


async def serve(
    path: Path, operations: Mapping[str, Callable[..., Any]], errands: Mapping[str, tuple[Callable[..., Any], str]]
) -> asyncio.Server:
    """One request a connection: a name and arguments. The reply is a result or an error, but an errand has a Caller."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(EOFError, ConnectionError):
            name, arguments = await receive(reader)
            if name in errands:
                await _run_errand(*errands[name], arguments, reader, writer)
                return
            try:
                result = operations[name](*arguments)
                result = await result if inspect.isawaitable(result) else result
            except EnvcloneError as error:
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


async def _run_errand(
    errand: Callable[..., Any],
    undone: str,
    arguments: Sequence[object],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    caller = Caller(writer)

    async def listen() -> None:
        with suppress(EOFError):
            while True:
                caller.hear(await receive(reader))
        caller.hang_up()

    listening = asyncio.create_task(listen())
    try:
        caller.send("ready", await errand(caller, *arguments))
    except Exception as error:
        caller.send_failure(error, undone)
    listening.cancel()
    caller.hang_up()
    await writer.drain()
