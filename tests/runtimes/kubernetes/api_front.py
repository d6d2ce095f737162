"""A front for the real API server, which turns calls away, cuts watches, and says that they have expired."""

import re
import socket
import ssl
from collections import Counter
from contextlib import contextmanager, suppress
from random import Random

from envclone.runtimes.docker.hub_stream import _pump
from tests.support.cluster import serving

BUSY = b'{"kind": "Status", "code": 429, "message": "Too many requests, please try again later."}'
EXPIRED = b'{"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}\n'


class Front:
    def __init__(self, cluster, busy_share):
        self.seen = Counter()
        self._cluster, self._busy_share, self._rng = cluster, busy_share, Random(1)
        self._watches, self._is_stale = set(), False
        self.stalls_watches = self.refuses_lists = False

    def expire_watches(self):
        """The front answers the next one with 410, since a young API server still has every version."""
        self._is_stale = True
        for sock in list(self._watches):
            with suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)

    def stall_watches(self):
        """They are accepted, and then told nothing."""
        self.stalls_watches = True
        self.expire_watches()

    def handle(self, accepted):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            if not (byte := accepted.recv(1)):
                return
            head += byte
        if self._rng.random() < self._busy_share:
            self.seen["429"] += 1
            if length := re.search(rb"(?i)content-length: (\d+)", head):
                accepted.recv(int(length[1]), socket.MSG_WAITALL)
            lines = f"HTTP/1.1 429 Busy\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: {len(BUSY)}\r\n\r\n"
            accepted.sendall(lines.encode() + BUSY)
            return
        if self.stalls_watches and b"watch=1" in head:
            accepted.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            self.seen["stalled"] += 1
            accepted.recv(1)
            return
        if self.refuses_lists and re.match(rb"GET \S+/pods[ ?]", head):
            accepted.sendall(b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
            return
        self.seen["lists"] += bool(re.match(rb"GET \S+/pods ", head))
        if b"watch=1" in head:
            self._watches.add(accepted)
            if self._is_stale:
                self._is_stale = False
                accepted.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + EXPIRED)
                return
        if b"upgrade" not in head.lower():  # So that each call has a head that passes here.
            head = head[:-2] + b"Connection: close\r\n\r\n"
        self._pass_on(head, accepted)

    def _pass_on(self, head, accepted):
        trust = ssl.create_default_context(cadata=self._cluster.authority_text)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        with trust.wrap_socket(self._cluster.connect(), server_hostname="127.0.0.1") as secure:
            secure.sendall(head)
            _pump(secure, accepted)


@contextmanager
def in_front_of(cluster, monkeypatch, busy_share):
    front = Front(cluster, busy_share)
    with serving(socket.create_server(("127.0.0.1", 0)), front.handle) as (port, _):
        monkeypatch.setenv("KUBECONFIG", cluster.kubeconfig("front", f"http://127.0.0.1:{port}"))
        yield front
