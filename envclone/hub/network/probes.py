"""Questions that the hub asks of a container."""

import asyncio
import os
import socket
from collections.abc import Sequence
from contextlib import closing, suppress

from envclone.hub.network import filters, packets
from envclone.hub.network.filters import ACK, RST, SYN
from envclone.hub.readiness import complaint

# Above the ports that the kernel gives to connections, so a probe is never taken for one.
PROBE_PORTS = range(61000, 65535)
WAITS_SECONDS = (0.05, 0.2, 0.75)
PORTS_AT_ONCE = 64
CONNECT_SECONDS = 1.0
REPLY_SECONDS = 5.0


async def open_ports(address: str, ports: Sequence[int]) -> list[int]:
    """Those that answer a SYN. Our kernel knows nothing of it and resets them, so no program accepts anything."""
    source_port = PROBE_PORTS[_random_number() % len(PROBE_PORTS)]
    found: set[int] = set()
    with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP) as raw:
        filters.attach(raw, filters.sent_to_port(source_port))
        raw.setblocking(False)
        with suppress(OSError):  # The address cannot be reached.
            raw.connect((address, 0))
            for start in range(0, len(ports), PORTS_AT_ONCE):
                batch = set(ports[start : start + PORTS_AT_ONCE])
                answers = await _sound(raw, source_port, address, batch)
                found.update(port for port, is_open in answers.items() if is_open)
                if not answers:
                    break
    return [port for port in ports if port in found]


async def ask(address: str, port: int, path: str) -> str | None:
    """None if a GET gets a status under 400, and otherwise a short complaint."""
    try:
        reader, writer = await asyncio.wait_for(asyncio.open_connection(address, port), CONNECT_SECONDS)
    except (OSError, asyncio.TimeoutError):
        return f"port {port} is not open"
    with closing(writer):
        return await complaint(reader, writer, port, path, patience=REPLY_SECONDS, linger=CONNECT_SECONDS)


async def _sound(raw: socket.socket, source_port: int, address: str, ports: set[int]) -> dict[int, bool]:
    """Whether each port is open. Those that stay silent are left out."""
    loop = asyncio.get_running_loop()
    source, sequence = (raw.getsockname()[0], source_port), _random_number()
    answers: dict[int, bool] = {}
    complete = loop.create_future()

    def read() -> None:
        with suppress(OSError):
            while True:
                answer = packets.read_handshake(raw.recv(filters.LONGEST_HEADERS))
                is_ours = answer and answer.acknowledged == packets.following(sequence) and answer.source[1] in ports
                if answer and is_ours and answer.flags in (SYN | ACK, RST | ACK):
                    answers[answer.source[1]] = answer.flags == SYN | ACK
        if len(answers) == len(ports) and not complete.done():
            complete.set_result(None)

    loop.add_reader(raw, read)
    try:
        for seconds in WAITS_SECONDS:
            for port in ports - answers.keys():
                with suppress(BlockingIOError):
                    raw.send(packets.syn(source, (address, port), sequence))
            read()  # A neighbour's kernel has usually answered by now.
            if not complete.done():
                await asyncio.wait([complete], timeout=seconds)
            if complete.done():
                break
    finally:
        loop.remove_reader(raw)
    return answers


def _random_number() -> int:
    return int.from_bytes(os.urandom(4), "big")
