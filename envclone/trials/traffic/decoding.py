"""A record's bytes as the messages that its two ends read."""

import zlib

import h11

from envclone.compat.exchange import HttpReply, HttpRequest
from envclone.hub.http.heads import parse_reply, parse_request
from envclone.hub.watch.records import MOST_MESSAGE_BYTES, Record

MOST_DECODED_BYTES = 4 * MOST_MESSAGE_BYTES
NO_BODY = (
    f"a body was over {MOST_MESSAGE_BYTES >> 20} MiB, or {MOST_DECODED_BYTES >> 20} MiB unpacked, "
    "or in a coding other than gzip and deflate"
)
GZIP_OR_ZLIB, RAW_DEFLATE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS

Headers = tuple[tuple[str, str], ...]


def request_of(record: Record) -> HttpRequest:
    head, headers = parse_request(record.request_head), _headers(record.request_head)
    target = f"{head.path}?{head.query}" if head.query else head.path
    return HttpRequest(headers, _decoded(record.request_body, headers), head.method, target)


def reply_of(record: Record) -> HttpReply | None:
    if record.reply_head is None:
        return None
    headers = _headers(record.reply_head)
    return HttpReply(headers, _decoded(record.reply_body, headers), parse_reply(record.reply_head).status)


def _headers(head: bytes) -> Headers:
    """The hub has found the head well-formed. Unlike its parser, this keeps headers that repeat."""
    lines = head.replace(b"\r\n", b"\n").replace(b"\n ", b" ").replace(b"\n\t", b" ").decode("latin-1").split("\n")
    return tuple((name.lower(), value.strip(" \t")) for name, _, value in (x.partition(":") for x in lines[1:] if x))


def _decoded(body: bytes | None, headers: Headers) -> bytes | None:
    if body and any(name == "transfer-encoding" for name, _ in headers):
        body = _unchunked(body)
    return unpacked(body, headers)


def unpacked(body: bytes | None, headers: Headers) -> bytes | None:
    """Without its content codings, or None if they cannot be undone."""
    codings = ",".join(value for name, value in headers if name == "content-encoding").lower().replace(",", " ")
    for coding in reversed(codings.split()):
        if body and coding in ("gzip", "x-gzip", "deflate"):
            plain = _inflated(body, GZIP_OR_ZLIB)
            body = _inflated(body, RAW_DEFLATE) if plain is None and coding == "deflate" else plain
        elif body and coding != "identity":
            return None
    return body


def _unchunked(body: bytes) -> bytes | None:
    connection, pieces = h11.Connection(h11.CLIENT), []
    connection.receive_data(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + body)
    try:
        while isinstance(event := connection.next_event(), h11.Response | h11.Data):
            pieces.append(event.data if isinstance(event, h11.Data) else b"")
    except h11.ProtocolError:
        return None
    return b"".join(pieces) if isinstance(event, h11.EndOfMessage) else None


def _inflated(body: bytes, window: int) -> bytes | None:
    whole = bytearray()
    while body:  # gzip may have several members.
        inflater = zlib.decompressobj(window)
        try:
            whole += inflater.decompress(body, MOST_DECODED_BYTES + 1 - len(whole))
        except zlib.error:
            return None
        if not inflater.eof or len(whole) > MOST_DECODED_BYTES:
            return None
        body = inflater.unused_data
    return bytes(whole)
