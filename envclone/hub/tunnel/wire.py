"""The stream, cut into frames. It is always read, so that nothing on it waits for a slow connection."""

import asyncio
import struct
from collections.abc import Callable
from enum import IntEnum
from typing import cast

HEADER = struct.Struct("!BQI")
MAX_FRAME = 16 << 20


class Kind(IntEnum):
    CONTROL = 1  # A pickle on its way to the hub, and JSON on its way to the host.
    DATA = 2
    CREDIT = 3  # This many bytes of a channel have been passed on.
    FIN = 4
    RESET = 5
    OPENED = 6  # The host has made the connection that the hub asked for.


class Wire(asyncio.Protocol):
    """The protocol of one socket, or of a pipe each way."""

    on_frame: Callable[[Kind, int, bytes], None]
    on_room: Callable[[], None]

    def __init__(self) -> None:
        self.full = False
        self.closed = asyncio.Event()
        self.complaint: str | None = None  # Why this end closed it.
        self._transports: list[asyncio.BaseTransport] = []
        self._pending = bytearray()

    def send(self, kind: Kind, channel: int = 0, payload: bytes = b"") -> None:
        self.write(HEADER.pack(kind, channel, len(payload)) + payload)

    def write(self, data: bytes) -> None:
        transport = cast(asyncio.WriteTransport, self._transports[0])
        if not transport.is_closing():
            transport.write(data)

    def close(self, complaint: str | None = None) -> None:
        if self.closed.is_set():
            return
        self.complaint = complaint
        self.closed.set()
        for transport in self._transports:
            if not transport.is_closing():
                getattr(transport, "abort", transport.close)()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        """Of two pipes, the one to write to comes first."""
        self._transports.append(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def pause_writing(self) -> None:
        self.full = True

    def resume_writing(self) -> None:
        self.full = False
        self.on_room()

    def data_received(self, data: bytes) -> None:
        pending = self._pending
        pending += data
        try:
            while len(pending) >= HEADER.size and not self.closed.is_set():
                number, channel, size = HEADER.unpack_from(pending)
                kind, end = Kind(number), HEADER.size + size
                if size > MAX_FRAME:
                    raise ValueError(f"a frame of {size} bytes")
                if len(pending) < end:
                    return
                payload = bytes(pending[HEADER.size : end])
                del pending[:end]
                self.on_frame(kind, channel, payload)
        except Exception as error:
            # After a frame that was not acted on, the two ends no longer agree on what is in force.
            self.close(f"{type(error).__name__}: {error}")
