"""The HTTPS port of a third party whose name the hub answers for."""

import asyncio
import os
import socket
import sys

from envclone.hub.hub import Hub
from envclone.hub.network.directory import Caller, Directory, route_to
from envclone.hub.network.gate import GateMaker
from envclone.hub.network.layout import Member
from envclone.hub.network.ports import Port
from envclone.hub.peer import reset
from envclone.hub.tunnel.loopback import Pairs


class TlsEnding:
    """What arrives is decrypted, and then counts as a call to the member's one plain port."""

    def __init__(self, hub: Hub, member: Member, identity: str) -> None:
        if sys.modules.get("ssl", sys) is None:
            del sys.modules["ssl"]  # A hub starts without, since few need it.
        try:
            from envclone.hub.network import tls_front
        except ImportError:
            raise OSError("`intercept` needs a hub image whose Python has the ssl module") from None
        # OpenSSL reads a key only from a path, and this one is in memory.
        with os.fdopen(os.memfd_create("identity"), "w") as file:  # type: ignore[attr-defined, unused-ignore]
            file.write(identity)
            file.flush()
            self._context = tls_front.server_context(f"/proc/self/fd/{file.fileno()}")
        self._hub, self._member, self._end_tls, self._pairs = hub, member, tls_front.end_tls, Pairs()
        self._relays: set[asyncio.Task[str | None]] = set()

    def admit(self, caller: Caller, accepted: socket.socket) -> None:
        route = route_to(caller, self._member, next(iter(self._member.products)))

        def reach_hub() -> socket.socket:
            near, far = self._pairs.make()
            self._hub.admit(route, far)
            return near

        relay = asyncio.create_task(self._end_tls(accepted, self._context, reach_hub))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)


class InterceptedPort(Port):
    def __init__(
        self, hub: Hub, directory: Directory, make_gate: GateMaker, member: Member, number: int, identity: str
    ) -> None:
        super().__init__(hub, directory, make_gate, member, number)
        self._ending = TlsEnding(hub, member, identity)

    def _admit(self, accepted: socket.socket, source: str, target: str) -> None:
        if caller := self._directory.caller_of(source, target):
            self._ending.admit(caller, accepted)
        else:
            reset(accepted)
