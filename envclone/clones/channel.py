"""Messages between a keeper and its callers: a length, then a pickle. Only the clone's own user can connect."""

import os
import pickle
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from envclone.model.errors import CloneError

LENGTH = struct.Struct("!I")
LONGEST_SOCKET_PATH = 100


def encode(message: object) -> bytes:
    body = pickle.dumps(message, protocol=5)
    return LENGTH.pack(len(body)) + body


def decode(body: bytes) -> Any:
    try:
        return pickle.loads(body)
    except (ImportError, AttributeError, TypeError):
        raise CloneError("the clone was made by another version of envclone; `envclone down` removes it") from None


def receive(connection: socket.socket) -> Any:
    """Raises EOFError if the other side has gone."""
    return decode(_exactly(connection, LENGTH.unpack(_exactly(connection, LENGTH.size))[0]))


def ask(path: Path, operation: str, arguments: tuple[object, ...], timeout: float | None) -> Any:
    """A keeper's answer. Raises TimeoutError, another OSError, or EOFError."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout)
        with socket_address(path) as address:
            connection.connect(address)
        connection.sendall(encode((operation, arguments)))
        return receive(connection)


def _exactly(connection: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        try:
            chunk = connection.recv(size - len(data))
        except ConnectionError:
            chunk = b""
        if not chunk:
            raise EOFError
        data += chunk
    return data


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """A name for a Unix socket that is short enough to bind or connect to, however deep the state folder is."""
    if len(os.fsencode(path)) <= LONGEST_SOCKET_PATH:
        yield str(path)
    elif sys.platform == "linux":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{folder}/{path.name}"
        finally:
            os.close(folder)
    else:
        import tempfile

        with tempfile.TemporaryDirectory(dir="/tmp") as short:
            Path(short, "link").symlink_to(path.parent)
            yield f"{short}/link/{path.name}"
