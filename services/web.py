"""JSON over HTTP, as a server and as a client, for all of the shop's services."""

import http.client
import json
import os
import selectors
import signal
import socket
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler
from queue import Empty, LifoQueue
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]
Reply = tuple[int, Json]


class HttpError(Exception):
    """Ends a request with this status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class NoReplyError(HttpError):
    """Another service did not answer. It may or may not have done the work."""


@dataclass(frozen=True)
class Request:
    body: Json
    headers: Message
    id: str
    """The second part of the path, as in /orders/ID."""

    def field(self, name: str, kind: type) -> Any:
        if not isinstance(value := self.body.get(name), kind):
            raise HttpError(400, f"{name} must be given, as {kind.__name__}")
        return value


class Server(ThreadingTCPServer):
    # Not http.server's own server, whose reverse DNS look-up can hold up the start for seconds.
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 512
    routes: Mapping[str, Callable[[Request], Reply]]


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.log_message("the caller hung up")

    def answer(self) -> None:
        try:
            status, reply = self.route()
        except HttpError as error:
            status, reply = error.status, {"error": str(error)}
        except Exception:
            traceback.print_exc()
            status, reply = 500, {"error": "internal error"}
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def route(self) -> Reply:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise HttpError(400, "the body must be a JSON object")
        collection, _, identifier = urlsplit(self.path).path.strip("/").partition("/")
        name = f"{self.command} /{collection}{'/ID' if identifier else ''}"
        if name not in self.server.routes:
            raise HttpError(404, f"no such route; try: {', '.join(self.server.routes)}")
        return self.server.routes[name](Request(body, self.headers, identifier))

    do_GET = do_POST = answer


def serve(routes: Mapping[str, Callable[[Request], Reply]]) -> None:
    """Answer on $PORT until the process is ended. A route is written `POST /orders` or `GET /orders/ID`."""
    # As a container's first process, it would otherwise ignore the signal.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    with Server((os.environ.get("LISTEN_HOST", "127.0.0.1"), int(os.environ["PORT"])), Handler) as server:
        server.routes = {**routes, "GET /health": lambda _: (200, {"ok": True})}
        server.serve_forever()


class Client:
    """Calls one service over kept-alive connections. It never retries."""

    def __init__(self, name: str, url: str, timeout: float) -> None:
        self._name = name
        self._address = urlsplit(url).netloc
        self._timeout = timeout
        self._idle: LifoQueue[http.client.HTTPConnection] = LifoQueue()

    def call(self, method: str, path: str, body: Json | None = None, headers: Mapping[str, str] | None = None) -> Json:
        connection = self._connection()
        content = None if body is None else json.dumps(body).encode()
        try:
            connection.request(method, path, content, {"Content-Type": "application/json", **(headers or {})})
            response = connection.getresponse()
            text = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise NoReplyError(504, f"{self._name} did not answer: {error}") from error
        self._idle.put(connection)
        try:
            reply: Json = json.loads(text)
        except ValueError:
            raise HttpError(502, f"{self._name} answered {response.status} without JSON") from None
        if response.status >= 400:
            raise HttpError(min(response.status, 502), f"{self._name}: {reply.get('error', response.reason)}")
        return reply

    def _connection(self) -> http.client.HTTPConnection:
        try:
            connection = self._idle.get_nowait()
        except Empty:
            return http.client.HTTPConnection(self._address, timeout=self._timeout)
        if connection.sock and _was_closed(connection.sock):
            connection.close()  # It connects again when it is used.
        return connection


def _was_closed(idle: socket.socket) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(idle, selectors.EVENT_READ)
        return bool(selector.select(0))
