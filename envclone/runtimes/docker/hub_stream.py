"""The stream that is attached to the hub's container."""

import select
import socket
import ssl
import struct
import threading
from contextlib import suppress

from envclone.hub.tunnel.wire import Wire
from envclone.runtimes.docker.engine import Engine

# With no terminal, the engine puts this before each piece of output: which stream it is from, and its size.
PIECE = struct.Struct("!BxxxI")
STDOUT = 1
KEPT_STDERR = 8 << 10
PUMP_SIZE = 256 << 10


class AttachedWire(Wire):
    """The container's standard output is the wire. The end of its standard error is kept."""

    def __init__(self) -> None:
        super().__init__()
        self.stderr = b""
        self._header = b""
        self._stream = self._remaining = 0

    def data_received(self, data: bytes) -> None:
        at = 0
        while at < len(data):
            piece = data[at : at + (self._remaining or PIECE.size - len(self._header))]
            at += len(piece)
            if self._remaining:
                self._remaining -= len(piece)
                if self._stream == STDOUT:
                    super().data_received(piece)
                else:
                    self.stderr = (self.stderr + piece)[-KEPT_STDERR:]
            else:
                self._header += piece
                if len(self._header) == PIECE.size:
                    self._stream, self._remaining = PIECE.unpack(self._header)
                    self._header = b""


def attach(engine: Engine, container: str) -> socket.socket:
    """A plain socket on the streams of a container that has not started, and so has said nothing yet."""
    stream = engine.api.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
    response = stream._response
    sock: socket.socket = getattr(stream, "_sock", stream)
    if not isinstance(sock, ssl.SSLSocket):
        with response:
            return sock.dup()
    near, far = socket.socketpair()

    def serve() -> None:
        with response, far, suppress(OSError):
            _pump(sock, far)

    threading.Thread(target=serve, name="hub-tls", daemon=True).start()
    return near


def _pump(secure: ssl.SSLSocket, plain: socket.socket) -> None:
    """Copy both ways until either ends. One thread does both, since a TLS connection cannot be shared by two."""
    other: dict[socket.socket, socket.socket] = {secure: plain, plain: secure}
    unsent = dict.fromkeys(other, b"")
    for sock in other:
        sock.setblocking(False)
    while True:
        waits = dict.fromkeys(other, 0)
        moved = False
        for source, sink in other.items():
            current, event = source, select.POLLIN
            try:
                unsent[sink] = unsent[sink] or source.recv(PUMP_SIZE)
                if not unsent[sink]:
                    return
                current, event = sink, select.POLLOUT
                unsent[sink] = unsent[sink][sink.send(unsent[sink]) :]
                moved = True
            except BlockingIOError:
                waits[current] |= event
            except ssl.SSLWantReadError:
                waits[secure] |= select.POLLIN
            except ssl.SSLWantWriteError:
                waits[secure] |= select.POLLOUT
        if not moved:
            poll = select.poll()
            for sock, events in waits.items():
                if events:
                    poll.register(sock, events)
            poll.poll()
