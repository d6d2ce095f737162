"""Answers GET /health at once, and any other GET with what each URL in $CALLS has answered."""

import json
import os
import signal
import socket
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import urlsplit

CALLS = [urlsplit(url) for url in os.environ.get("CALLS", "").split()]
TIMEOUT_SECONDS = 5


def call(url):
    if url.scheme == "redis":
        with socket.create_connection((url.hostname, url.port), TIMEOUT_SECONDS) as redis:
            redis.sendall(b"INCR hits\r\n")
            return {"hits": int(redis.recv(64)[1:])}
    with closing(HTTPConnection(url.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request("GET", "/")
        reply = connection.getresponse()
        if reply.status != 200:
            raise OSError(f"{url.hostname}: {reply.read().decode()}")
        return json.load(reply)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        try:
            status, answer = 200, {url.hostname: call(url) for url in CALLS if self.path != "/health"}
        except (OSError, ValueError) as error:
            status, answer = 502, {"error": str(error)}
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_request(self, *arguments):
        pass


# As a container's first process, it would otherwise ignore the signal.
signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
# Not http.server's own server, whose reverse DNS look-up can stall.
ThreadingTCPServer(("", 8000), Handler).serve_forever()
