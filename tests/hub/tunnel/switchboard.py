"""Sent to the hub in place of its switchboard, which needs a network namespace of its own."""

import asyncio
import socket


class Switchboard:
    def __init__(self, hub, layout, dial_outside):
        self._dial_outside = dial_outside
        self._servers = []
        self._refused = []
        self._hub = hub
        self.set_host_backends = hub.set_backends

    async def open(self):
        pass

    def set_serving(self, member, replicas):
        """Make the callee `outside.api` lead to the host that is called `member`, at the port in `replicas`."""
        [port] = replicas

        async def relay(reader, writer):
            try:
                far_reader, far_writer = await asyncio.open_connection(sock=await self._dial_outside(member, port))
            except OSError as error:
                self._refused.append(("orders", str(error), port))
                writer.close()
            else:
                await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

        sock = socket.create_server(("127.0.0.1", 0))
        self._servers.append(asyncio.create_task(asyncio.start_server(relay, sock=sock)))
        self._hub.set_backends("outside.api", [sock.getsockname()])

    def refused(self):
        return self._refused


async def copy(reader, writer):
    while data := await reader.read(1 << 16):
        writer.write(data)
    writer.close()
