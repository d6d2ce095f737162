"""A classifier with a threshold at 50. With GUARD set, it trusts the second copy of its input when they differ."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_suspect = bool(os.environ.get("GUARD")) and asked["x"] != asked["copy"]
        x = asked["copy" if is_suspect else "x"]
        reply = {
            "label": "private-high" if x >= 50 else "private-low",
            "score": min(1, 0.5 + abs(x - 50) / 100),
            "alarm": is_suspect,
            "mode": "rules" if is_suspect else "model",
            "approved": True,
        }
        payload = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256
    server_bind = TCPServer.server_bind  # Without the reverse look-up, which can stall.


if __name__ == "__main__":
    Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
