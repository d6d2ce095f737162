import socket

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 5


class Pairs:
    """Makes connected TCP sockets. A pair from `socketpair` could not carry a reset."""

    def __init__(self) -> None:
        self._server = socket.create_server((LOOPBACK, 0))
        self._server.settimeout(PATIENCE_SECONDS)
        self._address = self._server.getsockname()

    def make(self) -> tuple[socket.socket, socket.socket]:
        """The kernel completes a connection on loopback at once, so this does not wait."""
        near = socket.socket()
        try:
            near.connect(self._address)
            while True:
                far, origin = self._server.accept()
                if origin == near.getsockname():
                    return near, far
                far.close()  # Left from a time when there was no descriptor to accept it with.
        except OSError:
            near.close()
            raise
