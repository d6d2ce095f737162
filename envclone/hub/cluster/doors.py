"""One of the hub's TCP ports, to which a Service leads."""

import socket
from collections.abc import Callable

from envclone.hub.cluster.roster import Roster
from envclone.hub.listener import Listener
from envclone.hub.network.directory import Caller
from envclone.hub.network.gate import BACKLOG
from envclone.hub.peer import reset


class Door:
    """While it is shut, the kernel refuses. A new pod is known by the time that it comes, since its lookup waited."""

    def __init__(self, port: int, roster: Roster, admit: Callable[[Caller, socket.socket], None]) -> None:
        self._port, self._roster, self._admit = port, roster, admit
        self._listener: Listener | None = None

    def open(self) -> None:
        self._listener = self._listener or Listener(socket.create_server(("", self._port), backlog=BACKLOG), self._take)

    def shut(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None

    def _take(self, accepted: socket.socket, reserve: socket.socket) -> None:
        reserve.close()
        try:
            source = accepted.getpeername()[0]
        except OSError:  # The caller has reset it already.
            accepted.close()
            return
        if caller := self._roster.caller_at(source):
            self._admit(caller, accepted)
        else:
            reset(accepted)
