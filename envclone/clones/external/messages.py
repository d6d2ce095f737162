"""HTTP messages as the gateway holds them. No I/O."""

import zlib
from dataclasses import dataclass

Headers = tuple[tuple[str, str], ...]
MEGABYTE = 1 << 20
LARGEST_RECORDED_BODY = 16 * MEGABYTE
LARGEST_RECORDING = 100 * MEGABYTE
OF_ONE_HOP = ("connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "trailer", "upgrade")
OF_FRAMING = ("content-length", "transfer-encoding")
READABLE_CODINGS = ("gzip", "x-gzip", "deflate", "identity")
GZIP_OR_ZLIB, BARE_DEFLATE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS


class UnreadableError(ValueError):
    """A body cannot be searched for credentials. The message continues "its body ..."."""


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """The path and the query."""
    headers: Headers = ()
    body: bytes = b""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Headers = ()
    body: bytes = b""
    reason: str = ""


def header(headers: Headers, name: str) -> str:
    return ", ".join(value for key, value in headers if key.lower() == name)


def without(headers: Headers, *names: str) -> Headers:
    return tuple((key, value) for key, value in headers if key.lower() not in names)


def end_to_end(headers: Headers) -> Headers:
    return without(headers, *OF_ONE_HOP)


def decoded(headers: Headers, body: bytes) -> bytes:
    """The body without its Content-Encoding. Raises UnreadableError."""
    for coding in reversed(header(headers, "content-encoding").lower().replace(",", " ").split()) if body else ():
        if coding not in READABLE_CODINGS:
            raise UnreadableError(f"is compressed with {coding}, which envclone cannot read")
        body = body if coding == "identity" else inflated(body)
    return _bounded(body)


def inflated(packed: bytes) -> bytes:
    """Raises UnreadableError."""
    for window in (GZIP_OR_ZLIB, BARE_DEFLATE):
        rest, body = packed, bytearray()
        try:
            while rest:  # A gzip file may have several members.
                inflater = zlib.decompressobj(window)
                body += inflater.decompress(rest, LARGEST_RECORDED_BODY + 1 - len(body))
                if len(body) > LARGEST_RECORDED_BODY or not inflater.eof:
                    break
                rest = inflater.unused_data
        except zlib.error:
            continue
        whole = _bounded(bytes(body))
        if not rest:
            return whole
    raise UnreadableError("is not compressed as it claims to be")


def _bounded(body: bytes) -> bytes:
    if len(body) > LARGEST_RECORDED_BODY:
        raise UnreadableError(f"is larger than the limit of {LARGEST_RECORDED_BODY // MEGABYTE} MB")
    return body
