"""A container of the hub's image in which one of our programs runs, since a service's own may have no shell."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

from envclone.runtimes.containers.background import in_thread
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.hub_container import NO_SUCH_PROGRAM, PYTHONS
from envclone.runtimes.docker.hub_stream import PIECE, attach
from envclone.runtimes.protocol import FaultError
from envclone.runtimes.tools.tool import LONGEST_REPORT, Tool, arguments_of


class _Unframed(asyncio.StreamReaderProtocol):
    _unread = b""

    def data_received(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= PIECE.size:
            if len(self._unread) < (end := PIECE.size + PIECE.unpack_from(self._unread)[1]):
                return
            super().data_received(self._unread[PIECE.size : end])
            self._unread = self._unread[end:]


async def open_tool(engine: Engine, owner: Owner, image: str, program: str, host: Mapping[str, Any]) -> Tool:
    """`host` has the mounts, namespaces and capabilities that it needs. It has no others, and no network."""
    config = {
        "Image": image,
        "Cmd": arguments_of(program),
        "User": "0:0",
        "WorkingDir": "/",
        "Labels": owner.labels,
        "Healthcheck": {"Test": ["NONE"]},
        # Its input closes when the stream does, so it cannot outlive the keeper.
        **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True),
        "HostConfig": {
            "NetworkMode": "none",
            "LogConfig": {"Type": "none"},
            "AutoRemove": True,
            "Init": False,
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            **host,
        },
    }
    for python in PYTHONS:
        name, sock = owner.name(f"fault-{os.urandom(4).hex()}"), None
        try:
            await in_thread(engine.api.create_container_from_config, config | {"Entrypoint": [python]}, name)
            sock = await in_thread(attach, engine, name)
            await in_thread(engine.api.start, name)
        except ENGINE_ERRORS as error:
            if sock:
                sock.close()
            if NO_SUCH_PROGRAM.search(explain(error)):
                continue
            raise FaultError(f"its helper container could not be started: {explain(error)}") from None
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(LONGEST_REPORT)
        transport, protocol = await loop.connect_accepted_socket(lambda: _Unframed(reader), sock)  # noqa: B023
        return Tool(reader, asyncio.StreamWriter(transport, protocol, reader, loop))
    raise FaultError(f"the hub's image, {image}, has no Python")
