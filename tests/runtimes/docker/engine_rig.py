"""Fixtures and stand-ins for the tests of the engine's client."""

import json
import os
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from envclone.model.container import Container
from envclone.model.errors import Location
from envclone.runtimes.docker.endpoint import find_endpoint
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.supply import supply_images

IMAGE_LINE, BUILD_LINE = Location("compose.yaml", 3), Location("compose.yaml", 4)


def real_engine():
    return Engine(find_endpoint(os.environ))


def service(**settings):
    return Container(Location("compose.yaml", 2), places={("image",): IMAGE_LINE, ("build",): BUILD_LINE}, **settings)


def supply(engine, **containers):
    """The images, and all that was told on the way."""
    told = []
    return supply_images(engine, containers, lambda *news: told.append(news)), told


def program(folder, name, script):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "Content_Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, path=None, tls=None):
    """On that Unix socket, or else on loopback. Gives the address."""
    kind = socketserver.ThreadingUnixStreamServer if path else socketserver.ThreadingTCPServer
    with kind(str(path) if path else ("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        server.handle_error = lambda *_: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield path or "{}:{}".format(*server.server_address)
        finally:
            server.shutdown()
