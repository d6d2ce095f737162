"""Both ends of a connection, played frame by frame."""

from collections import deque

from hpack import Decoder, Encoder

from envclone.hub.http2 import frames
from envclone.hub.http2.frames import Frame, FrameReader
from envclone.hub.http2.preface import PREFACE
from tests.hub.rig import read

REQUEST = [(":method", "POST"), (":path", "/shop.Stock/Get"), ("content-type", "application/grpc")]
ACKNOWLEDGEMENT = Frame(frames.SETTINGS, frames.ACK, 0, b"")


class End:
    def __init__(self, sock):
        self.sock = sock
        self.decoder = Decoder()
        self._reader, self._encoder, self._unread = FrameReader(), Encoder(), deque()

    def send(self, *some_frames):
        self.sock.sendall(b"".join(frame.encode() for frame in some_frames))

    def head(self, stream_id, headers, *, is_last=False):
        return next(frames.header_frames(stream_id, self._encoder.encode(headers), is_last=is_last))

    def next(self, kind):
        """Skips frames of other kinds."""
        while True:
            while self._unread:
                if (frame := self._unread.popleft()).kind == kind:
                    return frame
            data = self.sock.recv(1 << 16)
            assert data, "the connection has ended"
            self._unread.extend(self._reader.read(data))

    def next_headers(self):
        return dict(self.decoder.decode(self.next(frames.HEADERS).payload))


def connect(rig, caller_settings=()):
    """Return the caller and the callee, with the handshake behind them."""
    wire = rig.wire("grpc")
    caller = End(wire.connect())
    caller.sock.sendall(PREFACE + frames.settings_frame(caller_settings).encode())
    callee = End(wire.accept())
    assert read(callee.sock, len(PREFACE)) == PREFACE
    callee.next(frames.SETTINGS)
    callee.send(frames.settings_frame([]), ACKNOWLEDGEMENT)
    caller.next(frames.SETTINGS)
    caller.send(ACKNOWLEDGEMENT)
    assert caller.next(frames.SETTINGS) == callee.next(frames.SETTINGS) == ACKNOWLEDGEMENT
    return caller, callee
