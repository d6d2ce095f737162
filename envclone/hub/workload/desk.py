"""Where a trial's orders reach the hub. It serves one load at a time."""

import pickle
import socket
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from envclone.hub.route import Route
from envclone.hub.tunnel.loopback import Pairs
from envclone.hub.workload.client import Client
from envclone.hub.workload.failures import UnsendableError
from envclone.hub.workload.orders import Close, Open
from envclone.hub.workload.sender import Sender

ENDED = "the clone was reset, or another load took its place"


class Desk:
    def __init__(self, admit: Callable[[Route, socket.socket], None]) -> None:
        self._admit, self._pairs = admit, Pairs()
        self._senders: dict[str, Sender] = {}

    def obey(self, packed: bytes, routes: Mapping[int, Route]) -> dict[str, Any]:
        """`routes` come with an `Open`: where each of the steps' ports on the host leads."""
        try:
            order = pickle.loads(packed)
        except Exception as error:  # Such as a pattern that needs a later Python.
            return {"failure": f"the hub's Python cannot read the steps ({type(error).__name__})"}
        if isinstance(order, Open):
            self.end_load()
            self._senders[order.id] = Sender(
                order.script, Client(partial(self._dial, routes), reuse=order.script.reuse)
            )
        elif order.id not in self._senders:
            return {"failure": ENDED}
        elif isinstance(order, Close):
            self.end_load()
        else:
            return self._senders[order.id].drive(order)
        return {}

    def end_load(self) -> None:
        while self._senders:
            self._senders.popitem()[1].close(UnsendableError(ENDED))

    def _dial(self, routes: Mapping[int, Route], authority: str) -> socket.socket:
        route = routes[int(authority.rpartition(":")[2])]
        # Held for the hub. Short of a descriptor it would reset the connection, which looks like a fault.
        with socket.socket():
            ours, theirs = self._pairs.make()
        ours.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._admit(route, theirs)
        return ours
