"""Ends a caller's TLS in front of the hub, whose rules then see plain HTTP.

It does its own I/O, since a hub's asyncio is loaded without TLS, and a reset must reach the caller as a reset.
"""

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import closing, suppress

from envclone.hub.peer import reset

READ_SIZE = 64 << 10
HANDSHAKE_SECONDS = 60


def server_context(identity_file: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity_file)
    context.set_alpn_protocols(["http/1.1"])
    return context


async def end_tls(caller: socket.socket, context: ssl.SSLContext, reach_hub: Callable[[], socket.socket]) -> str | None:
    """Relay until both sides have ended. If the handshake fails, it returns why."""
    with closing(caller):
        front = _Front(caller, context)
        try:
            await asyncio.wait_for(front.shake_hands(), HANDSHAKE_SECONDS)
        except ssl.SSLError as error:
            with suppress(OSError):
                await front.flush()
            return error.reason or str(error)
        except (OSError, asyncio.TimeoutError):
            return "it hung up"
        try:
            await front.relay(reach_hub())
        except OSError:
            reset(caller)
        return None


class _Front:
    def __init__(self, caller: socket.socket, context: ssl.SSLContext) -> None:
        _prepare(caller)
        self._caller, self._loop = caller, asyncio.get_running_loop()
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._sending = asyncio.Lock()
        self._hub_was_reset = False

    async def shake_hands(self) -> None:
        while True:
            try:
                self._tls.do_handshake()
            except ssl.SSLWantReadError:
                await self.flush()
                if not await self._fill():
                    raise ConnectionAbortedError from None
            else:
                return await self.flush()

    async def relay(self, hub: socket.socket) -> None:
        _prepare(hub)
        pumps = [self._loop.create_task(pump(hub)) for pump in (self._to_hub, self._to_caller)]
        try:
            await asyncio.gather(*pumps)
        except BaseException:
            for pump in pumps:
                pump.cancel()
            await asyncio.wait(pumps)
            reset(hub)
            raise
        hub.close()

    async def flush(self) -> None:
        async with self._sending:
            if self._outgoing.pending:
                await self._loop.sock_sendall(self._caller, self._outgoing.read())

    async def _fill(self) -> bool:
        return self._incoming.write(await self._loop.sock_recv(self._caller, READ_SIZE)) > 0

    async def _to_hub(self, hub: socket.socket) -> None:
        with suppress(ssl.SSLZeroReturnError):
            while True:
                try:
                    if not (data := self._tls.read(READ_SIZE)):
                        break
                    await self._loop.sock_sendall(hub, data)
                except ssl.SSLWantReadError:
                    if not await self._fill():
                        break
                except ConnectionError:
                    self._hub_was_reset = True
                    raise
        hub.shutdown(socket.SHUT_WR)

    async def _to_caller(self, hub: socket.socket) -> None:
        while data := await self._loop.sock_recv(hub, READ_SIZE):
            self._tls.write(data)
            await self.flush()
        # A socket reports a reset only once. If a write met it, reading finds an ordinary end.
        if self._hub_was_reset:
            raise ConnectionResetError
        with suppress(ssl.SSLError):  # It has said goodbye, and would now wait for the caller's.
            self._tls.unwrap()
        await self.flush()
        self._caller.shutdown(socket.SHUT_WR)


def _prepare(sock: socket.socket) -> None:
    sock.setblocking(False)
    with suppress(OSError):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
