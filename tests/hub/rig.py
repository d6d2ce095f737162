"""A hub on a thread of its own, so that tests can use blocking clients and play both ends of a connection."""

import asyncio
import inspect
import select
import socket
import struct
import threading
import time
from itertools import count

from envclone.faults.rule import Rule
from envclone.hub.hub import Hub, Route

EDGE = ("orders", "stock.api")
PATIENCE = 20
# A delay that no test outlasts: what it holds can arrive only because the rule was lifted.
FOREVER = 3600


class Rig:
    def __init__(self, aws_resources=None):
        self.loop_errors = []
        self._ids = count()
        self._sockets = []
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda loop, context: self.loop_errors.append(context))
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.hub = self.call(self.make_hub, aws_resources or {})

    def make_hub(self, aws_resources):
        return Hub(aws_resources)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.call(self.hub.close)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for sock in self._sockets:
            sock.close()
        assert self.loop_errors == []

    def call(self, function, *arguments):
        async def on_the_loop():
            result = function(*arguments)
            return await result if inspect.isawaitable(result) else result

        return asyncio.run_coroutine_threadsafe(on_the_loop(), self._loop).result(PATIENCE)

    def own(self, sock):
        sock.settimeout(PATIENCE)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._sockets.append(sock)
        return sock

    def server(self):
        return self.own(socket.create_server(("127.0.0.1", 0)))

    def connect(self, address):
        return self.own(socket.create_connection(address, PATIENCE))

    def route(self, protocol, backends, edge=EDGE):
        """Return the address at which the caller reaches the callee. With `None` the callee is not yet ready."""
        sock = socket.create_server(("127.0.0.1", 0))
        self.call(self.hub.listen, Route(*edge, protocol), sock)
        if backends is not None:
            self.call(self.hub.set_backends, edge[1], backends)
        return sock.getsockname()

    def url(self, backend, protocol="http", edge=EDGE):
        return "http://{}:{}".format(*self.route(protocol, [backend], edge))

    def wire(self, protocol):
        return Wire(self, protocol)

    def add(self, fault, edge=EDGE, seed="seed", **settings):
        rule_id = f"rule-{next(self._ids)}"
        self.call(self.hub.add_rule, rule_id, Rule(fault, frozenset([edge]), seed, **settings))
        return rule_id

    def remove(self, rule_id):
        return self.call(self.hub.remove_rule, rule_id)

    def fired(self, rule_id):
        return self.call(self.hub.fired, rule_id)

    def calls(self):
        return self.call(self.hub.calls)

    def open_links(self):
        return self.call(lambda: len(self.hub._links))


class Wire:
    """A route whose callee is a bare listening socket."""

    def __init__(self, rig, protocol):
        self._rig = rig
        self.server = rig.server()
        self.address = rig.route(protocol, [self.server.getsockname()])

    def connect(self):
        return self._rig.connect(self.address)

    def accept(self):
        return self._rig.own(self.server.accept()[0])

    def open(self, first_bytes=b"hello"):
        """Return the caller's and the callee's sockets, once those bytes have passed between them."""
        caller = self.connect()
        caller.sendall(first_bytes)
        callee = self.accept()
        assert read(callee, len(first_bytes)) == first_bytes
        return caller, callee


def read(sock, size):
    data = bytearray()
    while len(data) < size and (piece := sock.recv(min(size - len(data), 1 << 20))):
        data += piece
    return bytes(data)


def read_to_end(sock):
    return read(sock, 1 << 40)


def passes(sender, receiver, data):
    sender.sendall(data)
    return read(receiver, len(data)) == data


def is_silent(sock):
    return not select.select([sock], [], [], 0.1)[0]


def is_reset(sock):
    try:
        sock.recv(1)
    except ConnectionResetError:
        return True
    return False


def turns_away(address, request):
    """The reset can meet the caller as it connects, writes or reads."""
    try:
        with socket.create_connection(address, PATIENCE) as caller:
            caller.sendall(request)
            caller.recv(1)
    except (ConnectionResetError, BrokenPipeError):
        return True
    return False


def send_reset(sock):
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as sock:
        return sock.getsockname()[1]


def accepts_connections(address):
    with socket.socket() as sock:
        return sock.connect_ex(address) == 0
