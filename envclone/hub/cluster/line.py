"""A stream that outlasts the connections that carry it, since API servers and what is before them cut long ones.

Each end keeps what it has sent until the other says that it has arrived. So nothing is lost, and nothing repeated.
"""

import asyncio
import struct
from contextlib import suppress

from envclone.hub.tunnel.wire import Wire

WANTS_CODE, RUNS = b"?", b"!"
"""What a hub's pod says first on a connection."""
HEADER = struct.Struct("!QI")
"""How many bytes have arrived so far, and how many follow."""
LONGEST_PIECE, RECEIPT_EVERY, MOST_UNSURE = 64 << 10, 128 << 10, 2 << 20
BEAT_SECONDS, MISSED_BEATS = 2.0, 10


class Line(asyncio.WriteTransport):
    def __init__(self, wire: Wire) -> None:
        super().__init__()
        self._wire = wire
        self._unsure = bytearray()
        self._arrived_there = self._arrived_here = self._receipted = 0
        self._carrier: asyncio.StreamWriter | None = None
        self._is_flowing, self._silent_beats = False, 0
        wire.connection_made(self)

    @property
    def is_carried(self) -> bool:
        return self._is_flowing

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._unsure += data
        self._send(bytes(data))
        if len(self._unsure) > MOST_UNSURE and not self._wire.full:
            self._wire.pause_writing()

    def is_closing(self) -> bool:
        return False

    def abort(self) -> None:
        if self._carrier:
            self._carrier.transport.abort()
        self._carrier, self._is_flowing = None, False

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Use that connection in place of any other, and return when it has ended."""
        self.abort()
        self._carrier, self._silent_beats = writer, 0
        writer.write(HEADER.pack(self._arrived_here, 0))
        beating = asyncio.create_task(self._beat(writer))
        try:
            with suppress(OSError, EOFError):
                while not self._wire.closed.is_set():
                    arrived, size = HEADER.unpack(await reader.readexactly(HEADER.size))
                    if size > LONGEST_PIECE or not 0 <= arrived - self._arrived_there <= len(self._unsure):
                        if self._carrier is writer:
                            self._wire.close("the two ends of the line disagree")
                        return
                    data = await reader.readexactly(size)
                    if self._carrier is not writer:
                        return
                    self._take(arrived, data)
        finally:
            beating.cancel()
            writer.transport.abort()
            if self._carrier is writer:
                self.abort()

    def _take(self, arrived: int, data: bytes) -> None:
        del self._unsure[: arrived - self._arrived_there]
        self._arrived_there, self._silent_beats = arrived, 0
        self._arrived_here += len(data)
        if not self._is_flowing:
            self._is_flowing = True
            self._send(bytes(self._unsure))
        if data:
            self._wire.data_received(data)
        if self._arrived_here - self._receipted >= RECEIPT_EVERY:
            self._send(b"")
        if self._wire.full and len(self._unsure) <= MOST_UNSURE // 2:
            self._wire.resume_writing()

    def _send(self, data: bytes) -> None:
        if self._carrier and self._is_flowing and not self._carrier.is_closing():
            self._receipted = self._arrived_here
            for start in range(0, len(data) or 1, LONGEST_PIECE):
                piece = data[start : start + LONGEST_PIECE]
                self._carrier.write(HEADER.pack(self._arrived_here, len(piece)) + piece)

    async def _beat(self, writer: asyncio.StreamWriter) -> None:
        """A connection may die without a word, as when a laptop changes networks."""
        while self._silent_beats < MISSED_BEATS:
            await asyncio.sleep(BEAT_SECONDS)
            self._silent_beats += 1
            self._send(b"")
        writer.transport.abort()
