import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

from envclone.hub.peer import reset

RETRY_SECONDS = 0.05


class Listener:
    """Accepts a connection only when there is also a descriptor for the callee's side.

    Short of descriptors, callers wait in the backlog. A reset would look like a fault that nobody asked for.
    """

    def __init__(self, sock: socket.socket, on_accepted: Callable[[socket.socket, socket.socket], None]) -> None:
        self._socket = sock
        self._on_accepted = on_accepted
        self._loop = asyncio.get_running_loop()
        self._retry: asyncio.TimerHandle | None = None
        sock.setblocking(False)
        self._watch()

    def close(self) -> None:
        if self._retry is not None:
            self._retry.cancel()
        self._loop.remove_reader(self._socket)
        self._socket.close()

    def turn_away(self) -> None:
        """Reset the connections that wait to be accepted."""
        with suppress(OSError):
            for _ in range(socket.SOMAXCONN):
                with suppress(ConnectionAbortedError):
                    reset(self._socket.accept()[0])

    def _watch(self) -> None:
        self._loop.add_reader(self._socket, self._accept)

    def _accept(self) -> None:
        try:
            unconnected = socket.socket()
            try:
                accepted, _ = self._socket.accept()
            except OSError:
                unconnected.close()
                raise
        except (BlockingIOError, ConnectionAbortedError):
            return
        except OSError:
            self._loop.remove_reader(self._socket)
            self._retry = self._loop.call_later(RETRY_SECONDS, self._watch)
            return
        self._on_accepted(accepted, unconnected)
