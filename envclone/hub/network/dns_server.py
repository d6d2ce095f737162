"""DNS over UDP and TCP, on one of the hub's own addresses."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from envclone.hub.network.dns_messages import TCP_LIMIT, UDP_LIMIT, Answer, Question, reply_to
from envclone.hub.network.wire import roomy

Resolve = Callable[[str, Question], Answer]
Delay = Callable[[str, bytes], "asyncio.Future[None] | None"]
"""What that query from that address must wait for, if anything."""

PORT = 53
LONGEST_QUERY = 4096
IDLE_SECONDS = 30.0


async def serve_dns(address: str, resolve: Resolve, delay: Delay = lambda *_: None) -> asyncio.AbstractServer:
    udp = roomy(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    udp.bind((address, PORT))
    asyncio.get_running_loop().add_reader(udp, _read_datagram, udp, resolve, delay)
    listener = socket.create_server((address, PORT))
    return await asyncio.start_server(partial(_answer_stream, resolve, delay), sock=listener)


def _read_datagram(udp: socket.socket, resolve: Resolve, delay: Delay) -> None:
    def answer(_: object = None) -> None:
        with suppress(OSError):  # The client asks again.
            if reply := reply_to(query, partial(resolve, source[0]), UDP_LIMIT):
                udp.sendto(reply, source)

    with suppress(OSError):
        query, source = udp.recvfrom(LONGEST_QUERY)
        if waiting := delay(source[0], query):
            waiting.add_done_callback(answer)
        else:
            answer()


async def _answer_stream(
    resolve: Resolve, delay: Delay, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def answer_next(source: str) -> bool:
        query = await reader.readexactly(int.from_bytes(await reader.readexactly(2), "big"))
        if waiting := delay(source, query):
            await asyncio.shield(waiting)
        if reply := reply_to(query, partial(resolve, source), TCP_LIMIT):
            writer.write(len(reply).to_bytes(2, "big") + reply)
            await writer.drain()
        return reply is not None

    peer = writer.get_extra_info("peername")
    try:
        with suppress(OSError, EOFError, asyncio.TimeoutError):
            while peer and await asyncio.wait_for(answer_next(peer[0]), IDLE_SECONDS):
                pass
    finally:
        writer.close()
