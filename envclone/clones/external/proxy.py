"""The HTTPS proxy of a process. It leads intercepted hosts into the hub, and leaves all others as they were."""

import asyncio
import re
import socket
import ssl
from contextlib import suppress
from functools import partial

from envclone.clones.external.folder import ProxyOrder
from envclone.clones.external.log import Log
from envclone.hub.listener import Listener
from envclone.hub.network.layout import Layout
from envclone.hub.network.tls_front import end_tls
from envclone.hub.peer import Peer
from envclone.hub.tunnel.dialing import dial_outside
from envclone.runtimes.process.ports import LOOPBACK

CONNECT = re.compile(rb"CONNECT ([!-~]+):([0-9]{1,5}) HTTP/1\.[01]\r?\n")
LONGEST_HEAD = 64 << 10
READ_SIZE = 256 << 10


class Proxy:
    def __init__(self, order: ProxyOrder, context: ssl.SSLContext, never: tuple[str, ...], log: Log) -> None:
        self._order, self._context, self._log = order, context, log
        # A process is not sealed, so it could reach any host without this proxy.
        self._policy = Layout({}, (), ("*",), never)
        self._loop, self._scratch = asyncio.get_running_loop(), memoryview(bytearray(READ_SIZE))
        self._tasks: set[asyncio.Task[None]] = set()
        self._listener = Listener(socket.create_server((LOOPBACK, order.port), backlog=socket.SOMAXCONN), self._admit)

    def _admit(self, accepted: socket.socket, spare: socket.socket) -> None:
        spare.close()
        accepted.setblocking(False)
        self._tasks.add(task := self._loop.create_task(self._serve(accepted)))
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, caller: socket.socket) -> None:
        try:
            if (wanted := CONNECT.match(await self._read_head(caller))) is None:
                raise ConnectionError("this proxy takes only CONNECT")
            host, port = wanted[1].decode().lower().removesuffix("."), int(wanted[2])
            hub_port = self._order.hub_ports.get((host, port))
            outside = None if hub_port else await dial_outside(host, port, self._policy)
        except (OSError, ValueError) as error:
            self._log.say(f"the proxy of {self._order.caller} made no tunnel: {error}")
            with caller, suppress(OSError):
                caller.send(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            return
        with suppress(OSError):
            caller.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
        if outside:
            self._join(caller, outside)
        elif failure := await end_tls(caller, self._context, partial(socket.create_connection, (LOOPBACK, hub_port))):
            hint = "a client that pins certificates, or ignores SSL_CERT_FILE and its like, cannot be intercepted"
            cause = f"was not called: the TLS handshake of {self._order.caller} with {host} failed ({failure}); {hint}"
            # With an alert it refused the certificate. Otherwise it only left, as one that a fault kills does.
            self._log.trouble(cause, spoils_trial="ALERT" in failure)

    async def _read_head(self, caller: socket.socket) -> bytes:
        head = b""
        while not head.endswith((b"\r\n\r\n", b"\n\n")):
            if len(head) > LONGEST_HEAD or not (data := await self._loop.sock_recv(caller, LONGEST_HEAD)):
                raise ConnectionError("it was sent no request")
            head += data
        return head

    def _join(self, caller: socket.socket, outside: socket.socket) -> None:
        near, far = (Peer(sock, self._scratch, lambda: None) for sock in (caller, outside))
        for peer, other in ((near, far), (far, near)):
            peer.other, peer.on_data, peer.on_end = other, other.send, other.end
            peer.adopt()
