"""The one way from a clone into a shared cloud, behind the hub. It runs in the keeper, and ends with it."""

import asyncio
import math
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import h11

from envclone.cloud.health import NO_UPSTREAM, session_of
from envclone.cloud.tenant import RefusedError, Request, Tenant
from envclone.hub.aws.calls import AwsCall, Dialect, recognise
from envclone.hub.aws.errors import aws_error
from envclone.hub.http.answers import encode_answer
from envclone.hub.http.heads import RequestHead

READ_SIZE = 256 << 10
LONGEST_HEAD = 1 << 20
# The fields of an upload form come before its file.
FORM_FIELDS_SIZE = 64 << 10
LAMBDA_PAYLOADS = ("invocations", "invoke-async")
OF_ONE_HOP = (b"connection", b"expect", b"keep-alive")


class _End:
    def __init__(self, role: type, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.http, self.writer, self._reader = h11.Connection(role, LONGEST_HEAD), writer, reader

    @property
    def has_left(self) -> bool:
        return self._reader.at_eof() or self.writer.is_closing()

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self._reader.read(READ_SIZE))
        return event

    async def send(self, event: h11.Event) -> None:
        self.writer.write(self.http.send(event) or b"")
        await self.writer.drain()

    async def pass_body_to(self, other: "_End") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(event if isinstance(event, h11.EndOfMessage) else h11.EndOfMessage())

    async def read_body(self, at_least: float) -> bytes:
        body = bytearray()
        while len(body) < at_least and isinstance(data := await self.receive(), h11.Data):
            body += data.data
        return bytes(body)

    async def abandon_if_gone(self, other: "_End") -> None:
        """A long poll must not take a message for a caller that has left."""
        with suppress(OSError):
            if data := await self._reader.read(READ_SIZE):
                self.http.receive_data(data)
                return
        other.writer.transport.abort()


class Gateway:
    def __init__(self, url: str, tenant: Tenant, record: Callable[[str, str], None]) -> None:
        """`record` is told of each service and region before their first request is passed on."""
        self._address, self._tenant, self._record = urlsplit(url), tenant, record
        self._recorded: set[tuple[str, str]] = set()
        self._session: str | None = None
        self.trouble: str | None = None
        """Set once the cloud has failed a call or lost its state, after which no verdict on the services is fair."""

    async def look_at_cloud(self) -> None:
        """Sets `trouble` if it is gone, or is not the one that was first seen."""
        if self.trouble:
            return
        url = self._address.geturl()
        if (session := await asyncio.to_thread(session_of, url)) is None:
            self.trouble = f"at {url} stopped answering"
        elif self._session not in (None, session):
            self.trouble = f"at {url} was restarted"
        self._session = session

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller = _End(h11.SERVER, reader, writer)
        with closing(writer), suppress(OSError, h11.ProtocolError):
            while isinstance(event := await caller.receive(), h11.Request) and await self._exchange(event, caller):
                caller.http.start_next_cycle()

    async def _exchange(self, event: h11.Request, caller: _End) -> bool:
        """Returns whether the connection can take another request."""
        head = _head_of(event)
        if caller.http.they_are_waiting_for_100_continue:
            await caller.send(h11.InformationalResponse(status_code=100, headers=[]))
        body = await caller.read_body(_size_with_addresses(head))
        call = recognise(head, body)
        headers = {name.decode(): head.header(name) for name in head.headers}
        request = Request(head.path, head.query, headers, body)
        try:
            use = self._tenant.confine(request, call)
        except RefusedError as error:
            await _refuse(head, call, f"Refused by envclone in a shared cloud: {error}", caller)
            return False
        if use and use not in self._recorded:
            self._record(*use)
            self._recorded.add(use)
        if head.content_length:
            headers["content-length"] = str(head.content_length + len(request.body) - len(body))
        # A connection for each request, so that none is ever found closed by the emulator.
        try:
            cloud = _End(h11.CLIENT, *await asyncio.open_connection(self._address.hostname, self._address.port or 80))
        except OSError:
            self.trouble = f"at {self._address.geturl()} stopped answering"
            return False
        status = None
        with closing(cloud.writer), suppress(OSError, h11.ProtocolError):
            await cloud.send(_event_of(head.method, request))
            await cloud.send(h11.Data(request.body))
            if caller.http.their_state is h11.SEND_BODY:
                await caller.pass_body_to(cloud)
            else:
                await cloud.send(h11.EndOfMessage())
            status = await _pass_reply(cloud, caller)
        if (status is None and not caller.has_left) or status in NO_UPSTREAM:
            # A published port or a proxy goes on accepting connections when what is behind it has gone.
            await self.look_at_cloud()
        return caller.http.our_state is h11.DONE and caller.http.their_state is h11.DONE


async def _pass_reply(cloud: _End, caller: _End) -> int | None:
    """Returns its status, if there was one."""
    watch = asyncio.create_task(caller.abandon_if_gone(cloud))
    try:
        while isinstance(reply := await cloud.receive(), h11.InformationalResponse):
            pass
        if isinstance(reply, h11.Response):
            headers = [(name, value) for name, value in reply.headers.raw_items() if name.lower() not in OF_ONE_HOP]
            await caller.send(h11.Response(status_code=reply.status_code, headers=headers, reason=reply.reason))
            await cloud.pass_body_to(caller)
            return reply.status_code
        return None
    finally:
        watch.cancel()
        await asyncio.wait([watch])


async def _refuse(head: RequestHead, call: AwsCall, message: str, caller: _End) -> None:
    while caller.http.their_state is h11.SEND_BODY:
        await caller.receive()
    caller.writer.write(encode_answer(head, 403, aws_error(call, 403, message), close=True))


def _size_with_addresses(head: RequestHead) -> float:
    """How much of the body may name a resource. An object or a Lambda's payload is passed on unread."""
    if recognise(head, b"").dialect is not Dialect.S3:
        return 0 if head.path.rstrip("/").endswith(LAMBDA_PAYLOADS) else math.inf
    if head.method == "POST" and head.header(b"content-type").startswith("multipart/form-data"):
        return FORM_FIELDS_SIZE
    return math.inf if "notification" in parse_qs(head.query, keep_blank_values=True) else 0


def _head_of(event: h11.Request) -> RequestHead:
    path, _, query = event.target.decode("latin-1").partition("?")
    headers: dict[bytes, bytes] = {}
    for name, value in event.headers:
        if name not in OF_ONE_HOP:
            headers[name] = headers[name] + b"," + value if name in headers else value
    head = RequestHead(0, event.method.decode(), path, query, event.http_version, headers)
    return head if path.startswith("/") else replace(head, path=urlsplit(path).path or "/")


def _event_of(method: str, request: Request) -> h11.Request:
    target = request.path + (f"?{request.query}" if request.query else "")
    headers = [(name.encode(), value.encode("latin-1")) for name, value in request.headers.items()]
    return h11.Request(method=method, target=target.encode("latin-1"), headers=headers)
