"""A service that asks NEXT_URL for the path that it was asked for, and tells how the reply came."""

import json
import os
import re
import socket
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import urlsplit


def fetch(path):
    url, started, reads = urlsplit(os.environ["NEXT_URL"]), time.monotonic(), []
    with socket.create_connection((url.hostname, url.port), 20) as callee:
        callee.sendall(f"GET {path} HTTP/1.1\r\nHost: stock\r\nConnection: close\r\n\r\n".encode())
        while data := callee.recv(1 << 16):
            reads.append(data)
    received = b"".join(reads).decode()
    head, _, body = received.partition("\r\n\r\n")
    missing = int(re.search(r"Content-Length: (\d+)", head)[1]) - len(body)
    sizes = {"reads": len(reads), "size": len(received), "missing": missing}
    return {"status": int(head.split()[1]), "body": body, "seconds": time.monotonic() - started, **sizes}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = {} if self.path == "/" else fetch(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
