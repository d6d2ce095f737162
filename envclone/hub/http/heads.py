"""What the hub needs to know from the head of a request or a reply. h11 does the parsing."""

from __future__ import annotations  # In a container, h11 is loaded at its first use.

from dataclasses import dataclass
from functools import cache

import h11

from envclone.hub.http.bodies import Body, BodyUntilClose, ChunkedBody, NotHttpError, SizedBody

STATUSES_WITHOUT_BODY = (204, 304)


@dataclass(slots=True)
class RequestHead:
    size: int
    method: str
    path: str
    query: str
    version: bytes
    headers: dict[bytes, bytes]

    def header(self, lowercase_name: bytes) -> str:
        return self.headers.get(lowercase_name, b"").decode("latin-1")

    @property
    def content_length(self) -> int | None:
        """The size of the body, unless it is chunked."""
        return None if b"transfer-encoding" in self.headers else int(self.headers.get(b"content-length", 0))

    @property
    def expects_continue(self) -> bool:
        return self.header(b"expect").lower() == "100-continue"

    @property
    def keeps_alive(self) -> bool:
        return self.version != b"1.0" and "close" not in self.header(b"connection").lower()

    @property
    def may_open_tunnel(self) -> bool:
        return self.method == "CONNECT" or b"upgrade" in self.headers

    def body(self) -> Body:
        length = self.content_length
        return ChunkedBody() if length is None else SizedBody(length)


@dataclass(slots=True)
class ReplyHead:
    status: int
    headers: dict[bytes, bytes]

    def opens_tunnel(self, request: RequestHead) -> bool:
        return self.status == 101 or (request.method == "CONNECT" and 200 <= self.status < 300)

    def body(self, request: RequestHead) -> Body:
        if request.method == "HEAD" or self.status in STATUSES_WITHOUT_BODY:
            return SizedBody(0)
        if b"transfer-encoding" in self.headers:
            return ChunkedBody()
        if b"content-length" in self.headers:
            return SizedBody(int(self.headers[b"content-length"]))
        return BodyUntilClose()


def parse_request(head: bytes) -> RequestHead:
    event = _first_event(h11.Connection(h11.SERVER), head)
    if not isinstance(event, h11.Request):
        raise NotHttpError
    path, _, query = event.target.decode("latin-1").partition("?")
    if not path.startswith("/") and "://" in path:  # The form that is sent to a proxy.
        path = "/" + path.partition("://")[2].partition("/")[2]
    return RequestHead(len(head), event.method.decode(), path, query, event.http_version, _by_name(event))


def parse_reply(head: bytes) -> ReplyHead:
    connection = h11.Connection(h11.CLIENT)
    if head.startswith(b"1", len(b"HTTP/1.1 ")):
        connection.send(_request_that_allows_any_1xx())
    event = _first_event(connection, head)
    if not isinstance(event, h11.Response | h11.InformationalResponse):
        raise NotHttpError
    return ReplyHead(event.status_code, _by_name(event))


@cache
def _request_that_allows_any_1xx() -> h11.Request:
    """h11 reads a final reply unprompted, but an interim one only after a request."""
    return h11.Request(method="GET", target="/", headers=[("Host", "hub"), ("Upgrade", "any")])


def _first_event(connection: h11.Connection, head: bytes) -> object:
    connection.receive_data(head)
    try:
        return connection.next_event()
    except (h11.ProtocolError, ValueError) as error:  # The latter for a length of thousands of digits.
        raise NotHttpError from error


def _by_name(event: h11.Request | h11.Response | h11.InformationalResponse) -> dict[bytes, bytes]:
    return {name.lower(): value for name, value in event.headers.raw_items()}
