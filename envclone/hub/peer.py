"""One end of a relayed connection: its socket, what waits to be written to it, and back-pressure."""

import asyncio
import os
import socket
import struct
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Any, Protocol, cast

from envclone.hub.backends import Backends, Destination
from envclone.hub.delay_line import DelayLine, Hold, Parcel
from envclone.hub.pacing import Pace

MAX_BYTES_BEFORE_CONNECT = 64 << 10
# How long a reset waits for a slow reader to take the bytes that came before it.
RESET_FLUSH_SECONDS = 1.0
RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Ending(Enum):
    FIN = auto()
    RESET = auto()


class Counterpart(Protocol):
    """Where a peer's bytes go. Each stops reading while the other is congested."""

    @property
    def congested(self) -> bool: ...

    def update_reading(self) -> None: ...


class Watcher(Protocol):
    """Hears of the bytes toward a peer: when they are sent, and when no fault holds them any more."""

    def note_sent(self, data: bytes) -> None: ...

    def note_written(self, size: int) -> None: ...

    def note_closed(self) -> None:
        """All has been written, and then a FIN."""


def reset(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
    sock.close()


class Peer(asyncio.BufferedProtocol):
    on_data: Callable[[bytes], None]
    on_end: Callable[[Ending], None]
    other: Counterpart
    watcher: Watcher | None = None

    def __init__(self, sock: socket.socket, scratch: memoryview, on_released: Callable[[], None]) -> None:
        self.has_ended = False  # It will send nothing more.
        self.congested = False  # It is not taking what we write.
        self.released = False
        self.sends = 0
        self._socket = sock
        self._scratch = scratch
        self._on_released = on_released
        self._loop = asyncio.get_running_loop()
        self._transport: asyncio.Transport | None = None
        self._opening: asyncio.Task[None] | None = None
        self._line = DelayLine()
        self._timer: asyncio.TimerHandle | None = None
        self._ending: Ending | None = None
        self._sent_fin = False
        self._closed = False
        self._write_buffer_full = False
        self._relay_full = False

    @property
    def started(self) -> bool:
        return self._opening is not None

    @property
    def is_listening(self) -> bool:
        """Whether bytes that are sent now can still reach it."""
        return not self._closed and self._ending is None

    @property
    def bytes_waiting(self) -> int:
        return self._line.bytes_waiting

    def adopt(self) -> None:
        """Start on a socket that is already connected."""
        self._open(self._attach_transport())

    def dial(self, backends: Backends | Destination) -> None:
        if not self.started and not self._closed:
            self._open(self._connect(backends))

    def send(self, data: bytes, holds: Sequence[Hold] = (), paces: Sequence[Pace] = ()) -> None:
        if self._closed or self._ending is not None or not data:
            return
        self.sends += 1
        if self.watcher:
            self.watcher.note_sent(data)
        transport = self._transport
        if transport is not None and not holds and not paces and not self._line.size:
            if not transport.is_closing():
                transport.write(data)
                if self.watcher:
                    self.watcher.note_written(len(data))
            return
        parcel = Parcel(data, self._loop.time(), holds, paces)
        self._line.add(parcel)
        if transport is not None:
            parcel.land()
        self.flush()

    def end(self, ending: Ending) -> None:
        """Pass on an ending, behind the bytes that are still waiting."""
        if ending is Ending.RESET and self._transport is None:
            self.abort()
        elif self._ending is not Ending.RESET:
            self._ending = ending
            self.flush()

    def flush(self) -> None:
        """Write whatever is due, and arrange to be called when more is."""
        if self._closed:
            return
        self._cancel_timer()
        transport = self._transport
        if transport is not None:
            now = self._loop.time()
            while not self._write_buffer_full and not transport.is_closing() and (data := self._line.take_due(now)):
                transport.write(data)
                if self.watcher:
                    self.watcher.note_written(len(data))
            due = self._line.next_due
            if due is None:
                self._write_ending(transport)
            elif due > now:
                self._timer = self._loop.call_at(due, self.flush)
            elif self._ending is Ending.RESET:
                self._timer = self._loop.call_later(RESET_FLUSH_SECONDS, self.abort)
        self._update_congestion()

    def set_relay_full(self, full: bool) -> None:
        """Stop reading while the relay holds bytes that it cannot pass on yet."""
        if full != self._relay_full:
            self._relay_full = full
            self.update_reading()

    def close(self) -> None:
        """Close in the ordinary way. The relay hears no more of this end."""
        if self._closed:
            return
        self._closed = True
        self._line.clear()
        self._cancel_timer()
        self._update_congestion()
        if self._transport is not None:
            self._transport.close()
        elif self._opening is not None:
            self._opening.cancel()
        else:
            self._release()

    def abort(self) -> None:
        """Reset at once."""
        if not self.released:
            self._reset_on_close()
            if self._transport is not None:
                self._transport.abort()
            self.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._closed:
            self._transport.abort()
            return
        # asyncio does this only for sockets that were made with an explicit IPPROTO_TCP.
        with suppress(OSError):
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._line.land_waiting(self._loop.time())
        self.flush()

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._scratch

    def buffer_updated(self, nbytes: int) -> None:
        self.on_data(self._scratch[:nbytes].tobytes())

    def eof_received(self) -> bool:
        self.has_ended = True
        self.on_end(Ending.FIN)
        if self._sent_fin:
            self.close()
        return True

    def pause_writing(self) -> None:
        self._write_buffer_full = True
        self._update_congestion()

    def resume_writing(self) -> None:
        self._write_buffer_full = False
        # The transport is in the middle of a write, and cannot be closed from inside it.
        self._loop.call_soon(self.flush)

    def connection_lost(self, exc: Exception | None) -> None:
        # A failed write makes asyncio stop reading, though a reply may have come in just before the reset.
        with suppress(OSError):
            while not self._closed and (data := os.read(self._socket.fileno(), len(self._scratch))):
                self.on_data(data)
        self._fail()
        self._release()

    def _open(self, opening: Coroutine[Any, Any, None]) -> None:
        self._opening = self._loop.create_task(opening)
        self._opening.add_done_callback(self._opened)

    async def _connect(self, backends: Backends | Destination) -> None:
        host, port = await backends.next_address()
        if ":" in host:
            self._socket.close()
            self._socket = socket.socket(socket.AF_INET6)
        self._socket.setblocking(False)
        await self._loop.sock_connect(self._socket, (host, port))
        await self._attach_transport()

    async def _attach_transport(self) -> None:
        await self._loop.connect_accepted_socket(lambda: self, self._socket)

    def _opened(self, opening: asyncio.Task[None]) -> None:
        if (opening.cancelled() or opening.exception()) and self._transport is None:
            self._fail()
            self._release()
        self.update_reading()

    def _write_ending(self, transport: asyncio.Transport) -> None:
        if self._ending is Ending.RESET:
            self._reset_on_close()
            self.close()
            self._timer = self._loop.call_later(RESET_FLUSH_SECONDS, self.abort)
        elif self._ending is Ending.FIN and not self._sent_fin:
            self._sent_fin = True
            with suppress(OSError):  # It has reset the connection, which the next read reports.
                transport.write_eof()
            if self.watcher:
                self.watcher.note_closed()
            if self.has_ended:
                self.close()

    def _update_congestion(self) -> None:
        is_full = self._line.size > MAX_BYTES_BEFORE_CONNECT if self._transport is None else self._line.is_full
        congested = not self._closed and (self._write_buffer_full or is_full)
        if congested != self.congested:
            self.congested = congested
            self.other.update_reading()

    def update_reading(self) -> None:
        if self._transport is None or self._closed or self.has_ended:
            return
        if self._relay_full or self.other.congested:
            self._transport.pause_reading()
        else:
            self._transport.resume_reading()

    def _reset_on_close(self) -> None:
        with suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)

    def _cancel_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _fail(self) -> None:
        if not self._closed:
            self.has_ended = True
            self.close()
            self.on_end(Ending.RESET)

    def _release(self) -> None:
        if not self.released:
            self.released = True
            self._cancel_timer()
            self._socket.close()
            self._on_released()
