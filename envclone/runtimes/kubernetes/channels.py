"""A WebSocket to a pod, as the API server offers it for exec and port-forward: each message starts with its channel."""

import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from websocket import ABNF, WebSocket, WebSocketException

from envclone.runtimes.containers.background import started

PIECE = 32 << 10
PING_SECONDS = 15.0
LOOK_AGAIN_MILLISECONDS = 250
T = TypeVar("T")


class Channels:
    """One thread may read while others write. All of it blocks."""

    def __init__(self, opened: WebSocket) -> None:
        self._opened = opened
        self._socket = _Shared(opened.sock)
        opened.sock = self._socket  # type: ignore[assignment]
        self._is_closed = threading.Event()
        started(self._keep_awake)

    def send(self, channel: int, data: bytes) -> None:
        try:
            for start in range(0, len(data), PIECE):
                self._opened.send_binary(bytes([channel]) + data[start : start + PIECE])
        except WebSocketException as error:
            raise ConnectionError(str(error)) from None

    def messages(self) -> Iterator[tuple[int, bytes]]:
        """Until it ends, in whatever way."""
        with suppress(OSError, WebSocketException):
            while (message := self._opened.recv_data())[0] != ABNF.OPCODE_CLOSE:
                if data := message[1]:
                    yield data[0], data[1:]
        self.close()

    def close(self) -> None:
        self._is_closed.set()
        self._socket.close()

    def _keep_awake(self) -> None:
        """Load balancers cut what is idle."""
        with suppress(OSError, WebSocketException):
            while not self._is_closed.wait(PING_SECONDS):
                self._opened.ping()


class _Shared:
    """TLS cannot be read and written by two threads at once. So they take turns, and wait outside their turn."""

    def __init__(self, sock: Any) -> None:
        self._socket, self._turn = sock, threading.Lock()
        sock.setblocking(False)

    def recv(self, size: int) -> bytes:
        return self._when_ready(lambda: bytes(self._socket.recv(size)), select.POLLIN)

    def send(self, data: bytes) -> int:
        return self._when_ready(lambda: int(self._socket.send(data)), select.POLLOUT)

    def gettimeout(self) -> None:
        return None

    def close(self) -> None:
        with self._turn:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()

    def _when_ready(self, act: Callable[[], T], event: int) -> T:
        while True:
            poll = select.poll()
            with self._turn:
                try:
                    return act()
                except ssl.SSLWantReadError:
                    poll.register(self._socket, select.POLLIN)
                except ssl.SSLWantWriteError:
                    poll.register(self._socket, select.POLLOUT)
                except BlockingIOError:
                    poll.register(self._socket, event)
            poll.poll(LOOK_AGAIN_MILLISECONDS)


def as_socket(
    incoming: Iterable[bytes], send: Callable[[bytes], None], end_input: Callable[[], None], close: Callable[[], None]
) -> socket.socket:
    """A plain socket in place of a blocking stream, for an event loop."""
    near, far = socket.socketpair()

    def pass_out() -> None:
        with suppress(OSError):
            while data := far.recv(PIECE):
                send(data)
        end_input()

    def pass_in() -> None:
        with far:
            outgoing = started(pass_out)
            with suppress(OSError):
                for data in incoming:
                    far.sendall(data)
            close()
            with suppress(OSError):
                far.shutdown(socket.SHUT_RDWR)
            outgoing.result()

    started(pass_in)
    return near
