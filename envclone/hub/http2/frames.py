"""Frames (RFC 9113), and the pieces of a message that they carry. No I/O.

hyperframe would do this, but it needs a newer Python than the hub's container may have.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, PUSH_PROMISE, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = range(10)
PRIORITY_UPDATE = 0x10
END_STREAM = ACK = 0x1
END_HEADERS, PADDED, HAS_PRIORITY = 0x4, 0x8, 0x20
NO_ERROR, PROTOCOL_ERROR, INTERNAL_ERROR, REFUSED_STREAM, CANCEL = 0x0, 0x1, 0x2, 0x7, 0x8
HEADER_TABLE_SIZE, ENABLE_PUSH, INITIAL_WINDOW_SIZE, MAX_FRAME_SIZE = 0x1, 0x2, 0x4, 0x5

DEFAULT_WINDOW = 65_535
FRAME_SIZE = 16_384  # What every peer must take.
LAST_STREAM = 0x7FFF_FFFF

_HEADER = struct.Struct(">IBI")  # The length and the type share the first word.
_SETTING = struct.Struct(">HI")
_FIXED_SIZES = {RST_STREAM: 4, PING: 8, WINDOW_UPDATE: 4}
_OF_A_STREAM, _OF_THE_CONNECTION = (DATA, HEADERS, RST_STREAM), (SETTINGS, PING, GOAWAY)

Headers = Sequence[tuple[bytes, bytes]]


class NotHttp2Error(Exception):
    pass


class Head(NamedTuple):
    """Headers or trailers."""

    headers: Headers
    is_last: bool = False

    @property
    def status(self) -> int:
        """0 if it states none."""
        status = dict(self.headers).get(b":status", b"")
        return int(status) if len(status) == 3 and status.isdigit() else 0


class Data(NamedTuple):
    body: bytes
    is_last: bool = False


class Reset(NamedTuple):
    code: int
    is_last: bool = True


Piece = Head | Data | Reset


class Frame(NamedTuple):
    kind: int
    flags: int
    stream_id: int
    payload: bytes

    def encode(self) -> bytes:
        return _HEADER.pack(len(self.payload) << 8 | self.kind, self.flags, self.stream_id) + self.payload

    @property
    def number(self) -> int:
        """The error code, window increment or last stream that the payload starts with."""
        return int.from_bytes(self.payload[:4], "big")

    @property
    def content(self) -> bytes:
        """The payload of DATA or HEADERS, without padding and priority."""
        start, end = 0, len(self.payload)
        if self.flags & PADDED:
            start, end = 1, end - int.from_bytes(self.payload[:1], "big")
        if self.kind == HEADERS and self.flags & HAS_PRIORITY:
            start += 5
        if start > end:
            raise NotHttp2Error("a frame is shorter than its padding")
        return self.payload[start:end]

    @property
    def settings(self) -> list[tuple[int, int]]:
        return list(_SETTING.iter_unpack(self.payload))


class FrameReader:
    def __init__(self) -> None:
        self._pending = bytearray()

    def read(self, data: bytes) -> Iterator[Frame]:
        pending = self._pending
        pending += data
        while len(pending) >= _HEADER.size:
            word, flags, stream_id = _HEADER.unpack_from(pending)
            kind, size = word & 0xFF, word >> 8
            if _FIXED_SIZES.get(kind, size) != size or (kind == SETTINGS and size % 6) or (kind == GOAWAY and size < 8):
                raise NotHttp2Error(f"a frame of type {kind} cannot have {size} bytes")
            stream_id &= LAST_STREAM
            if kind in (_OF_THE_CONNECTION if stream_id else _OF_A_STREAM):
                raise NotHttp2Error(f"a frame of type {kind} cannot be on stream {stream_id}")
            if len(pending) < (end := _HEADER.size + size):
                return
            payload = bytes(pending[_HEADER.size : end])
            del pending[:end]
            yield Frame(kind, flags, stream_id, payload)


def numbered(kind: int, stream_id: int, number: int) -> Frame:
    return Frame(kind, 0, stream_id, number.to_bytes(4, "big"))


def settings_frame(settings: Sequence[tuple[int, int]]) -> Frame:
    return Frame(SETTINGS, 0, 0, b"".join(_SETTING.pack(*setting) for setting in settings))


def goaway(last_stream: int, code: int = NO_ERROR, reason: str = "") -> Frame:
    return Frame(GOAWAY, 0, 0, struct.pack(">II", last_stream, code) + reason.encode())


def header_frames(stream_id: int, block: bytes, *, is_last: bool) -> Iterator[Frame]:
    kind, flags = HEADERS, END_STREAM if is_last else 0
    while len(block) > FRAME_SIZE:
        yield Frame(kind, flags, stream_id, block[:FRAME_SIZE])
        kind, flags, block = CONTINUATION, 0, block[FRAME_SIZE:]
    yield Frame(kind, flags | END_HEADERS, stream_id, block)
