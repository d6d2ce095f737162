"""A service for tests, which tells about itself and does as it is asked."""

import json
import os
import sys
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import parse_qsl, urlsplit

SEEN = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, reply = int(query.get("status", 200)), {"pid": os.getpid(), "ok": True}
        time.sleep(float(query.get("sleep", 0)))
        if url.path == "/about":
            reply |= {"env": dict(os.environ), "cwd": str(Path.cwd()), "argv": sys.argv[1:]}
        elif url.path == "/seen":
            reply = SEEN
        elif url.path == "/exit":
            print("asked to exit")
            os._exit(9)
        elif url.path == "/call":
            try:
                with urllib.request.urlopen(os.environ["NEXT_URL"] + query.get("path", "/"), timeout=5) as answer:
                    reply["next"] = json.load(answer)
            except OSError as error:
                status, reply = 502, {"error": str(error)}
        elif url.path.startswith("/echo"):
            reply |= {"method": self.command, "path": self.path, "headers": dict(self.headers), "body": body}
            SEEN.append(reply)
        payload = json.dumps(reply).encode()
        self.send_response(status)
        if "cookie" in query:
            self.send_header("Set-Cookie", f"session={query['cookie']}; Path=/")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256
    server_bind = TCPServer.server_bind  # Without the reverse look-up, which can stall.

    def handle_error(self, request, client_address):
        pass


if __name__ == "__main__":
    print("listening", os.environ.get("SAY", ""))
    Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
