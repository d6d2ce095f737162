"""Sending requests straight into the hub, with the headers and the keep-alive of the host's client."""

import asyncio
import re
import socket
from collections.abc import Callable
from typing import cast

from envclone.hub.workload.failures import BAD_HEADER, NO_REPLY, RESET, OverloadError, StepError
from envclone.hub.workload.reading import ReplyReader
from envclone.hub.workload.visits import IDLE_SECONDS, USER_AGENT, Reply, Request

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
BODILESS_METHODS, POSTING_METHODS = ("GET", "HEAD", "OPTIONS", "TRACE"), ("POST", "PUT", "PATCH")


class Client:
    def __init__(self, dial: Callable[[str], socket.socket], *, reuse: bool) -> None:
        """`dial` connects to what the host knows as this HOST:PORT."""
        self._dial, self._reuse = dial, reuse
        self._idle: dict[str, dict[_Connection, None]] = {}

    async def send(self, request: Request, seconds: float) -> Reply:
        authority, _, path = request.url.removeprefix("http://").partition("/")
        message = self._head(request, authority, f"/{path}") + (request.body or b"")
        idle = self._idle.setdefault(authority, {})
        connection = next(iter(idle), None) or await self._connect(authority)
        reader = ReplyReader(request)
        try:
            reply = await connection.exchange(message, reader, seconds)
        except BaseException:
            connection.close()
            raise
        closes = any(
            (name.lower(), value.lower()) == ("connection", "close") for name, value in request.headers.items()
        )
        if self._reuse and reader.is_reusable and not closes:
            connection.rest_in(idle)
        else:
            connection.close()
        return reply

    def close(self) -> None:
        for idle in self._idle.values():
            for connection in list(idle):
                connection.close()

    async def _connect(self, authority: str) -> "_Connection":
        try:
            sock = self._dial(authority)
        except OSError as error:
            raise OverloadError(f"the clone's hub ran out of sockets ({error.strerror})") from None
        return (await asyncio.get_running_loop().create_connection(_Connection, sock=sock))[1]

    def _head(self, request: Request, authority: str, target: str) -> bytes:
        usual = {"Host": authority, "User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}
        if request.body is not None or request.method not in BODILESS_METHODS:
            usual["Content-Length"] = str(len(request.body or b""))
        if request.method in POSTING_METHODS:
            usual["Content-Type"] = "application/octet-stream"
        if not self._reuse:
            usual["Connection"] = "close"
        given = {name.lower() for name in request.headers}
        headers = {name: value for name, value in usual.items() if name.lower() not in given} | request.headers
        if any(map(CONTROL_CHARACTER.search, headers.values())):
            raise StepError(BAD_HEADER)
        path, _, query = target.partition("?")
        lines = [f"{request.method} {target if query else path} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        return "\r\n".join(lines).encode(errors="ignore")


class _Connection(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._awaited: tuple[ReplyReader, asyncio.Future[Reply]] | None = None
        self._rest: tuple[dict[_Connection, None], asyncio.TimerHandle] | None = None
        self._silence: str | None = None

    async def exchange(self, message: bytes, reader: ReplyReader, seconds: float) -> Reply:
        self._wake()
        if self._silence:
            raise StepError(self._silence)
        reply: asyncio.Future[Reply] = self._loop.create_future()
        self._awaited = reader, reply
        timer = self._loop.call_later(seconds, self._settle, _time_out)
        try:
            self._transport.write(message)
            return await reply
        finally:
            timer.cancel()
            self._awaited = None

    def rest_in(self, idle: "dict[_Connection, None]") -> None:
        if self._transport.is_closing() or self._transport.get_write_buffer_size():
            self.close()
        else:
            idle[self] = None
            self._rest = idle, self._loop.call_later(IDLE_SECONDS, self.close)

    def close(self) -> None:
        self._wake()
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._awaited and not self._awaited[1].done():
            self._settle(lambda reader: reader.feed(data))
        else:
            self.close()  # Nothing was asked, so this must not be taken for the next reply.

    def eof_received(self) -> None:
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self._wake()
        silence = self._silence = RESET if exc else NO_REPLY
        self._settle(lambda reader: reader.end(silence))

    def _settle(self, read: Callable[[ReplyReader], Reply | None]) -> None:
        if self._awaited is None or self._awaited[1].done():
            return
        reader, future = self._awaited
        try:
            if reply := read(reader):
                future.set_result(reply)
        except Exception as error:
            future.set_exception(error)

    def _wake(self) -> None:
        if self._rest:
            (idle, timer), self._rest = self._rest, None
            del idle[self]
            timer.cancel()


def _time_out(reader: ReplyReader) -> Reply:
    raise TimeoutError
