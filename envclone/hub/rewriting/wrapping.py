"""What lies around a body: its chunks, its compression, and the headers that describe it."""

import re
import zlib
from base64 import b64encode
from collections.abc import Callable, Mapping
from hashlib import md5, sha1, sha256

from envclone.hub.http.bodies import Body, ChunkedBody

MOST_BODY_BYTES = 16 << 20
MOST_MEMBERS = 1 << 14  # of gzip, in what is decoded at once
INFLATED_AT_ONCE = 16 << 10  # At the end of each member, zlib copies all the rest.
READABLE_CODINGS = (b"", b"identity", b"gzip", b"x-gzip", b"deflate")
LAST_CHUNK = b"0\r\n\r\n"
GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
RENEWED: Mapping[bytes, Callable[[bytes], bytes]] = {
    b"content-length": lambda body: b"%d" % len(body),
    b"content-md5": lambda body: b64encode(md5(body, usedforsecurity=False).digest()),
    b"x-amz-crc32": lambda body: b"%d" % zlib.crc32(body),
    b"x-amz-checksum-crc32": lambda body: b64encode(zlib.crc32(body).to_bytes(4, "big")),
    b"x-amz-checksum-sha1": lambda body: b64encode(sha1(body, usedforsecurity=False).digest()),
    b"x-amz-checksum-sha256": lambda body: b64encode(sha256(body).digest()),
    b"x-amz-content-sha256": lambda body: sha256(body).hexdigest().encode(),
}
DROPPED = (b"content-encoding", b"etag", b"digest", b"content-digest", b"repr-digest", b"x-amz-checksum-")


class UnreadableError(Exception):
    pass


def coding_of(headers: Mapping[bytes, bytes]) -> bytes:
    coding = headers.get(b"content-encoding", b"").strip().lower()
    return b"" if coding == b"identity" else coding


def chunk(payload: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(payload), payload) if payload else b""


def payload_of(body: Body, data: bytes | bytearray) -> tuple[bytes, int]:
    """Move `body` over `data`. Return what that carried, and how many bytes belonged to it."""
    if not isinstance(body, ChunkedBody):
        size = body.advance(bytearray(data))
        return bytes(data[:size]), size
    payload, position = bytearray(), 0
    while position < len(data) and not body.finished:
        ahead, piece = body.payload_ahead, body.take_piece(data, position)
        position += len(piece)
        if ahead:
            payload += piece
    return bytes(payload), position


class Decoder:
    def __init__(self, coding: bytes) -> None:
        if coding not in READABLE_CODINGS:
            raise UnreadableError
        self._inflater = zlib.decompressobj(GZIP_OR_ZLIB) if coding else None

    def decode(self, data: bytes) -> bytes:
        if self._inflater is None:
            return data
        plain, position, members = bytearray(), 0, 0
        try:
            while piece := data[position : position + INFLATED_AT_ONCE]:
                if self._inflater.eof:
                    self._inflater, members = zlib.decompressobj(GZIP_OR_ZLIB), members + 1
                plain += self._inflater.decompress(piece, MOST_BODY_BYTES + 1 - len(plain))
                if len(plain) > MOST_BODY_BYTES or members > MOST_MEMBERS:
                    raise UnreadableError
                position += len(piece) - len(self._inflater.unused_data)
        except zlib.error:
            raise UnreadableError from None
        return bytes(plain)


def with_header(head: bytes, name: bytes, value: bytes | None) -> bytes:
    """Replace a header that is there, or with None remove it."""
    line = re.compile(rb"^(%b):.*\n" % re.escape(name), re.IGNORECASE | re.MULTILINE)
    return line.sub(lambda found: b"" if value is None else b"%b: %b\r\n" % (found[1], value), head)


def head_for(head: bytes, headers: Mapping[bytes, bytes], body: bytes | None) -> bytes:
    """For a new and uncompressed body, which is None if it is not known yet."""
    for name in headers:
        if name in RENEWED:
            head = with_header(head, name, None if body is None else RENEWED[name](body))
        elif name.startswith(DROPPED):
            head = with_header(head, name, None)
    return head


def framed(headers: Mapping[bytes, bytes], body: bytes) -> bytes:
    return chunk(body) + LAST_CHUNK if b"transfer-encoding" in headers else body
