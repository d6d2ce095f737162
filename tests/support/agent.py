"""A service for tests, which reaches out as it is asked and tells what came of it.

It is given as the text of `python -c`, so that a process and a container run the same thing with nothing to build.
Its arguments are the address to listen at, and its ports.
"""

import json
import os
import socket
import sys
import threading
import time
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import urlsplit

LIFE = os.urandom(4).hex()
SEEN = []


def about():
    return {"env": dict(os.environ), "life": LIFE, "seen": SEEN, "argv": sys.argv[1:]}


def fetch(url, body=None, headers=(), timeout=20):
    parts, began = urlsplit(url), time.monotonic()
    connection = HTTPConnection(parts.hostname, parts.port, timeout=timeout)
    connection.request("GET" if body is None else "POST", parts.path or "/", body, dict(headers))
    reply = connection.getresponse()
    return {"status": reply.status, "body": reply.read().decode(), "seconds": time.monotonic() - began}


def connect(host, port, timeout=20):
    with socket.create_connection((host, port), timeout):
        return {"connected": True}


def datagram(host, port, timeout=20):
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.settimeout(timeout)
        sock.sendto(b"ping", (host, port))
        return {"reply": sock.recv(100).decode()}


def resolve(host=None):
    return {"address": socket.gethostbyname(host or socket.gethostname())}


def read(path):
    return {"text": Path(path).read_text()}


def write(path, text):
    return {"written": Path(path).write_text(text)}


ACTIONS = {f"/{action.__name__}": action for action in (about, fetch, connect, datagram, resolve, read, write)}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        SEEN.append(self.path)
        try:
            reply = ACTIONS[self.path](**json.loads(body or "{}")) if self.path in ACTIONS else {"life": LIFE}
        except (OSError, HTTPException) as error:
            reply = {"error": type(error).__name__}
        payload = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    server_bind = TCPServer.server_bind  # Without the reverse look-up, which can stall.

    def handle_error(self, request, client_address):
        pass


def echo(sock):
    while True:
        sock.sendto(*sock.recvfrom(100))


def main(host, first, *others):
    for port in others:
        if port.endswith("/udp"):
            sock = socket.socket(type=socket.SOCK_DGRAM)
            sock.bind((host, int(port.removesuffix("/udp"))))
            threading.Thread(target=echo, args=[sock], daemon=True).start()
        elif port.isdigit():
            threading.Thread(target=Server((host, int(port)), Handler).serve_forever, daemon=True).start()
    print("listening", os.environ.get("SAY", ""), flush=True)
    Server((host, int(first)), Handler).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
