"""Finding where a body ends. h11 would decode the chunks, and the hub must pass them on as they were sent."""

import re
from typing import Protocol

MAX_CHUNK_LINE = 64 << 10
CHUNK_SIZE_LINE = re.compile(rb"([0-9A-Fa-f]{1,20})[ \t]*(?:;.*)?")


class NotHttpError(Exception):
    """The bytes are not HTTP/1 that the hub can follow."""


class Body(Protocol):
    finished: bool

    def advance(self, data: bytearray) -> int:
        """Move over the body's next bytes, and return how many of `data` those were."""
        ...


class SizedBody:
    def __init__(self, length: int) -> None:
        self.remaining = length
        self.finished = length == 0

    def advance(self, data: bytearray) -> int:
        count = min(len(data), self.remaining)
        self.remaining -= count
        self.finished = self.remaining == 0
        return count


class BodyUntilClose:
    finished = False

    def advance(self, data: bytearray) -> int:
        return len(data)


class ChunkedBody:
    def __init__(self) -> None:
        self.finished = False
        self._chunk_remaining = 0
        self._line = b""
        self._read_line = self._read_size

    @property
    def payload_ahead(self) -> int:
        return self._chunk_remaining

    @property
    def is_between_chunks(self) -> bool:
        return self._read_line == self._read_size and not self._line

    @property
    def is_past_payload(self) -> bool:
        return self._read_line == self._read_trailer

    def advance(self, data: bytearray) -> int:
        position = 0
        while position < len(data) and not self.finished:
            if self._chunk_remaining:
                count = min(len(data) - position, self._chunk_remaining)
                self._chunk_remaining -= count
                position += count
                continue
            end = data.find(b"\n", position) + 1 or len(data)
            self._line += data[position:end]
            position = end
            if len(self._line) > MAX_CHUNK_LINE:
                raise NotHttpError
            if self._line.endswith(b"\n"):
                line, self._line = self._line.rstrip(b"\r\n"), b""
                self._read_line(line)
        return position

    def take_piece(self, data: bytes | bytearray, start: int) -> bytearray:
        """Move over the next bytes that are of one sort: payload if there is `payload_ahead`, or else framing."""
        ahead = self._chunk_remaining
        piece = bytearray(data[start : start + ahead if ahead else data.find(b"\n", start) + 1 or len(data)])
        self.advance(piece)
        return piece

    def _read_size(self, line: bytes) -> None:
        size = CHUNK_SIZE_LINE.fullmatch(line)
        if size is None:
            raise NotHttpError
        self._chunk_remaining = int(size[1], 16)
        self._read_line = self._read_chunk_end if self._chunk_remaining else self._read_trailer

    def _read_chunk_end(self, line: bytes) -> None:
        if line:
            raise NotHttpError
        self._read_line = self._read_size

    def _read_trailer(self, line: bytes) -> None:
        self.finished = not line
