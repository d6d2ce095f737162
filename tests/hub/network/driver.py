"""Runs in the hub's container. Each line of input is a pickled call of a method here."""

import asyncio
import json
import os
import pickle
import socket
import sys
from pathlib import Path

from envclone.hub.hub import Hub, Route
from envclone.hub.network import probes
from envclone.hub.network.switchboard import Switchboard


class Driver:
    def __init__(self):
        self.hub = Hub()
        self.errors = []
        self.add_rule, self.remove_rule, self.fired = self.hub.add_rule, self.hub.remove_rule, self.hub.fired
        self.open_ports, self.ask = probes.open_ports, probes.ask

    async def open(self, layout):
        board = Switchboard(self.hub, layout, self._dial_outside)
        self.set_serving, self.set_host_backends = board.set_serving, board.set_host_backends
        self.refused = board.refused
        try:
            await board.open()
        except OSError as error:
            return str(error)

    def calls(self, caller, callee):
        return self.hub.calls().get((caller, callee), 0)

    async def serve(self, greeting):
        """Stands in for a process on the host."""
        server = await asyncio.start_server(lambda *ends: _greet(greeting, *ends), "127.0.0.1", 0)
        return server.sockets[0].getsockname()

    async def call_from_host(self, callee):
        ours, theirs = socket.socketpair()
        self.hub.admit(Route("workload", callee, "tcp"), theirs)
        reader, writer = await asyncio.open_connection(sock=ours)
        try:
            return (await reader.readline()).decode().strip()
        finally:
            writer.close()

    def take_source_port(self, address, port):
        self.dialled = socket.create_connection((address, port))
        return self.dialled.getsockname()[1]

    def skip_time(self, seconds):
        loop = asyncio.get_running_loop()
        loop.time = lambda before=loop.time: before() + seconds

    def descriptors(self):
        return len(list(Path("/proc/self/fd").iterdir()))

    def timers(self):
        """What could wake the hub, besides a packet."""
        return sum(not timer.cancelled() for timer in asyncio.get_running_loop()._scheduled)

    def unhandled(self):
        errors, self.errors = self.errors, []
        return errors

    async def _dial_outside(self, name, port):
        if name.startswith("down."):
            raise ConnectionRefusedError
        return socket.create_connection(await self.serve(f"{name}:{port}"))


async def _greet(greeting, reader, writer):
    writer.write(f"{greeting}\n".encode())
    try:
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    except OSError:
        pass
    writer.close()


async def main():
    driver, loop, lines = Driver(), asyncio.get_running_loop(), asyncio.StreamReader()
    loop.set_exception_handler(lambda _, context: driver.errors.append(repr(context)))
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    while line := await lines.readline():
        method, arguments = pickle.loads(bytes.fromhex(line.decode()))
        result = getattr(driver, method)(*arguments)
        print(json.dumps(await result if asyncio.iscoroutine(result) else result), flush=True)
    os._exit(0)


asyncio.run(main())
