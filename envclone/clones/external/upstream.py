"""Passing one caller's requests to the real third party, and its replies back as they come."""

import asyncio
import ssl
import time
from contextlib import suppress

import h11

from envclone.clones.external.connection import Connection, headers_of, on_the_wire
from envclone.clones.external.folder import GatewayOrder
from envclone.clones.external.har_writing import Timing
from envclone.clones.external.messages import LARGEST_RECORDED_BODY, Reply, Request, end_to_end
from envclone.clones.external.recording import Recorder
from envclone.clones.external.rewriting import TO_WEBSOCKET, for_caller, for_upstream
from envclone.hub.network.layout import Layout
from envclone.hub.tunnel.dialing import dial_outside

HANDSHAKE_SECONDS = 20
# A client may leave at a stream's last event, just before its end. The recording still wants that end.
LINGER_SECONDS = 2.0


class UnreachableError(Exception):
    """The message continues a sentence that starts with the third party's name."""


def verifying_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


class Upstream:
    """It goes to the contract's origin, whatever a request names, and never sends a request twice."""

    def __init__(
        self, order: GatewayOrder, context: ssl.SSLContext | None, recorder: Recorder | None, caller: Connection
    ) -> None:
        self._order, self._origin, self._context = order, order.plan.origin, context
        self._recorder, self._caller = recorder, caller
        self._connection: Connection | None = None

    async def exchange(self, request: Request) -> int:
        """Returns the reply's status. Raises UnreachableError, or OSError or h11.ProtocolError if it broke off."""
        started, server = time.time(), await self._connected()
        sent = for_upstream(request, self._origin, is_recorded=self._recorder is not None)
        relaying = asyncio.create_task(self._relay(request, sent, server, started))
        leaving = asyncio.create_task(self._caller.left())
        try:
            await asyncio.wait([relaying, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not relaying.done() and self._recorder:
                await asyncio.wait([relaying], timeout=LINGER_SECONDS)
            if not relaying.done():
                raise ConnectionAbortedError("the caller left")
        finally:
            for task in (relaying, leaving):
                task.cancel()
            await asyncio.wait([relaying, leaving])
        if (status := relaying.result()) == 101:
            await asyncio.gather(server.pour_into(self._caller), self._caller.pour_into(server))
        return status

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    async def _connected(self) -> Connection:
        if self._connection and not self._connection.has_left and self._connection.next_cycle():
            return self._connection
        self.close()
        origin, policy = self._origin, Layout({}, (), self._order.allow, self._order.never)
        tls = {"server_hostname": origin.host, "ssl_handshake_timeout": HANDSHAKE_SECONDS} if self._context else {}
        try:
            sock = await dial_outside(origin.host, origin.port, policy)
            streams = await asyncio.open_connection(sock=sock, ssl=self._context, **tls)  # type: ignore[arg-type]
        except ssl.SSLCertVerificationError as error:
            remedy = "If its authority is a private one, name that in SSL_CERT_FILE"
            cause = f"its certificate failed verification ({error.verify_message.rstrip('.')}). {remedy}"
            raise UnreachableError(f"at {origin} was sent nothing: {cause}") from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error) or "it did not answer"
            raise UnreachableError(f"at {origin} could not be reached: {cause}") from None
        self._connection = Connection(h11.CLIENT, *streams)
        return self._connection

    async def _relay(self, request: Request, sent: Request, server: Connection, started: float) -> int:
        head = h11.Request(method=sent.method, target=sent.target, headers=on_the_wire(sent.headers))
        await server.send(head, h11.Data(sent.body), h11.EndOfMessage())
        while not isinstance(reply := await server.receive(), h11.Response):
            if not isinstance(reply, h11.InformationalResponse):
                raise ConnectionResetError("it hung up")
            if reply.status_code == 101:
                return await self._switch(request, reply)
        answered, headers, body = time.time(), headers_of(reply), bytearray()
        shown = for_caller(headers, self._origin, request, is_intercepted=self._order.plan.intercept)
        events: list[h11.Event] = [
            h11.Response(status_code=reply.status_code, headers=on_the_wire(shown), reason=reply.reason)
        ]
        while True:
            events += server.arrived()
            if self._recorder and len(body) <= LARGEST_RECORDED_BODY:
                body += b"".join(event.data for event in events if isinstance(event, h11.Data))
            if isinstance(events[-1], h11.EndOfMessage):
                break
            await self._tell_caller(events)
            if not isinstance(event := await server.receive(), h11.Data | h11.EndOfMessage):
                raise ConnectionResetError("it hung up")
            events = [event]
            if isinstance(event, h11.EndOfMessage):
                break
        # Before the caller has the end, so that whatever it does next finds this recorded.
        if self._recorder:
            whole = Reply(reply.status_code, end_to_end(headers), bytes(body), reply.reason.decode("latin-1"))
            self._recorder.add(sent, whole, Timing(started, answered - started, time.time() - answered))
        await self._tell_caller([*events[:-1], h11.EndOfMessage()])
        return reply.status_code

    async def _tell_caller(self, events: list[h11.Event]) -> None:
        with suppress(OSError):  # `exchange` sees that it has left.
            await self._caller.send(*events)

    async def _switch(self, request: Request, reply: h11.InformationalResponse) -> int:
        headers = on_the_wire((*end_to_end(headers_of(reply)), *TO_WEBSOCKET))
        await self._caller.send(h11.InformationalResponse(status_code=101, headers=headers, reason=reply.reason))
        if self._recorder:
            self._recorder.skip(request, "it is a WebSocket")
        return 101
