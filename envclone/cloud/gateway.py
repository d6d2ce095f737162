"""The one way from a clone into a shared cloud, behind the hub. It runs in the keeper, and ends with it."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import h11

from envclone.cloud.tenant import RefusedError, Request, Tenant
from envclone.hub.aws.calls import MAX_BODY_TO_READ, AwsCall, Dialect, body_size_to_read, recognise
from envclone.hub.aws.errors import aws_error
from envclone.hub.http.answers import encode_answer
from envclone.hub.http.heads import RequestHead

READ_SIZE = 256 << 10
LONGEST_HEAD = 1 << 20
OF_ONE_HOP = (b"connection", b"expect", b"keep-alive")


class _End:
    def __init__(self, role: type, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.http, self.writer, self._reader = h11.Connection(role, LONGEST_HEAD), writer, reader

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
        self.trouble: str | None = None
        """Set once the cloud could not be reached, after which no verdict on the services is fair."""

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
        body, is_read = bytearray(), _holds_addresses(head)
        while is_read and isinstance(data := await caller.receive(), h11.Data):
            body += data.data
        call = recognise(head, bytes(body))
        headers = {name.decode(): head.header(name) for name in head.headers}
        request = Request(head.path, head.query, headers, bytes(body))
        try:
            use = self._tenant.confine(request, call)
        except RefusedError as error:
            await _refuse(head, call, f"Refused by envclone in a shared cloud: {error}", caller)
            return False
        if use and use not in self._recorded:
            self._record(*use)
            self._recorded.add(use)
        # A connection for each request, so that none is ever found closed by the emulator.
        try:
            cloud = _End(h11.CLIENT, *await asyncio.open_connection(self._address.hostname, self._address.port or 80))
        except OSError:
            self.trouble = f"at {self._address.geturl()} stopped answering"
            return False
        with closing(cloud.writer):
            if is_read:
                headers["content-length"] = str(len(request.body))
            await cloud.send(_event_of(head.method, request))
            if is_read:
                await cloud.send(h11.Data(request.body))
                await cloud.send(h11.EndOfMessage())
            else:
                await caller.pass_body_to(cloud)
            await _pass_reply(cloud, caller)
        return caller.http.our_state is h11.DONE and caller.http.their_state is h11.DONE


async def _pass_reply(cloud: _End, caller: _End) -> None:
    watch = asyncio.create_task(caller.abandon_if_gone(cloud))
    try:
        while isinstance(reply := await cloud.receive(), h11.InformationalResponse):
            pass
        if isinstance(reply, h11.Response):
            headers = [(name, value) for name, value in reply.headers.raw_items() if name.lower() not in OF_ONE_HOP]
            await caller.send(h11.Response(status_code=reply.status_code, headers=headers, reason=reply.reason))
            await cloud.pass_body_to(caller)
    finally:
        watch.cancel()
        await asyncio.wait([watch])


async def _refuse(head: RequestHead, call: AwsCall, message: str, caller: _End) -> None:
    while caller.http.their_state is h11.SEND_BODY:
        await caller.receive()
    caller.writer.write(encode_answer(head, 403, aws_error(call, 403, message), close=True))


def _holds_addresses(head: RequestHead) -> bool:
    if recognise(head, b"").dialect is Dialect.S3:
        is_small = 0 < (head.content_length or 0) <= MAX_BODY_TO_READ
        return is_small and "notification" in parse_qs(head.query, keep_blank_values=True)
    return bool(body_size_to_read(head))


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
