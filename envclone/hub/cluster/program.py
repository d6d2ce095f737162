"""The hub's main program in a pod. It listens for its keeper on loopback, where only a port-forward leads."""

import asyncio
import socket

from envclone.hub.cluster.agent import PodAgent
from envclone.hub.cluster.line import RUNS, Line
from envclone.hub.tunnel.wire import Wire

LOOK_EVERY, LOOKS_UNTIL_ADRIFT = 1.0, 60


async def serve(listener: socket.socket, first: socket.socket) -> Wire:
    """Returns once the wire has closed."""
    wire = Wire()
    agent, line = PodAgent(wire), Line(wire)

    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(RUNS)
        await line.carry(reader, writer)

    async def mind_the_keeper() -> None:
        lonely = 0
        while True:
            await asyncio.sleep(LOOK_EVERY)
            before, lonely = lonely, 0 if line.is_carried else lonely + 1
            if (before < LOOKS_UNTIL_ADRIFT) != (lonely < LOOKS_UNTIL_ADRIFT):
                agent.set_adrift(bool(lonely))

    await asyncio.start_server(carry, sock=listener)
    tasks = [
        asyncio.create_task(each) for each in (carry(*await asyncio.open_connection(sock=first)), mind_the_keeper())
    ]
    await wire.closed.wait()
    for task in tasks:
        task.cancel()
    return wire
