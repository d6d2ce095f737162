"""Connections to an engine's socket, here or through ssh.

The SDK's own keep a pool for every URL, so they hardly ever use a connection twice, and need paramiko for ssh.
"""

import os
import shlex
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from typing import IO, Any
from urllib.parse import urlsplit

from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool
from urllib3.connection import HTTPConnection

POOL_SIZE = 64


class SocketAdapter(HTTPAdapter):
    def __init__(self, dial: Callable[[], socket.socket]) -> None:
        super().__init__()

        class Connection(HTTPConnection):
            def connect(self) -> None:
                self.sock = dial()
                self.sock.settimeout(self.timeout)

        self._pool = HTTPConnectionPool("localhost", maxsize=POOL_SIZE)
        self._pool.ConnectionCls = Connection

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> HTTPConnectionPool:
        return self._pool

    get_connection = get_connection_with_tls_context

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        return request.path_url

    def close(self) -> None:
        self._pool.close()


def dial_socket(path: str) -> socket.socket:
    sock = socket.socket(socket.AF_UNIX)
    try:
        # With a timeout, a full backlog would fail at once instead of waiting.
        sock.connect(path)
    except OSError:
        sock.close()
        raise
    return sock


class SshDialer:
    """Each connection is an ssh client at the far end of a socket pair, so callers get a true socket."""

    def __init__(self, host: str) -> None:
        parts = urlsplit(host)
        remote = ["docker", *(["--host", f"unix://{parts.path}"] if parts.path.strip("/") else [])]
        self._command = [
            *("ssh", "-T", "-o", "ConnectTimeout=30", "-o", "BatchMode=yes"),
            *(("-l", parts.username) if parts.username else ()),
            *(("-p", str(parts.port)) if parts.port else ()),
            *("--", parts.hostname or "", shlex.join([*remote, "system", "dial-stdio"])),
        ]
        self._complaints: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115

    def __call__(self) -> socket.socket:
        near, far = socket.socketpair()
        with far:
            try:
                client = subprocess.Popen(
                    self._command,
                    stdin=far.fileno(),
                    stdout=far.fileno(),
                    stderr=self._complaints,
                    start_new_session=True,
                )
            except OSError:
                near.close()
                raise
        threading.Thread(target=client.wait, daemon=True).start()
        return near

    def complaint(self) -> str:
        """The last thing that an ssh client said."""
        lines = os.pread(self._complaints.fileno(), 1 << 16, 0).decode(errors="replace").strip().splitlines()
        return lines[-1].strip() if lines else ""
